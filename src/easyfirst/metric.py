"""How to read a score. formulas.py computes it; this says what it is called, and which way is better."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    """A figure for some rows. A run keeps a score for each test row, and their mean is this figure.

    Attributes:
        name: As in `summary.csv`, and in logged names such as `validation_accuracy`.
        higher_is_better: False for an error or a loss.
        unit: What a difference is measured in, in sentences. Empty where it is the user's own unit.
        step: What one row's score can change by, where it is all or nothing. Otherwise 0.
        margin: A difference that does not matter, where it is neither one point nor 5% of an error.
    """

    name: str
    higher_is_better: bool = True
    unit: str = ""
    step: float = 0.0
    margin: float | None = None

    @property
    def sign(self) -> int:
        """Multiply a score by this, and higher is better."""
        return 1 if self.higher_is_better else -1

    @property
    def is_percent(self) -> bool:
        return self.unit == "points"

    def show_with_unit(self, value: float, spread: float | None = None) -> str:
        """Such as "91.09%", "88.20 ± 1.28% macro_f1" or "44.86 ± 0.63 mae". Both numbers have the same decimals."""
        numbers = [value] if spread is None else [value, spread]
        largest = max(map(abs, numbers))
        decimals = 2
        if not self.is_percent and 0 < largest < math.inf:
            decimals = max(0, 3 - math.floor(math.log10(largest)))  # Four digits
        shown = " ± ".join(f"{number:.{decimals}f}" for number in numbers)
        if self.is_percent:
            shown += "%"
        return shown if self.name == "accuracy" else f"{shown} {self.name}"


ACCURACY = Metric("accuracy", unit="points", step=100.0)
