"""The paper's four text models. They take word numbers, where 0 is padding, and join a pair's two sentences.

Any layer here may be changed or replaced: the functions of `models.fast` then call it as it is.
"""

from math import prod

import numpy as np
import torch
from torch import Tensor, nn

from easyfirst.messages import InputError
from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.fast.gru import mean_gru_output
from easyfirst.models.fast.padding import lstm_over_tokens
from easyfirst.models.fast.sums import as_image, convolve_tokens, weighted_sums
from easyfirst.models.layers import FrozenEmbedding, initialise


class GloveConv(nn.Module):
    """Three convolutions over frozen word vectors, for 20 Newsgroups. It treats a text as an image of height 1."""

    SHORTEST = 149  # Tokens that leave the last convolution one position
    gains_from_bfloat16 = True

    def __init__(self, vectors: np.ndarray, shape: tuple[int, ...], num_classes: int) -> None:
        super().__init__()
        if prod(shape) < self.SHORTEST:
            raise InputError(f"This model's pooling needs model.encoder.length={self.SHORTEST} or more.")
        self.embed = FrozenEmbedding(vectors)
        self.layers = nn.Sequential(
            nn.Conv2d(vectors.shape[1], 128, (1, 5)),
            nn.MaxPool2d((1, 5)),
            nn.ReLU(),
            nn.Conv2d(128, 128, (1, 5)),
            nn.MaxPool2d((1, 5)),
            nn.ReLU(),
            nn.Conv2d(128, 128, (1, 5)),
            nn.AdaptiveMaxPool2d(1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(128, 128),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(128, num_classes),
        )
        initialise(self)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.flatten(1)
        return convolve_tokens(self.layers, self.embed, tokens)  # self.layers(as_image(self.embed(tokens)))


class BagOfWords(nn.Module):
    """Dense layers on a binary bag of words, for Reuters.

    A row lists its distinct words, so the first dense layer is a sum of their weights.
    """

    def __init__(self, vocabulary: int, num_classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(vocabulary, 64)))
        self.bias = nn.Parameter(torch.zeros(64))
        self.layers = nn.Sequential(nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, num_classes))
        initialise(self)

    def forward(self, words: Tensor) -> Tensor:
        words = words.flatten(1)
        return self.layers(weighted_sums(self.weight, words, words > 0) + self.bias)


class BiGRU(nn.Module):
    """Dense layers on the mean output of a bidirectional GRU, for sarcasm."""

    def __init__(self, vocabulary: int, num_classes: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, 10)
        self.gru = nn.GRU(10, 32, bidirectional=True, batch_first=True)
        self.layers = nn.Sequential(nn.Linear(64, 500), nn.ReLU(), Dropout(0.2), nn.Linear(500, num_classes))
        initialise(self)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.flatten(1)
        mean = mean_gru_output(self.gru, self.embed, tokens)  # self.gru(self.embed(tokens))[0].mean(1)
        return self.layers(mean)


class BiLSTM(nn.Module):
    """A convolution and dense layers on the outputs of a bidirectional LSTM, for the hotel reviews."""

    gains_from_bfloat16 = True

    def __init__(self, vocabulary: int, shape: tuple[int, ...], num_classes: int) -> None:
        super().__init__()
        pooled_steps = (prod(shape) - 2) // 2
        self.embed = nn.Embedding(vocabulary, 16)
        self.lstm = nn.LSTM(16, 76, bidirectional=True, batch_first=True)
        self.layers = nn.Sequential(
            nn.Conv2d(2 * 76, 64, (1, 3)),
            nn.MaxPool2d((1, 2)),
            nn.Flatten(),
            Dropout(0.5),
            nn.Linear(64 * pooled_steps, 128),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(64, num_classes),
        )
        initialise(self)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.flatten(1)
        outputs = lstm_over_tokens(self.lstm, self.embed, tokens)  # self.lstm(self.embed(tokens))[0]
        return self.layers(as_image(outputs))
