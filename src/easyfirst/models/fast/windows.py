"""A convolution over word vectors that multiplies each distinct word once, on a CPU.

A batch of text holds each of its words six times or so.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from easyfirst.models.fast.checks import Embed, is_lookup, is_plain, runs_eagerly_on_cpu
from easyfirst.models.fast.sums import sums


def convolve_tokens(layers: nn.Module, embed: Embed, tokens: Tensor) -> Tensor:
    """Equals `layers(as_image(embed(tokens)))`. It saves work when the first of `layers` is a convolution."""
    if runs_eagerly_on_cpu(tokens) and tokens.ndim == 2 and is_lookup(embed) and is_plain(layers, nn.Sequential):
        first, *others = layers
        if is_plain(first, nn.Conv2d) and _slides_word_by_word(first) and first.kernel_size[1] <= tokens.shape[1]:
            x = _convolve(first, embed, tokens)
            for layer in others:
                x = layer(x)
            return x
    return layers(as_image(embed(tokens)))


def as_image(steps: Tensor) -> Tensor:
    """[row, step, feature] as a channels-last image of height 1. Unlike Conv1d, Conv2d takes that without a copy."""
    return steps[:, None].permute(0, 3, 1, 2)


def _slides_word_by_word(convolution: nn.Conv2d) -> bool:
    return (
        convolution.kernel_size[0] == 1
        and convolution.padding == (0, 0)
        and convolution.stride == (1, 1)
        and convolution.dilation == (1, 1)
        and convolution.groups == 1
    )


def _convolve(convolution: nn.Conv2d, embed: Embed, tokens: Tensor) -> Tensor:
    """Multiplies each distinct word by each column of the kernel. A window's output is a sum of those products."""
    filters, _, _, width = convolution.weight.shape
    words, places = tokens.unique(return_inverse=True)
    columns = convolution.weight[:, :, 0].permute(2, 0, 1).flatten(0, 1)  # [column and filter, feature]
    bias_shares = None if convolution.bias is None else convolution.bias.repeat(width) / width
    products = F.linear(embed(words), columns, bias_shares).view(-1, filters)  # [word and column, filter]
    windows = width * places.unfold(1, width, 1) + torch.arange(width)  # [row, window, column], into `products`
    outputs = sums(products, windows.flatten(0, 1))
    return as_image(outputs.view(len(tokens), -1, filters))
