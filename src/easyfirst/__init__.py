"""Do the order and the choice of your training rows matter? Curriculum learning, with a verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from easyfirst import hf as hf
    from easyfirst.api.audit import audit
    from easyfirst.api.compare import compare, load, score
    from easyfirst.api.runs import compare_runs
    from easyfirst.api.verdict import verdict
    from easyfirst.curriculum.callback import CurriculumCallback
    from easyfirst.curriculum.sampler import CurriculumSampler
    from easyfirst.curriculum.stream import CurriculumStream

__all__ = [
    "CurriculumCallback",
    "CurriculumSampler",
    "CurriculumStream",
    "audit",
    "compare",
    "compare_runs",
    "load",
    "score",
    "verdict",
]

_HOMES = {
    "CurriculumCallback": "easyfirst.curriculum.callback",
    "CurriculumSampler": "easyfirst.curriculum.sampler",
    "CurriculumStream": "easyfirst.curriculum.stream",
    "audit": "easyfirst.api.audit",
    "compare_runs": "easyfirst.api.runs",
    "verdict": "easyfirst.api.verdict",
    **dict.fromkeys(["compare", "load", "score"], "easyfirst.api.compare"),
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `easyfirst --help` should not pay.
    if name == "hf":  # It needs an extra, so `import *` leaves it out.
        return import_module("easyfirst.hf")
    if name not in _HOMES:
        raise AttributeError(f"module 'easyfirst' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
