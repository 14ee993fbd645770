"""A hash of a live Python object: of the user's code as it is loaded now, and of all the values that it refers to.

A file's hash shows neither a value that was set at run time, nor a function that a notebook has patched.
"""

import dis
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from easyfirst.store.code import code_objects, is_users

CACHED_FUNCTION: Any = type(cache(print))


def fingerprint(value: Any) -> str:
    """The same in every process, for as long as the code and the values are."""
    return LiveHasher().hash(value)


def fingerprint_and_modules(value: Any) -> tuple[str, tuple[str, ...]]:
    """Also the names of the modules that the user's code in `value` refers to, or imports when it runs."""
    hasher = LiveHasher()
    hashed = hasher.hash(value)
    return hashed, tuple(sorted(hasher.modules - {"__main__", ""}))


def files_named(value: Any) -> list[Path]:
    """The files whose whole path the user's code in `value` spells out, or reads from a variable."""
    hasher = LiveHasher()
    hasher.hash(value)
    return sorted(Path(text) for text in hasher.texts if os.path.isfile(text))  # noqa: PTH113  A Path may raise.


def objects_reached(value: Any) -> list[Any]:
    """All that the user's code in `value` holds or refers to, however indirectly."""
    hasher = LiveHasher()
    hasher.hash(value)
    return hasher.objects


class LiveHasher(NumpyHasher):
    """Pickle saves a function or a class by its name alone. This looks inside those that are the user's."""

    def __init__(self) -> None:
        super().__init__(coerce_mmap=True)
        self.modules: set[str] = set()
        self.objects: list[Any] = []
        self.texts: set[str] = set()
        self._opened: set[int] = set()  # Code may refer to itself.

    def save(self, value: Any) -> None:
        self.objects.append(value)
        try:
            super().save(self.stand_in(value))
        except Exception:  # Such as a lock or an open file. Pickling raises many kinds.
            super().save(type(value).__name__)

    def stand_in(self, value: Any) -> Any:
        """What is hashed in the place of `value`."""
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):
            return _about_tensor(value)
        if torch and isinstance(value, torch.jit.ScriptModule):  # It cannot be pickled.
            return dict(value.state_dict())
        if isinstance(value, FunctionType | type):
            return self._named(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, staticmethod | classmethod | CACHED_FUNCTION):
            return [value.__wrapped__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, frozenset):  # Its order differs between processes.
            return set(value)
        return _instructions(value) if isinstance(value, CodeType) else value

    def save_reduce(self, build: Any, arguments: Any, *rest: Any, **settings: Any) -> None:
        # Pickle leaves an object's class to `save`, and so to `stand_in`, only if it is asked to call a function.
        super().save_reduce(_call, (build, *arguments), *rest, **settings)

    def _named(self, value: Any) -> list[Any]:
        module = value.__module__ or ""
        self.modules.add(module)
        if id(value) in self._opened:
            return [value.__qualname__]
        if not is_users(module):
            return [module, value.__qualname__]
        self._opened.add(id(value))
        return [value.__qualname__, _members(value) if isinstance(value, type) else self._parts(value)]

    def _parts(self, function: FunctionType) -> list[Any]:
        """Its code, its defaults, and the variables outside it that it reads."""
        steps = [step for code in code_objects(function.__code__) for step in dis.get_instructions(code)]
        names = sorted({name for code in code_objects(function.__code__) for name in code.co_names})
        for step in steps:
            if step.opname == "IMPORT_NAME" and step.argval:  # What follows `import` may be a module too.
                self.modules |= {step.argval, *(f"{step.argval}.{name}" for name in names)}
        read = sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        outside = [function.__globals__.get(name) for name in read] + list(_closure(function))
        reached = [each for value in outside for each in _with_attributes(value, names, seen=[])]
        constants = [step.argval for step in steps if step.opname == "LOAD_CONST"]
        given = [*constants, *reached, *(function.__defaults__ or ())]
        self.texts |= {str(each) for each in given if isinstance(each, str | Path)}
        return [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function), reached]


def _call(*_: Any) -> None:
    """Only its name is ever used."""


def _about_tensor(tensor: Any) -> list[Any]:
    import torch

    if tensor.layout != torch.strided:
        sparse = tensor.detach().to_sparse_coo().coalesce()
        return [tuple(tensor.shape), sparse.indices(), sparse.values()]
    values = tensor.detach().dequantize() if tensor.is_quantized else tensor.detach()
    flat = torch.empty(values.numel(), dtype=values.dtype).copy_(values.flatten())
    return [str(tensor.dtype), tuple(tensor.shape), flat.view(torch.uint8).numpy()]


def _instructions(code: CodeType) -> list[Any]:
    """Without line numbers or the docstring, so that a comment changes nothing."""
    steps = [(step.opname, step.argval) for step in dis.get_instructions(code) if step.opname != "NOP"]
    return [code.co_varnames, steps]


def _members(kind: type) -> list[Any]:
    """Its bases, methods and class variables, less those that Python adds."""
    own = {name: each for name, each in vars(kind).items() if isinstance(each, FunctionType) or name[:2] != "__"}
    return [kind.__bases__, own]


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # The variable has no value yet.
            yield None


def _with_attributes(value: Any, names: list[str], seen: list[ModuleType]) -> Iterator[Any]:
    """The value; and of a module of the user's, also whatever it has under one of these names."""
    yield value
    if isinstance(value, ModuleType) and is_users(value.__name__) and value not in seen:
        seen.append(value)
        for name in names:
            if name in vars(value):
                yield from _with_attributes(vars(value)[name], names, seen)
