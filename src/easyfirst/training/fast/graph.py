"""One CUDA graph for a whole cohort's step, each member on a stream of its own."""

import gc
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, cuda, nn
from torch.optim import Adam, AdamW, Optimizer

from easyfirst.messages import say
from easyfirst.store.fingerprints import fingerprint
from easyfirst.training.weights import attributes, left_unchanged, tensors

Logged = dict[str, Tensor]  # What one step gave to `self.log`

COMPILE_OPTIONS: Any = {"dynamic": False, "options": {"deterministic": True}}  # Timing kernels would change rounding.


class StepResult(NamedTuple):
    output: Any  # What the member's `training_step` returned
    logged: Logged


def capture(cohort: Any, inputs: Tensor, targets: Tensor) -> "CohortGraph | None":
    """The cohort's graph, compiled if it wants that and can be. None if its step cannot be captured."""
    for compiled in [True, False] if cohort.wants_compiling else [False]:
        try:
            with _ready_for_capture(cohort, compiled):
                return CohortGraph(cohort, inputs, targets)
        except (RuntimeError, TypeError) as error:
            reason = str(error).strip().partition("\n")[0]
            if compiled:
                say(f"This model trains without torch.compile: {reason}")
            else:
                go_without_a_graph(reason)
    return None


def go_without_a_graph(reason: str) -> None:
    say(f"This model trains without a CUDA graph: {reason}")


class Places:
    """What a graph takes for granted of some modules: where each tensor's memory is, and each plain number."""

    def __init__(self, modules: nn.Module) -> None:
        self._memory = [tensor.detach() for tensor in tensors(modules)]  # Held, so that no new one gets its address
        self.addresses = [tensor.data_ptr() for tensor in self._memory]
        others = {name: value for name, value in attributes(modules).items() if not isinstance(value, Tensor)}
        self.numbers = fingerprint(others)

    def __eq__(self, other: Any) -> bool:
        return (self.addresses, self.numbers) == (other.addresses, other.numbers)


class CohortGraph:
    """Every member's forward and backward pass, for batches of one shape.

    Where it can, it holds the optimisers' steps too, which are half of the host's work. A replay then leaves no
    gradients, so the caller's own `optimizer.step()` only counts the update.
    """

    def __init__(self, cohort: Any, inputs: Tensor, targets: Tensor) -> None:
        self.cohort, self.inputs, self.targets = cohort, inputs.clone(), targets.clone()
        self._streams = [cuda.Stream() for _ in inputs]
        gc.collect()  # Earlier cohorts must not be freed in mid-capture.
        with left_unchanged(cohort.members):  # Batch norm's statistics move, at least.
            self._rehearse()
        self.graph = cuda.CUDAGraph()
        with _undone_on_failure(), cuda.graph(self.graph):
            self.results = self._step_members()
            if not cohort.member_schedulers:  # A graph would keep one learning rate.
                self._step_optimizers()
        self.places = Places(cohort.members)
        self.gradients = [(parameter, parameter.grad) for parameter in cohort.parameters()]

    def replay(self, inputs: Tensor, targets: Tensor) -> list[StepResult]:
        self.inputs.copy_(inputs)
        self.targets.copy_(targets)
        self.graph.replay()
        for parameter, gradient in self.gradients:
            parameter.grad = gradient
        return self.results

    def _rehearse(self) -> None:
        """Raises RuntimeError if a replay would not do what the step does. It is too late to learn that in capture."""
        debug_mode = cuda.get_sync_debug_mode()
        try:
            self._step_members()  # The first run initialises whatever is lazy.
            cuda.set_sync_debug_mode("error")  # A step that waits for the GPU cannot be captured.
            before = _host_generators()
            self._step_members()
            if _host_generators() != before:
                raise RuntimeError("it draws random numbers on the CPU, and a graph would replay one draw for ever")
        finally:
            cuda.set_sync_debug_mode(debug_mode)
            cuda.synchronize()

    def _step_members(self) -> list[StepResult]:
        self.cohort.zero_grad()
        trunk, results = cuda.current_stream(), []
        for stream in self._streams:  # All first: streams come from a pool, so one of them may be the trunk.
            stream.wait_stream(trunk)
        try:
            for place, stream in enumerate(self._streams):
                with cuda.stream(stream):
                    results.append(self.cohort.member_step(place, self.inputs[place], self.targets[place], _Changing()))
        finally:  # A capture that runs out of memory can end cleanly only if its branches are joined.
            for stream in self._streams:
                trunk.wait_stream(stream)
        return results

    def _step_optimizers(self) -> None:
        for optimizer in filter(_is_capturable, self.cohort.member_optimizers):
            optimizer.param_groups[0]["capturable"] = True  # Only for now: eager steps would warn of it.
            try:
                optimizer.step()
            finally:
                optimizer.param_groups[0]["capturable"] = False
            optimizer.zero_grad()


class _Changing:
    """Stands for the Trainer and the batch's index during capture. A graph would keep their present values."""

    def _refuse(self, *_: Any) -> Any:
        raise RuntimeError("its step reads the epoch, the update or the batch's index, which a graph would freeze")

    __getattr__ = __eq__ = __ne__ = __index__ = _refuse


@contextmanager
def _ready_for_capture(cohort: Any, compiled: bool) -> Iterator[None]:
    if any(log.metrics for log in cohort.logs):
        raise RuntimeError("its training step logs a torchmetrics Metric, whose sums a graph would lose")
    for member in cohort.members:
        vars(member)["_trainer"] = _Changing()
        if compiled:
            member.forward = torch.compile(member.forward, **COMPILE_OPTIONS)
    try:
        yield
    finally:
        for member in cohort.members:
            vars(member)["_trainer"] = cohort.trainer
            vars(member).pop("forward", None)


@contextmanager
def _undone_on_failure() -> Iterator[None]:
    """A capture that breaks off leaves its own stream current, and the random generator waiting for its end."""
    stream, generator = cuda.current_stream(), cuda.default_generators[cuda.current_device()]
    spare_state = generator.clone_state()
    try:
        yield
    except Exception:
        cuda.set_stream(stream)
        generator.graphsafe_set_state(spare_state)
        raise


def _is_capturable(optimizer: Optimizer) -> bool:
    """Fused Adam counts its steps on the device. Its moments must exist, or each replay would make them anew."""
    group, *other_groups = optimizer.param_groups
    has_moments = all(parameter.grad is None or parameter in optimizer.state for parameter in group["params"])
    return type(optimizer) in (Adam, AdamW) and bool(group["fused"]) and has_moments and not other_groups


def _host_generators() -> tuple:
    _, words, place, *_ = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), place, torch.get_rng_state().numpy().tobytes()
