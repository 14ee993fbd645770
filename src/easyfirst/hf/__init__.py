"""Curricula in Hugging Face's Trainer and its subclasses. It needs the `transformers` extra."""

try:
    from easyfirst.hf.row_losses import losses
    from easyfirst.hf.trainer import with_curriculum
except ImportError as error:
    raise ImportError(
        'easyfirst.hf needs transformers and accelerate. In easyfirst\'s folder, run: pip install ".[transformers]"'
    ) from error

__all__ = ["losses", "with_curriculum"]
