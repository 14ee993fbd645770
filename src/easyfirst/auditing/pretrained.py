"""A pretrained transformers model's features of texts or of pictures."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import interpolate
from tqdm import tqdm

from easyfirst.data import encoders
from easyfirst.messages import InputError
from easyfirst.models.pretrained import MeanEmbedding, extra, load
from easyfirst.training.hardware import choose_precision

BATCH = 32
TOKENS = 256  # A longer text is cut.
SIDE = 224  # Pixels


def embed_texts(columns: list[pa.ChunkedArray], path: str, device: torch.device) -> np.ndarray:
    """[row, feature]: the mean of the last layer over each row's tokens."""
    network = MeanEmbedding(path).eval().to(device)
    _require_input(network.network, "input_ids", path, "texts, such as sentence-transformers/all-MiniLM-L6-v2")
    tokens = np.asarray(encoders.pretrained(columns, path, TOKENS).inputs)
    by_length = np.argsort((tokens >= 0).sum(axis=1), kind="stable")  # So that a batch holds little padding
    features = _in_batches(lambda rows: network(torch.tensor(tokens[rows]).long().to(device)), by_length, device)
    return features[np.argsort(by_length)]


def embed_pictures(images: np.ndarray, rows: np.ndarray, path: str, side: int, device: torch.device) -> np.ndarray:
    """[row, feature] for these rows of `images`, which are uint8 [row, height, width, channel]."""
    network = load("AutoModel", path, dtype=torch.float32).eval().to(device)
    _require_input(network, "pixel_values", path, "pictures, such as facebook/dinov2-small")
    settings, _ = extra("transformers").ImageProcessingMixin.get_image_processor_dict(path)
    mean, std = (torch.tensor(settings[name], device=device).view(-1, 1, 1) for name in ("image_mean", "image_std"))

    def embed(batch: np.ndarray) -> Tensor:
        pixels = torch.from_numpy(images[batch]).to(device).movedim(-1, 1) / 255
        pixels = interpolate(pixels, side, mode="bicubic", antialias=max(pixels.shape[2:]) > side)
        try:
            states = network((pixels - mean) / std).last_hidden_state  # Three means make a grey picture a coloured one.
        except ValueError as error:
            raise InputError(f"{path} refuses pictures of encoder_size={side}: {error}") from error
        is_convolutional = states.ndim == 4
        return states.mean((2, 3)) if is_convolutional else states[:, 0]  # A transformer's first token sums it up.

    return _in_batches(embed, rows, device)


def _require_input(network: torch.nn.Module, name: str, path: str, wanted: str) -> None:
    if network.main_input_name != name:
        raise InputError(f"encoder={path} does not read this kind of data. Choose a model of {wanted}.")


@torch.no_grad()
def _in_batches(embed: Callable[[np.ndarray], Tensor], rows: np.ndarray, device: torch.device) -> np.ndarray:
    in_bfloat16 = choose_precision("auto", device, images=True) == "bfloat16"
    parts = []
    for start in tqdm(range(0, len(rows), BATCH), "Encoding", unit="batch", leave=False, disable=None):
        with torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16):
            parts.append(embed(rows[start : start + BATCH]).float().cpu())
    return torch.cat(parts).numpy()
