"""The default model for a pretrained encoder's features."""

from torch import Tensor

from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.table import TableNet


class Head(TableNet):
    """Such features repeat one another. Leaving some out at each step does what a linear model's penalty does."""

    def __init__(
        self,
        shape: tuple[int, ...],
        num_classes: int,
        width: int = 128,
        dropout: float = 0.5,
        feature_dropout: float = 0.3,
    ) -> None:
        super().__init__(shape, num_classes, width, dropout)
        self.leave_out = Dropout(feature_dropout)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(self.leave_out(features))
