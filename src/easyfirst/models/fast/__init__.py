"""Shortcuts for a CPU. Each runs only where it equals PyTorch's own layers, and otherwise calls those layers.

So a model may change any layer that it passes to a function here. Each docstring gives the plain line that it equals.
"""
