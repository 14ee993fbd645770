"""The Neural Semantic Encoder (Munkhdalai & Yu 2017), for sentence pairs shaped [row, 2, token]."""

import numpy as np
import torch
from torch import Tensor, nn

from easyfirst.messages import InputError
from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.fast.padding import lstm_over_vectors
from easyfirst.models.layers import FrozenEmbedding, keep_one_lstm_bias


class NSE(nn.Module):
    """Encodes each sentence, and classifies the pair. Its width is that of the word vectors."""

    gains_from_bfloat16 = True

    def __init__(self, vectors: np.ndarray, shape: tuple[int, ...], num_classes: int, dropout: float = 0.3) -> None:
        super().__init__()
        if len(shape) != 2:
            raise InputError("The NSE compares two sentences, and this data has one text a row. Try model=gru.")
        width = vectors.shape[1]
        self.embed = FrozenEmbedding(vectors)
        self.dropout = Dropout(dropout)
        self.read = nn.LSTM(width, width, batch_first=True)
        self.compose = nn.Linear(2 * width, 2 * width)
        self.write = nn.LSTMCell(2 * width, width)
        self.head = nn.Sequential(nn.Linear(4 * width, 1024), nn.ReLU(), Dropout(dropout), nn.Linear(1024, num_classes))
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)
        keep_one_lstm_bias(self)

    def forward(self, pairs: Tensor) -> Tensor:
        sentences = self.encode(pairs.flatten(0, 1))
        first, second = sentences.unflatten(0, (-1, 2)).unbind(1)
        return self.head(torch.cat([first, second, first - second, first * second], 1))

    def encode(self, tokens: Tensor) -> Tensor:
        """Each step attends to a memory of one slot a word, and writes its output into the slots attended to.

        The memory is never built. A slot is a share of its word plus shares of the outputs so far, and only those
        shares are updated: a tenth as many numbers. scripts/benchmarks/plain.py has the version that builds it.
        """
        words = self.embed(tokens)
        keys = lstm_over_vectors(self.read, self.dropout(words))  # self.read(self.dropout(words))[0]
        word_matches = keys @ words.mT  # [row, step, slot]

        rows, slots, width = words.shape
        word_shares = words.new_ones(rows, 1, slots)
        output_shares = words.new_zeros(rows, 0, slots)  # [row, step so far, slot]
        # Under autocast, the vectors turn to bfloat16 here, and not again at every step. The shares stay in float32.
        words, keys = words.to(word_matches.dtype), keys.to(word_matches.dtype)
        outputs = words.new_zeros(rows, 0, width)  # [row, step so far, width]
        state = None
        for key, word_match in zip(keys.split(1, 1), word_matches.split(1, 1), strict=True):
            # Read. `torch.baddbmm(a, b, c)` is `a + b @ c`: the words' part, plus the outputs' part.
            output_match = (outputs @ key.mT).mT
            attention = torch.baddbmm(word_shares * word_match, output_match, output_shares).softmax(2)
            recalled = torch.baddbmm((attention * word_shares) @ words, attention @ output_shares.mT, outputs)

            # Compose.
            composed = self.compose(torch.cat([key, recalled], 2)[:, 0])
            state = self.write(self.dropout(composed), state)

            # Write: the new output takes the attention's share of each slot.
            kept = 1 - attention
            word_shares = word_shares * kept
            output_shares = torch.cat([output_shares * kept, attention], 1)
            outputs = torch.cat([outputs, state[0][:, None]], 1)
        return outputs[:, -1]
