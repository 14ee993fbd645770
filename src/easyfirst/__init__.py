"""Do the order and the choice of your training rows matter? Curriculum learning, with a verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from easyfirst.api import compare, load, score, verdict
    from easyfirst.curriculum.callback import CurriculumCallback
    from easyfirst.curriculum.sampler import CurriculumSampler

__all__ = ["CurriculumCallback", "CurriculumSampler", "compare", "load", "score", "verdict"]

_HOMES = {
    "CurriculumCallback": "easyfirst.curriculum.callback",
    "CurriculumSampler": "easyfirst.curriculum.sampler",
    **dict.fromkeys(["compare", "load", "score", "verdict"], "easyfirst.api"),
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `easyfirst --help` should not pay.
    if name not in _HOMES:
        raise AttributeError(f"module 'easyfirst' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
