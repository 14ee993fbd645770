"""Image layers that keep their activations in oneDNN's own memory layout, on a CPU.

PyTorch gives its convolutions to the oneDNN library, which it calls mkldnn. In that layout, batch norm and pooling
also go to oneDNN, whose kernels for them are faster.
"""

import math
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from easyfirst.models.fast import is_plain, onednn_has_type, runs_eagerly_on_cpu
from easyfirst.models.layers import BatchNorm


class ImageLayers(nn.Sequential):
    """Equals `nn.Sequential`. Each stretch of plain convolutions, batch norm, pooling and ReLU runs in oneDNN."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or torch.compiler.is_compiling():
            return super().forward(x)
        for onednn_has_them, group in groupby(self, _onednn_has):
            layers = list(group)
            if onednn_has_them and _suits_onednn(layers, x):
                x = _run_in_onednn(layers, x)
            else:
                for layer in layers:
                    x = layer(x)
        return x


def _onednn_has(layer: nn.Module) -> bool:
    if is_plain(layer, nn.Conv2d):
        return layer.padding_mode == "zeros" and not isinstance(layer.padding, str) and layer.groups == 1
    if is_plain(layer, BatchNorm):
        is_affine = layer.weight is not None and layer.bias is not None
        # oneDNN has no gradient for fixed statistics.
        return is_affine and (layer.training or not torch.is_grad_enabled())
    if is_plain(layer, nn.MaxPool2d):
        return layer.dilation == 1 and layer.padding == 0 and not layer.ceil_mode and not layer.return_indices
    return is_plain(layer, nn.ReLU)


def _suits_onednn(layers: list[nn.Module], x: Tensor) -> bool:
    if not (isinstance(layers[0], nn.Conv2d) and runs_eagerly_on_cpu(x) and x.ndim == 4):
        return False
    if torch.backends.cpu.get_cpu_capability() != "AVX512":  # With narrower vectors, there is no gain.
        return False
    dtype = _working_type()
    parameters = [parameter for layer in layers for parameter in layer.parameters()]
    if not onednn_has_type(dtype) or x.dtype not in (torch.float32, dtype):
        return False
    if any(parameter.dtype != torch.float32 for parameter in parameters):
        return False
    # oneDNN's pooling and ReLU turn NaN into numbers, which would hide that a run has diverged.
    return all(math.isfinite(values.detach().sum()) for values in [x, *parameters])


def _working_type() -> torch.dtype:
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32


def _run_in_onednn(layers: list[nn.Module], inputs: Tensor) -> Tensor:
    dtype = _working_type()
    x = inputs.to(dtype).to_mkldnn()
    for layer in layers:
        if isinstance(layer, nn.Conv2d):
            assert not isinstance(layer.padding, str)
            weight = layer.weight.to(dtype)
            x = torch.mkldnn_convolution(x, weight, layer.bias, layer.padding, layer.stride, layer.dilation, groups=1)
        elif isinstance(layer, nn.ReLU):
            x = x.relu()  # Never in place: the gradient of oneDNN's pooling reads its output.
        else:
            x = layer(x)
    if not x.requires_grad:
        return x.to_dense()
    stretch = nn.Sequential(*layers)
    return _DifferentiableTwice.apply(x, stretch, inputs, *stretch.parameters())


class _DifferentiableTwice(torch.autograd.Function):
    """`outputs.to_dense()`. oneDNN has no second derivatives, so with create_graph=True the plain layers run again."""

    @staticmethod
    def forward(ctx: Any, outputs: Tensor, stretch: nn.Module, inputs: Tensor, *parameters: Tensor) -> Tensor:
        ctx.stretch = stretch
        ctx.save_for_backward(inputs, *parameters)
        return outputs.to_dense()

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        inputs, *parameters = ctx.saved_tensors
        if not torch.is_grad_enabled():
            return d_outputs.to_mkldnn(), None, None, *[None for _ in parameters]

        def plain(x: Tensor, *weights: Tensor) -> Tensor:
            names = [name for name, _ in ctx.stretch.named_parameters()]
            statistics = {name: buffer.clone() for name, buffer in ctx.stretch.named_buffers()}  # Already updated
            return functional_call(ctx.stretch, dict(zip(names, weights, strict=True)) | statistics, x.float())

        gradients_of = torch.func.vjp(plain, inputs, *parameters)[1]
        return None, None, *gradients_of(d_outputs.float())
