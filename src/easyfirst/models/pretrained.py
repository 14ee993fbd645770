"""Models from timm and transformers, which are optional extras."""

from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from easyfirst.messages import InputError
from easyfirst.models.fast.padding import in_groups_by_length


def extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f'This model needs {name} ({error}). In the clone, run: pip install ".[{name}]"') from error


def load(kind: str, path: str, **options: Any) -> Any:
    """A transformers class's `from_pretrained`."""
    transformers = extra("transformers")
    transformers.logging.set_verbosity_error()  # It would warn, for each seed, that the new head is untrained.
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(path, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load {path}: {str(error).splitlines()[0]} Its path must be a Hub id or a folder."
        ) from error


class Timm(nn.Module):
    """Any timm model, with its own normalisation. `size` enlarges the images first; `options` go to timm."""

    mean: Tensor
    std: Tensor

    def __init__(
        self, architecture: str, num_classes: int, pretrained: bool = False, size: int | None = None, **options: Any
    ) -> None:
        super().__init__()
        timm = extra("timm")
        if not timm.is_model(architecture) and ":" not in architecture:
            raise InputError(f"timm has no model {architecture!r}. `timm.list_models()` gives the names.")
        self.resize = nn.Upsample(size, mode="bilinear") if size else nn.Identity()
        self.network = timm.create_model(architecture, pretrained=pretrained, num_classes=num_classes, **options)
        for name in ("mean", "std"):  # Subtracting three means also turns a grey image into three channels.
            by_channel = torch.tensor(self.network.pretrained_cfg[name]).view(-1, 1, 1)
            self.register_buffer(name, by_channel, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        return self.network((self.resize(images) - self.mean) / self.std)


class Transformer(nn.Module):
    """Any transformers text model, with a new classification head. Padding is -1."""

    def __init__(self, path: str, num_classes: int) -> None:
        super().__init__()
        options = {"num_labels": num_classes, "ignore_mismatched_sizes": True, "dtype": torch.float32}
        self.network = load("AutoModelForSequenceClassification", path, **options)
        if self.network.config.pad_token_id is None:  # GPT-2 and its kin
            self.network.config.pad_token_id = self.network.config.eos_token_id

    def forward(self, tokens: Tensor) -> Tensor:
        return in_groups_by_length(self._logits, tokens)

    def _logits(self, tokens: Tensor) -> Tensor:
        present = tokens >= 0
        ids = tokens.where(present, self.network.config.pad_token_id)
        return self.network(ids, attention_mask=present.long(), **_segments(self.network, tokens)).logits


def _segments(network: Any, tokens: Tensor) -> dict[str, Tensor]:
    """BERT and its kin are told which tokens belong to a pair's second text. Each text ends with the same separator."""
    if getattr(network.config, "type_vocab_size", 0) < 2:
        return {}
    last = ((tokens >= 0).sum(1, keepdim=True) - 1).clamp(min=0)
    is_separator = (tokens == tokens.gather(1, last)).long()
    separators_before = is_separator.cumsum(1) - is_separator
    return {"token_type_ids": ((separators_before > 0) & (tokens >= 0)).long()}
