"""One CUDA graph for a whole cohort's step, each member on a stream of its own."""

import gc
import random
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, cuda, nn
from torch.optim import Adam, AdamW, Optimizer

MemberStep = Callable[[int, Tensor, Tensor], None]


class CohortGraph:
    """Captures `step(member, inputs, targets)` for every member. Raises RuntimeError if a model cannot be captured.

    Where it can, it captures the step of `optimizer` too, which is half of the host's work. A replay then leaves no
    gradients, so the caller's own `optimizer.step()` only counts the update.
    """

    def __init__(
        self, cohort: nn.Module, step: MemberStep, inputs: Tensor, targets: Tensor, optimizer: Optimizer | None
    ) -> None:
        self.inputs, self.targets = inputs.clone(), targets.clone()
        streams = [cuda.Stream() for _ in inputs]

        def branches() -> None:
            cohort.zero_grad()
            trunk = cuda.current_stream()
            for stream in streams:  # All first: streams come from a pool, so one of them may be the trunk.
                stream.wait_stream(trunk)
            try:
                for member, stream in enumerate(streams):
                    with cuda.stream(stream):
                        step(member, self.inputs[member], self.targets[member])
            finally:  # A capture that runs out of memory can end cleanly only if its branches are joined.
                for stream in streams:
                    trunk.wait_stream(stream)

        gc.collect()  # Earlier cohorts must not be freed in mid-capture.
        saved, mode = [buffer.clone() for buffer in cohort.buffers()], cuda.get_sync_debug_mode()
        try:
            branches()  # Warm-up, for lazy initialisation.
            # A model that waits for the GPU cannot be captured. Finding that out in mid-capture would leave the
            # random generator and the allocator unusable, so a rehearsal finds out first.
            cuda.set_sync_debug_mode("error")
            before = _host_generators()
            branches()
            if _host_generators() != before:
                raise RuntimeError("it draws random numbers on the CPU, and a graph would replay one draw for ever")
        finally:
            cuda.set_sync_debug_mode(mode)
            cuda.synchronize()
            for buffer, value in zip(cohort.buffers(), saved, strict=True):  # Batch norm's statistics have moved.
                buffer.copy_(value)
        self.graph = cuda.CUDAGraph()
        with cuda.graph(self.graph):
            branches()
            if optimizer and _capturable(optimizer):
                optimizer.param_groups[0]["capturable"] = True  # Only for now: eager steps would warn of it.
                try:
                    optimizer.step()
                finally:
                    optimizer.param_groups[0]["capturable"] = False
                cohort.zero_grad()
        self.gradients = [(parameter, parameter.grad) for parameter in cohort.parameters()]

    def replay(self, inputs: Tensor, targets: Tensor) -> None:
        self.inputs.copy_(inputs)
        self.targets.copy_(targets)
        self.graph.replay()
        for parameter, gradient in self.gradients:
            parameter.grad = gradient


def _capturable(optimizer: Optimizer) -> bool:
    """Fused Adam counts its steps on the device. Its moments must exist, or each replay would make them anew."""
    group = optimizer.param_groups[0]
    ready = all(parameter.grad is None or parameter in optimizer.state for parameter in group["params"])
    return type(optimizer) in (Adam, AdamW) and bool(group["fused"]) and ready


def _host_generators() -> tuple:
    _, words, place, *_ = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), place, torch.get_rng_state().numpy().tobytes()
