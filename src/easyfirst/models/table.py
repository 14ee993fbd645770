"""The default model for a table."""

from torch import Tensor, nn

from easyfirst.models.fast.dropout import Dropout


class TableNet(nn.Module):
    """A linear model, and beside it dense layers that learn what the linear model misses.

    Both start at an output of zero, so that a small table is not left with the noise of the starting weights.
    """

    def __init__(self, shape: tuple[int, ...], num_classes: int, width: int = 128, dropout: float = 0.1) -> None:
        super().__init__()
        (features,) = shape
        self.linear = nn.Linear(features, num_classes)
        self.hidden = nn.Sequential(
            nn.Linear(features, width),
            nn.SiLU(),
            Dropout(dropout),
            nn.Linear(width, width),
            nn.SiLU(),
            Dropout(dropout),
        )
        self.head = nn.Linear(width, num_classes)
        for parameter in *self.linear.parameters(), *self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features) + self.head(self.hidden(features))
