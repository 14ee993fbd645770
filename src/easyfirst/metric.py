"""How to read a score. A task computes it; this says what it is called, and which way is better."""

from dataclasses import dataclass
from typing import SupportsFloat


@dataclass(frozen=True)
class Metric:
    """The mean, over the test rows, of a score for each row.

    Attributes:
        name: As in `summary.csv`, and in logged names such as `validation_accuracy`.
        higher_is_better: False for an error or a loss.
        unit: What a difference is measured in, in sentences. Empty where it is the user's own unit.
        step: What one row's score can change by, where it is all or nothing. Otherwise 0.
    """

    name: str
    higher_is_better: bool = True
    unit: str = ""
    step: float = 0.0

    @property
    def sign(self) -> int:
        """Multiply a score by this, and higher is better."""
        return 1 if self.higher_is_better else -1

    @property
    def is_percent(self) -> bool:
        return self.unit == "points"

    def show(self, value: SupportsFloat, signed: bool = False) -> str:
        sign = "+" if signed else ""
        return f"{float(value):{sign}.2f}" if self.is_percent else f"{float(value):{sign}.4g}"


ACCURACY = Metric("accuracy", unit="points", step=100.0)
MEAN_ABSOLUTE_ERROR = Metric("mae", higher_is_better=False)
