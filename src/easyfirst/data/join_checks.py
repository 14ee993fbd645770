"""Import these from `easyfirst.data.joins`."""

from easyfirst.data.joins import NO_ROW, check_inputs, misplaced_inputs

__all__ = ["NO_ROW", "check_inputs", "misplaced_inputs"]
