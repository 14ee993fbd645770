"""The paper's two image models. They take floats in [0, 1], shaped [row, channel, height, width]."""

from torch import nn

from easyfirst.models.dropout import Dropout
from easyfirst.models.keras import BatchNorm, initialise


class Student(nn.Sequential):
    def __init__(self, shape: tuple[int, int, int], num_classes: int) -> None:
        enlarge, size = _at_least(18, shape)
        height, width = (((side - 2) // 2 - 2) // 2 - 2 for side in size)
        # Pooling commutes with ReLU, and leaves it a quarter of the work.
        super().__init__(
            enlarge,
            *(nn.Conv2d(shape[0], 32, 3), BatchNorm(32), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3), BatchNorm(64), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3), BatchNorm(64), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(64 * height * width, 64), BatchNorm(64), nn.ReLU()),
            nn.Linear(64, num_classes),
        )
        initialise(self)


class Teacher(nn.Sequential):
    def __init__(self, shape: tuple[int, int, int], num_classes: int) -> None:
        enlarge, (height, width) = _at_least(8, shape)
        super().__init__(
            enlarge,
            _block(shape[0], 32, dropout=0.3),
            _block(32, 64, dropout=0.5),
            _block(64, 128, dropout=0.5),
            nn.Flatten(),
            *(nn.Linear(128 * (height // 8) * (width // 8), 128), nn.ReLU(), BatchNorm(128), nn.Dropout(0.5)),
            nn.Linear(128, num_classes),
        )
        initialise(self)


def _block(channels: int, width: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True), BatchNorm(width)),
        *(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(inplace=True), BatchNorm(width)),
        *(nn.MaxPool2d(2), Dropout(dropout)),
    )


def _at_least(side: int, shape: tuple[int, int, int]) -> tuple[nn.Module, tuple[int, int]]:
    """A layer that enlarges images too small for the network, and the size that it gives."""
    size = max(side, shape[1]), max(side, shape[2])
    return nn.Identity() if size == tuple(shape[1:]) else nn.Upsample(size, mode="bilinear"), size
