"""Training on a chance of each class, in place of a label. The step's `targets` are then shaped [row, class]."""

import torch
from torch.nn.functional import one_hot

from easyfirst.messages import InputError
from easyfirst.training.losses import tried_loss
from easyfirst.training.own_steps import OwnSteps
from easyfirst.training.setup import Setup


def require_soft_labels(setup: Setup) -> None:
    """The loss must be the same for some labels as for chances of 1 on those labels."""
    if setup.recipe.module and setup.recipe.module.target is OwnSteps:
        raise InputError("Softened labels cannot reach a LightningModule's own step. Use the method drop_flagged.")
    classes, generator = setup.task.output_size, torch.Generator().manual_seed(0)
    outputs = torch.randn(7, classes, generator=generator)
    labels = torch.randint(classes, (7,), generator=generator)
    chances = one_hot(labels, classes).float()
    try:
        soft, hard = (tried_loss(setup.recipe, setup.task, outputs, each) for each in (chances, labels))
        is_the_same = torch.allclose(soft, hard)
    except (RuntimeError, ValueError, IndexError, TypeError):
        is_the_same = False
    if not is_the_same:
        raise InputError(
            "Softened labels give the loss a chance for each class, and this loss does not read those as it reads "
            "class numbers. Use the method drop_flagged, or a loss that takes both, as plain cross-entropy does."
        )
