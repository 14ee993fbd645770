"""From a source to arrays, splits and batches."""
