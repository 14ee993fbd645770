"""The default model for a user's texts, and for pairs of them. It takes term numbers, where 0 is padding."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from easyfirst.models.fast.dropout import Dropout
from easyfirst.models.fast.sums import weighted_sums
from easyfirst.models.layers import FrozenEmbedding

COMMON = 0.2  # A term is common if it is in as many rows as this share of an average class has.


class NgramNet(nn.Module):
    """A sum of term vectors, weighted by TF-IDF, and then a linear layer.

    For a pair, dense layers read what the two texts share, what each has alone, and how much they overlap.

    Args:
        vectors: Each term's rarity, shaped [term, 1]. It is zero for padding and for unknown terms.
        shape: Of a row: [term], or [2, term] for pairs.
        num_classes: How many outputs to give.
        width: Of a term's vector.
        dropout: The share of a row's terms that each training step leaves out.
        damping: How strongly rare terms are held back: see `_damped`.
    """

    def __init__(
        self,
        vectors: np.ndarray,
        shape: tuple[int, ...],
        num_classes: int,
        width: int = 64,
        dropout: float = 0.7,
        damping: float = 0.0,
    ) -> None:
        super().__init__()
        self.damping, self.common_share = damping, COMMON / num_classes
        self.rarity = FrozenEmbedding(vectors)
        self.weight = nn.Parameter(0.01 * torch.randn(len(vectors), width))
        self.dropout = Dropout(dropout)
        self.layers: nn.Module
        if len(shape) == 1:
            self.layers = nn.Linear(width, num_classes)
        else:
            compared = 5 * width + 6  # What `_compare` gives
            self.layers = nn.Sequential(
                nn.Linear(compared, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, num_classes)
            )

    def forward(self, terms: Tensor) -> Tensor:
        rarity = self.rarity(terms)[..., 0]
        weights = F.normalize(rarity, dim=-1)
        kept = self.dropout(self._damped(weights, rarity))
        if terms.ndim == 2:
            return self.layers(weighted_sums(self.weight, terms, kept))
        return self.layers(self._compare(terms, weights, kept))

    def _damped(self, weights: Tensor, rarity: Tensor) -> Tensor:
        """Adam moves a rare term's vector as far as a common one's, and the model then learns its rows by heart."""
        share_of_rows = torch.exp(1 - rarity)
        return weights * (share_of_rows / self.common_share).clamp(max=1) ** self.damping

    def _compare(self, terms: Tensor, weights: Tensor, kept: Tensor) -> Tensor:
        """All three are shaped [row, 2, term]."""
        is_shared = _in_other_text(terms)
        shared = weighted_sums(self.weight, terms[:, 0], (kept * is_shared)[:, 0])
        first = weighted_sums(self.weight, terms[:, 0], (kept * ~is_shared)[:, 0])
        second = weighted_sums(self.weight, terms[:, 1], (kept * ~is_shared)[:, 1])

        # For each text: how much of it the other has, by weight and by count; and its length. All lie near zero.
        is_known = weights > 0
        lengths = is_known.sum(-1)
        overlap_by_weight = (weights**2 * is_shared).sum(-1)
        overlap_by_count = (is_known & is_shared).sum(-1) / lengths.clamp(min=1)
        measures = [4 * overlap_by_weight - 2, 4 * overlap_by_count - 2, (lengths + 1).log() - 4]
        return torch.cat([shared, first, second, first * second, (first - second).abs(), *measures], dim=1)


def _in_other_text(terms: Tensor) -> Tensor:
    """For each term of a pair, whether the pair's other text has it too."""
    others = terms.flip(1).sort().values
    places = torch.searchsorted(others, terms.contiguous()).clamp(max=terms.shape[-1] - 1)
    return others.gather(-1, places) == terms
