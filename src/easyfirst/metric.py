"""See tasks/formula.py."""

from easyfirst.tasks.formula import ACCURACY, Metric

__all__ = ["ACCURACY", "Metric"]
