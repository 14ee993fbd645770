"""Faster ways to the same results: seeds side by side, a CUDA graph, and DDP. All call the one training step."""
