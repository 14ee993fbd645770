"""Curriculum learning for PyTorch Lightning."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from easyfirst.curriculum.callback import CurriculumCallback
    from easyfirst.curriculum.sampler import CurriculumSampler

__all__ = ["CurriculumCallback", "CurriculumSampler"]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `easyfirst --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'easyfirst' has no attribute {name!r}")
    from easyfirst.curriculum import callback, sampler

    return getattr(callback if name == "CurriculumCallback" else sampler, name)
