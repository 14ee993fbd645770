"""Dropout for large activations, where drawing the mask would be a tenth of a CPU's work."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """PyTorch draws a double for each element, on one thread. Here one draw serves four, and `p` is kept to 2**-16."""

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda or not self.training or not 0 < self.p < 0.999:
            return super().forward(x)
        draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        mask = torch.empty_like(x)  # In x's memory layout
        torch.ge(draws.as_strided(x.shape, mask.stride()), round(self.p * 2**16) - 2**15, out=mask)
        return x * mask.div_(1 - self.p)
