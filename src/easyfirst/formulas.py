"""See tasks/metrics.py."""

from typing import Any

from easyfirst.tasks import metrics
from easyfirst.tasks.metrics import MacroF1

__all__ = ["FORMULAS", "MacroF1"]

FORMULAS: dict[str, Any] = metrics.FORMULAS
