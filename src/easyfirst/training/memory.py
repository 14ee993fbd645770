"""Refusing, before it starts, training that the device's memory cannot hold."""

import psutil
import torch
from rich.filesize import decimal
from torch import Tensor, nn

from easyfirst.messages import InputError
from easyfirst.training.recipe import Recipe


def check_memory(model: nn.Module, rows: Tensor, recipe: Recipe, members: int) -> None:
    """`rows` are four of the model's inputs. The estimate is a lower bound, so nothing that fits is refused."""
    cuda = recipe.device.type == "cuda"
    row = (_kept_for_backward(model, rows) - _kept_for_backward(model, rows[:2])) // (4 if recipe.bfloat16 else 2)
    weights = sum(each.nbytes * (1 + 2 * each.requires_grad) for each in model.parameters())  # Gradient, momentum
    batch = min(recipe.batch_size, len(recipe.inputs.values)) // recipe.ranks
    needed = members * weights + batch * row
    total = torch.cuda.mem_get_info(recipe.device)[1] if cuda else psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"Training needs over {decimal(needed)}, and the {'GPU' if cuda else 'machine'} has {decimal(total)}: "
            f"{decimal(weights)} for each of {members} models, and {decimal(batch * row)} for a batch. "
            "Lower cohort_size, batch_size, or the inputs' size (data.size, model.encoder.length)."
        )


def _kept_for_backward(model: nn.Module, rows: Tensor) -> int:
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        if tensor.layout == torch.strided:
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model.eval()(rows.clone())
    return sum(sizes.values())
