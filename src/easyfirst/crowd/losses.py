"""Fine-tuning losses. `cce` takes the gold labels, and the others take the crowd's shares."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss


def mse(logits: Tensor, shares: Tensor) -> Tensor:
    return mse_loss(logits.softmax(1), shares)


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {"cce": cross_entropy, "mse": mse, "soft": cross_entropy}
