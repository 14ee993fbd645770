"""Training on a chance of each class, in place of a label. The step's `targets` are then shaped [row, class]."""

import numpy as np
import torch
from torch.nn.functional import one_hot

from easyfirst.curriculum.subset import SubsetSampler
from easyfirst.messages import InputError
from easyfirst.training.datamodule import Member
from easyfirst.training.losses import tried_loss
from easyfirst.training.module import TrainingModule


class SoftLabelSampler(SubsetSampler):
    """`soft_labels` has a line for every training row, in the pool or not."""

    def __init__(self, pool: np.ndarray, soft_labels: np.ndarray, seed: int, epochs: int) -> None:
        super().__init__(pool, seed, epochs)
        self.soft_labels = soft_labels

    def prepare(self, member: Member) -> None:
        if not reads_soft_labels(member.module):
            raise InputError(
                "Softened labels give the loss a chance for each class, and this loss does not read those as it reads "
                "class numbers. Use the method drop_flagged, or a loss that takes both, as plain cross-entropy does."
            )
        member.soft_labels = self.soft_labels


def reads_soft_labels(module: TrainingModule) -> bool:
    """Whether its loss is the same for some labels as for chances of 1 on those labels."""
    classes, generator = module.task.output_size, torch.Generator().manual_seed(0)
    outputs = torch.randn(7, classes, generator=generator)
    labels = torch.randint(classes, (7,), generator=generator)
    chances = one_hot(labels, classes).float()
    try:
        soft, hard = (tried_loss(module.recipe, module.task, outputs, each) for each in (chances, labels))
        return torch.allclose(soft, hard)
    except (RuntimeError, ValueError, IndexError, TypeError):
        return False
