"""Calls that a worker process hands to the job's own process, which alone has the terminal and the logger."""

from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, ClassVar
from weakref import WeakValueDictionary


class Relay:
    """A function that runs in the job's own process, even when a worker calls it. It returns nothing.

    It must be made before the workers are forked, so that both sides know it by the same number.
    """

    to_parent: ClassVar[Connection | None] = None  # Set in a worker
    by_number: ClassVar[WeakValueDictionary[int, "Relay"]] = WeakValueDictionary()

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.by_number[id(self)] = self

    def __call__(self, *arguments: Any) -> None:
        if Relay.to_parent is None:
            self.function(*arguments)
        else:
            Relay.to_parent.send(("call", id(self), arguments))
