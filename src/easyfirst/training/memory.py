"""Refusing, before it starts, training that the device's memory cannot hold."""

import psutil
import torch
from rich.filesize import decimal
from torch import Tensor, nn

from easyfirst.messages import InputError


def check_memory(model: nn.Module, four_rows: Tensor, batch_size: int, members: int, in_bfloat16: bool) -> None:
    """The estimate is a lower bound, so nothing that fits is refused."""
    two_rows_bytes = _kept_for_backward(model, four_rows) - _kept_for_backward(model, four_rows[:2])
    batch_bytes = batch_size * two_rows_bytes // (4 if in_bfloat16 else 2)
    # A weight that trains has a gradient and a momentum too.
    model_bytes = sum(each.nbytes * (3 if each.requires_grad else 1) for each in model.parameters())
    needed = members * model_bytes + batch_bytes
    total = torch.cuda.mem_get_info(four_rows.device)[1] if four_rows.is_cuda else psutil.virtual_memory().total
    if needed > total:
        holder = "GPU" if four_rows.is_cuda else "machine"
        raise InputError(
            f"Training needs over {decimal(needed)}, and the {holder} has {decimal(total)}: "
            f"{decimal(model_bytes)} for each of {members} models, and {decimal(batch_bytes)} for a batch. "
            "Lower cohort_size, batch_size, or the inputs' size (data.size, model.encoder.length)."
        )


def _kept_for_backward(model: nn.Module, rows: Tensor) -> int:
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        if tensor.layout == torch.strided:
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        model(rows.clone())
    return sum(sizes.values())
