"""Word vectors that training leaves alone."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class FrozenEmbedding(nn.Module):
    """Fixed word vectors. They stay out of the saved weights, since the store already holds them."""

    vectors: Tensor

    def __init__(self, vectors: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.from_numpy(vectors), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.vectors)
