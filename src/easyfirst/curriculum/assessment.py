"""How a model does on some rows. Rankings and dynamic rules go by this."""

from typing import NamedTuple

import numpy as np
import torch


class Assessment(NamedTuple):
    """How a model does on some rows.

    Args:
        loss: Each row's loss.
        correct: Whether each row's answer is right. It may be None for a task without right answers.

    Example:
        >>> assess_logits(torch.tensor([[2.0, 0.0], [2.0, 0.0]]), np.array([0, 1])).correct.tolist()
        [True, False]
    """

    loss: np.ndarray
    correct: np.ndarray


def assess_logits(logits: torch.Tensor, labels: np.ndarray) -> Assessment:
    """The loss is the cross-entropy, with the probability clipped as Keras clips it."""
    probabilities = logits.double().softmax(1).cpu().numpy()
    of_the_label = probabilities[np.arange(len(labels)), labels]
    loss = -np.log(of_the_label.clip(1e-7, 1 - 1e-7))
    return Assessment(loss, correct=logits.argmax(1).cpu().numpy() == labels)
