"""The Neural Semantic Encoder (Munkhdalai & Yu 2017), for sentence pairs shaped [row, 2, token]."""

import numpy as np
import torch
from torch import Tensor, nn

from easyfirst.messages import InputError
from easyfirst.models.keras import keep_one_lstm_bias
from easyfirst.models.text import FrozenEmbedding

State = tuple[Tensor, Tensor]


class NSE(nn.Module):
    """Its width is that of the word vectors."""

    def __init__(self, vectors: np.ndarray, shape: tuple[int, ...], num_classes: int, dropout: float = 0.3) -> None:
        super().__init__()
        if len(shape) != 2:
            raise InputError("The NSE compares two sentences, and this data has one text a row. Try model=gru.")
        width = vectors.shape[1]
        self.embed, self.dropout = FrozenEmbedding(vectors), nn.Dropout(dropout)
        self.read = nn.LSTM(width, width, batch_first=True)
        self.compose = nn.Linear(2 * width, 2 * width)
        self.write = nn.LSTMCell(2 * width, width)
        self.head = nn.Sequential(
            nn.Linear(4 * width, 1024), nn.ReLU(), nn.Dropout(dropout), nn.Linear(1024, num_classes)
        )
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)
        keep_one_lstm_bias(self)

    def forward(self, pairs: Tensor) -> Tensor:
        u, v = self.encode(pairs.flatten(0, 1)).unflatten(0, (-1, 2)).unbind(1)
        return self.head(torch.cat([u, v, u - v, u * v], 1))

    def encode(self, tokens: Tensor) -> Tensor:
        memory = self.embed(tokens)
        keys, _ = self.read(self.dropout(memory))  # Reading never looks at the memory, so it is done in one call.
        state = memory.new_zeros(len(memory), memory.shape[2]), memory.new_zeros(len(memory), memory.shape[2])
        for key in keys.unbind(1):
            memory, state = self.step(key, memory, state)
        return state[0]

    def step(self, key: Tensor, memory: Tensor, state: State) -> tuple[Tensor, State]:
        """Attend to the [row, slot, width] memory, and write into the slots attended to."""
        attention = (key[:, None] @ memory.mT).softmax(2)
        recalled = (attention @ memory)[:, 0]
        state = self.write(self.dropout(self.compose(torch.cat([key, recalled], 1))), state)
        return torch.addcmul(memory, attention.mT, state[0][:, None] - memory), state
