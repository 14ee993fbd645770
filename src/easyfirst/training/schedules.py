"""Learning-rate schedules: a factor on the rate, given the share of the run's updates that are done."""

import math


def linear_decay(progress: float) -> float:
    return 1 - progress


def cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2
