"""What training one model took."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    updates: int
    seconds: float  # Models that trained side by side share the time equally.
