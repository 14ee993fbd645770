"""One CUDA graph for a whole cohort's forward and backward passes, each member on a stream of its own."""

import gc
import random
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

MemberStep = Callable[[int, Tensor, Tensor], None]


class CohortGraph:
    """Captures `step(member, inputs, targets)` for every member. Raises RuntimeError if a model cannot be captured.

    The optimiser stays outside, so that Lightning's step count and the schedules work as usual.
    """

    def __init__(self, cohort: nn.Module, step: MemberStep, inputs: Tensor, targets: Tensor) -> None:
        self.inputs, self.targets = inputs.clone(), targets.clone()
        streams = [torch.cuda.Stream() for _ in inputs]

        def branches() -> None:
            cohort.zero_grad()
            trunk = torch.cuda.current_stream()
            for member, stream in enumerate(streams):
                stream.wait_stream(trunk)
                with torch.cuda.stream(stream):
                    step(member, self.inputs[member], self.targets[member])
            for stream in streams:
                trunk.wait_stream(stream)

        gc.collect()  # Earlier cohorts must not be freed in mid-capture.
        saved, mode = [buffer.clone() for buffer in cohort.buffers()], torch.cuda.get_sync_debug_mode()
        try:
            branches()  # Warm-up, for lazy initialisation.
            # A model that waits for the GPU cannot be captured. Finding that out in mid-capture would leave the
            # random generator and the allocator unusable, so a rehearsal finds out first.
            torch.cuda.set_sync_debug_mode("error")
            before = _host_generators()
            branches()
            if _host_generators() != before:
                raise RuntimeError("it draws random numbers on the CPU, and a graph would replay one draw for ever")
        finally:
            torch.cuda.set_sync_debug_mode(mode)
            torch.cuda.synchronize()
            for buffer, value in zip(cohort.buffers(), saved, strict=True):  # Batch norm's statistics have moved.
                buffer.copy_(value)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            branches()
        self.gradients = [(parameter, parameter.grad) for parameter in cohort.parameters()]

    def replay(self, inputs: Tensor, targets: Tensor) -> None:
        self.inputs.copy_(inputs)
        self.targets.copy_(targets)
        self.graph.replay()
        for parameter, gradient in self.gradients:
            parameter.grad = gradient


def _host_generators() -> tuple:
    _, words, place, *_ = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), place, torch.get_rng_state().numpy().tobytes()
