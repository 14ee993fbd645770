"""The paper's two image models. They take floats in [0, 1], shaped [row, channel, height, width]."""

from torch import nn

from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.fast.onednn import ImageLayers
from easyfirst.models.layers import BatchNorm, initialise


class Student(ImageLayers):
    """Three unpadded convolutions and a dense layer, with batch norm throughout."""

    def __init__(self, shape: tuple[int, int, int], num_classes: int) -> None:
        channels = shape[0]
        enlarge, (height, width) = _at_least(18, shape)
        super().__init__(
            enlarge,
            nn.Conv2d(channels, 32, 3),
            BatchNorm(32),
            nn.MaxPool2d(2),  # Pooling before ReLU gives the same numbers, and leaves ReLU a quarter of the work.
            nn.ReLU(),
            nn.Conv2d(32, 64, 3),
            BatchNorm(64),
            nn.MaxPool2d(2),
            nn.ReLU(),
            nn.Conv2d(64, 64, 3),
            BatchNorm(64),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(64 * _side_after_convolutions(height) * _side_after_convolutions(width), 64),
            BatchNorm(64),
            nn.ReLU(),
            nn.Linear(64, num_classes),
        )
        initialise(self)


class Teacher(nn.Sequential):
    """Three blocks that each halve the image, and a dense layer, with dropout throughout."""

    def __init__(self, shape: tuple[int, int, int], num_classes: int) -> None:
        channels = shape[0]
        enlarge, (height, width) = _at_least(8, shape)
        super().__init__(
            enlarge,
            _block(channels, 32, dropout=0.3),
            _block(32, 64, dropout=0.5),
            _block(64, 128, dropout=0.5),
            nn.Flatten(),
            nn.Linear(128 * (height // 8) * (width // 8), 128),
            nn.ReLU(),
            BatchNorm(128),
            nn.Dropout(0.5),
            nn.Linear(128, num_classes),
        )
        initialise(self)


def _block(channels: int, filters: int, dropout: float) -> nn.Module:
    return ImageLayers(
        nn.Conv2d(channels, filters, 3, padding=1),
        nn.ReLU(inplace=True),
        BatchNorm(filters),
        nn.Conv2d(filters, filters, 3, padding=1),
        nn.ReLU(inplace=True),
        BatchNorm(filters),
        nn.MaxPool2d(2),
        Dropout(dropout),
    )


def _side_after_convolutions(side: int) -> int:
    """In the student, each convolution takes away two pixels, and each pooling halves the rest."""
    side = (side - 2) // 2
    side = (side - 2) // 2
    return side - 2


def _at_least(side: int, shape: tuple[int, int, int]) -> tuple[nn.Module, tuple[int, int]]:
    """A layer that enlarges images too small for the network, and the size that it gives."""
    _, height, width = shape
    size = max(side, height), max(side, width)
    if size == (height, width):
        return nn.Identity(), size
    return nn.Upsample(size, mode="bilinear"), size
