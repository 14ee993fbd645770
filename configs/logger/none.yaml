# Only the run records.
