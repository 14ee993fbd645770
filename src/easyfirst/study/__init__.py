"""Studies, methods, rankings and run records. The commands and the Python API both build these."""
