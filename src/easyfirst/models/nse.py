"""The Neural Semantic Encoder (Munkhdalai & Yu 2017), for sentence pairs shaped [row, 2, token]."""

import numpy as np
import torch
from torch import Tensor, nn

from easyfirst.messages import InputError
from easyfirst.models.dropout import Dropout
from easyfirst.models.keras import keep_one_lstm_bias
from easyfirst.models.lstm import lstm_outputs
from easyfirst.models.text import FrozenEmbedding


class NSE(nn.Module):
    """Its width is that of the word vectors."""

    def __init__(self, vectors: np.ndarray, shape: tuple[int, ...], num_classes: int, dropout: float = 0.3) -> None:
        super().__init__()
        if len(shape) != 2:
            raise InputError("The NSE compares two sentences, and this data has one text a row. Try model=gru.")
        width = vectors.shape[1]
        self.embed, self.dropout = FrozenEmbedding(vectors), Dropout(dropout)
        self.read = nn.LSTM(width, width, batch_first=True)
        self.compose = nn.Linear(2 * width, 2 * width)
        self.write = nn.LSTMCell(2 * width, width)
        self.head = nn.Sequential(nn.Linear(4 * width, 1024), nn.ReLU(), Dropout(dropout), nn.Linear(1024, num_classes))
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)
        keep_one_lstm_bias(self)

    def forward(self, pairs: Tensor) -> Tensor:
        u, v = self.encode(pairs.flatten(0, 1)).unflatten(0, (-1, 2)).unbind(1)
        return self.head(torch.cat([u, v, u - v, u * v], 1))

    def encode(self, tokens: Tensor) -> Tensor:
        """Each step attends to the memory, and writes its output into the slots attended to.

        The memory is never built. A slot is a share of its word plus shares of the outputs so far, and only those
        shares are updated: a tenth as many numbers.
        """
        words = self.embed(tokens)
        keys = lstm_outputs(self.read, self.dropout(words), ~words.any(2))  # Reading never looks at the memory.
        rows, slots, width = words.shape
        kept, shares = words.new_ones(rows, 1, slots), words.new_zeros(rows, 0, slots)
        written, state = words.new_zeros(rows, 0, width), None
        for key, matches in zip(keys.split(1, 1), (keys @ words.mT).split(1, 1), strict=True):
            attention = torch.baddbmm(kept * matches, (written @ key.mT).mT, shares).softmax(2)
            recalled = torch.baddbmm((attention * kept) @ words, attention @ shares.mT, written)
            state = self.write(self.dropout(self.compose(torch.cat([key, recalled], 2)[:, 0])), state)
            left = 1 - attention
            kept, shares = kept * left, torch.cat([shares * left, attention], 1)
            written = torch.cat([written, state[0][:, None]], 1)
        return written[:, -1]
