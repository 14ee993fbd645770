# For a table: the fewer of a row's numbers are not zero, the easier it is.
_target_: easyfirst.ranking.cells.nonzero
