"""Layers that our models share: fixed word vectors, and the Keras defaults that the paper's models rely on."""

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


class BatchNorm(nn.modules.batchnorm._BatchNorm):
    """Keras's batch norm, for inputs of any rank, made safe for short runs.

    At momentum 0.01 the running statistics stay near their starting values, 0 and 1, for some 300 updates.
    Evaluation removes those values' share, as Adam does for its moments. The share is a buffer like the statistics,
    so the correction is also exact for an average of the layer's states.
    """

    MOMENTUM = 0.01
    starting_share: Tensor

    def __init__(self, features: int) -> None:
        super().__init__(features, eps=1e-3, momentum=self.MOMENTUM)
        self.register_buffer("starting_share", torch.ones(()))

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            outputs = super().forward(x)
            if self.track_running_stats:
                # With no momentum, PyTorch keeps a plain mean, in which the starting values have no part.
                self.starting_share.mul_(0.0 if self.momentum is None else 1 - self.momentum)
            return outputs
        assert self.running_mean is not None and self.running_var is not None
        share = self.starting_share.where(self.starting_share < 1, 0)  # Before any update, there is nothing else.
        learnt_share = 1 - share
        mean = self.running_mean / learnt_share
        variance = ((self.running_var - share) / learnt_share).clamp(min=0)
        return F.batch_norm(x, mean, variance, self.weight, self.bias, eps=self.eps)

    def reset_running_stats(self) -> None:
        super().reset_running_stats()
        if hasattr(self, "starting_share"):  # PyTorch's constructor calls this before the buffer exists.
            self.starting_share.fill_(1)

    def _check_input_dim(self, x: Tensor) -> None:
        pass


@torch.no_grad()
def initialise(model: nn.Module) -> None:
    """Glorot-uniform weights, zero biases, small embeddings, orthogonal recurrence, and open forget gates."""
    for layer in model.modules():
        if isinstance(layer, nn.Embedding):
            nn.init.uniform_(layer.weight, -0.05, 0.05)
        elif isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.RNNBase):
            for name, parameter in layer.named_parameters():
                _initialise_parameter(layer, name, parameter)
    keep_one_lstm_bias(model)


def _initialise_parameter(layer: nn.Module, name: str, parameter: Tensor) -> None:
    if name.startswith("weight_hh"):
        nn.init.orthogonal_(parameter)
    elif name.startswith("weight"):
        nn.init.xavier_uniform_(parameter)
    else:
        parameter.zero_()
    if isinstance(layer, nn.LSTM) and name.startswith("bias_ih"):
        forget_gate = parameter.chunk(4)[1]
        forget_gate.fill_(1)


def keep_one_lstm_bias(model: nn.Module) -> None:
    """PyTorch gives an LSTM two biases where the papers' have one. Hold the second at zero."""
    for layer in model.modules():
        for name, parameter in layer.named_parameters(recurse=False):
            if isinstance(layer, nn.LSTM | nn.LSTMCell) and name.startswith("bias_hh"):
                parameter.requires_grad_(False).zero_()
