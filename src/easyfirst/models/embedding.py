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
        if self.vectors.shape[1] == 1:  # A CPU takes single numbers much faster than it copies rows.
            return self.vectors[:, 0].index_select(0, tokens.flatten()).view(*tokens.shape, 1)
        return F.embedding(tokens, self.vectors)
