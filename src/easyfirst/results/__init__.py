"""Stored runs, read back and judged. Nothing here trains, or imports torch."""
