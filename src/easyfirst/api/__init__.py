"""The Python API. It needs no config, and keeps nothing on the disk unless it is given a store."""
