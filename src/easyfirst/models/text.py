"""The paper's four text models. They take word numbers, where 0 is padding, and join a pair's two sentences."""

from math import prod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from easyfirst.messages import InputError
from easyfirst.models.dropout import Dropout
from easyfirst.models.gru import bidirectional_gru
from easyfirst.models.keras import initialise
from easyfirst.models.lstm import lstm_outputs
from easyfirst.models.windows import as_image, convolved


class FrozenEmbedding(nn.Module):
    """Fixed word vectors. They stay out of the saved weights, since the store already holds them."""

    vectors: Tensor

    def __init__(self, vectors: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.from_numpy(vectors), persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.vectors)


class GloveConv(nn.Module):
    """For 20 Newsgroups."""

    SHORTEST = 149  # Tokens that leave the last convolution one position

    def __init__(self, vectors: np.ndarray, shape: tuple[int, ...], num_classes: int) -> None:
        super().__init__()
        if prod(shape) < self.SHORTEST:
            raise InputError(f"This model's pooling needs model.encoder.length={self.SHORTEST} or more.")
        self.embed = FrozenEmbedding(vectors)
        self.layers = nn.Sequential(
            *(nn.Conv2d(vectors.shape[1], 128, (1, 5)), nn.MaxPool2d((1, 5)), nn.ReLU()),
            *(nn.Conv2d(128, 128, (1, 5)), nn.MaxPool2d((1, 5)), nn.ReLU()),
            *(nn.Conv2d(128, 128, (1, 5)), nn.AdaptiveMaxPool2d(1), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(128, 128), nn.ReLU(), nn.Dropout(0.5)),
            nn.Linear(128, num_classes),
        )
        initialise(self)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers[1:](convolved(self.layers[0], self.embed, tokens.flatten(1)))


class BagOfWords(nn.Module):
    """For Reuters. A row lists its distinct words, so the first dense layer is a sum of their weights."""

    def __init__(self, vocabulary: int, num_classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(vocabulary, 64)))
        self.bias = nn.Parameter(torch.zeros(64))
        self.layers = nn.Sequential(nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, num_classes))
        initialise(self)

    def forward(self, words: Tensor) -> Tensor:
        words = words.flatten(1)
        present = words > 0
        if words.is_cuda:  # A graph needs fixed shapes, and a GPU does not mind multiplying zeros.
            bag = self.weight.new_zeros(len(words), len(self.weight)).scatter_add_(1, words, present.float())
            return self.layers(bag @ self.weight + self.bias)
        counts = present.sum(1)
        return self.layers(
            F.embedding_bag(words[present], self.weight, counts.cumsum(0) - counts, mode="sum") + self.bias
        )


class BiGRU(nn.Module):
    """For sarcasm."""

    def __init__(self, vocabulary: int, num_classes: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, 10)
        self.gru = nn.GRU(10, 32, bidirectional=True, batch_first=True)
        self.layers = nn.Sequential(nn.Linear(64, 500), nn.ReLU(), nn.Dropout(0.2), nn.Linear(500, num_classes))
        initialise(self)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.flatten(1)
        padding = 0 if tokens.is_cuda else int((tokens[:, 1:] == 0).all(0).flip(0).cumprod(0).sum())
        return self.layers(bidirectional_gru(self.gru, self.embed(tokens), padding))


class BiLSTM(nn.Module):
    """For the hotel reviews."""

    def __init__(self, vocabulary: int, shape: tuple[int, ...], num_classes: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, 16)
        self.lstm = nn.LSTM(16, 76, bidirectional=True, batch_first=True)
        self.layers = nn.Sequential(
            *(nn.Conv2d(152, 64, (1, 3)), nn.MaxPool2d((1, 2)), nn.Flatten(), Dropout(0.5)),
            *(nn.Linear(64 * ((prod(shape) - 2) // 2), 128), nn.ReLU(), nn.Dropout(0.5)),
            *(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.5)),
            nn.Linear(64, num_classes),
        )
        initialise(self)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.flatten(1)
        return self.layers(as_image(lstm_outputs(self.lstm, self.embed(tokens), tokens == 0)))
