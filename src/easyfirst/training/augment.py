"""Batch augmentation, on the device. A function takes and returns images shaped [row, channel, height, width]."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def crop_flip(images: Tensor, shift: int = 4, flip: bool = True) -> Tensor:
    """Move each image by up to `shift` pixels each way, filling with black, and mirror half of them."""
    rows, _, height, width = images.shape
    device = images.device
    top, left = torch.randint(2 * shift + 1, (2, rows, 1), device=device)
    ys, xs = top + torch.arange(height, device=device), left + torch.arange(width, device=device)
    if flip:
        xs = torch.where(torch.rand(rows, 1, device=device) < 0.5, xs.flip(1), xs)
    padded = pad(images, (shift,) * 4).permute(0, 2, 3, 1)
    return padded[torch.arange(rows, device=device)[:, None, None], ys[:, :, None], xs[:, None]].permute(0, 3, 1, 2)
