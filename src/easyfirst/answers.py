"""See tasks/formula.py."""

from easyfirst.tasks.formula import Answers

__all__ = ["Answers"]
