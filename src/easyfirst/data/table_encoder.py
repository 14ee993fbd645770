"""Import these from `easyfirst.data.encoders.tables`."""

from easyfirst.data.encoders.tables import table_matrix

__all__ = ["table_matrix"]
