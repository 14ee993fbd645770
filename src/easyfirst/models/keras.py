"""The Keras defaults that the paper's models rely on, where PyTorch's differ."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class BatchNorm(nn.modules.batchnorm._BatchNorm):
    """Keras's batch norm, for inputs of any rank, made safe for short runs.

    At momentum 0.01 the running statistics stay near their starting values, 0 and 1, for some 300 updates.
    Evaluation removes those values' share, as Adam does for its moments.
    """

    MOMENTUM = 0.01

    def __init__(self, features: int) -> None:
        super().__init__(features, eps=1e-3, momentum=self.MOMENTUM)

    def _check_input_dim(self, x: Tensor) -> None:
        pass

    def forward(self, x: Tensor) -> Tensor:
        updates = 0 if self.training else int(self.get_buffer("num_batches_tracked"))
        if not updates:
            return super().forward(x)
        assert self.running_mean is not None and self.running_var is not None
        start = (1 - self.MOMENTUM) ** updates
        mean = self.running_mean / (1 - start)
        variance = ((self.running_var - start) / (1 - start)).clamp(min=0)
        return F.batch_norm(x, mean, variance, self.weight, self.bias, eps=self.eps)


@torch.no_grad()
def initialise(model: nn.Module) -> None:
    """Glorot-uniform weights, zero biases, small embeddings, orthogonal recurrence, and open forget gates."""
    for layer in model.modules():
        if isinstance(layer, nn.Embedding):
            nn.init.uniform_(layer.weight, -0.05, 0.05)
        elif isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.RNNBase):
            for name, parameter in layer.named_parameters():
                if name.startswith("weight"):
                    (nn.init.orthogonal_ if name.startswith("weight_hh") else nn.init.xavier_uniform_)(parameter)
                    continue
                parameter.zero_()
                if isinstance(layer, nn.LSTM) and name.startswith("bias_ih"):
                    parameter.chunk(4)[1].fill_(1)
    keep_one_lstm_bias(model)


def keep_one_lstm_bias(model: nn.Module) -> None:
    """PyTorch gives an LSTM two biases where the papers' have one. Hold the second at zero."""
    for layer in model.modules():
        for name, parameter in layer.named_parameters(recurse=False):
            if isinstance(layer, nn.LSTM | nn.LSTMCell) and name.startswith("bias_hh"):
                parameter.requires_grad_(False).zero_()
