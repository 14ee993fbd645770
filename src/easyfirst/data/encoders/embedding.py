"""A pretrained model's features of texts or of pictures, by its own preprocessing and pooling."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from easyfirst.data.pixels import ImageFormat, Picture, as_image, read_each
from easyfirst.messages import InputError, say
from easyfirst.models.pretrained import extra, load
from easyfirst.training.hardware import choose_precision

BATCH = 32
TOKENISED_TOGETHER = 4096
TOKENS = 256  # A longer text is cut.
USUAL_SIDE = 256  # Pixels, for an image processor that names no size
INSTALL = 'In the clone, run: pip install ".[transformers]"'
E5 = re.compile(r"\be5-(small|base|large)(?!-instruct)", re.IGNORECASE)


def embed_texts(columns: list[pa.ChunkedArray], path: str, device: torch.device, tokens: int = TOKENS) -> np.ndarray:
    """[row, feature] for one column of texts. A pair with the features u and v gets [u, v, |u - v|, u * v]."""
    places, distinct = pd.factorize(np.concatenate([column.fill_null("").to_numpy() for column in columns]))
    features = _embed_each(distinct.tolist(), path, device, tokens)[places]
    if len(columns) == 1:
        return features
    first, second = np.split(features, 2)
    return np.hstack([first, second, np.abs(first - second), first * second])


def _embed_each(texts: list[str], path: str, device: torch.device, tokens: int) -> np.ndarray:
    with _loading(path):
        _require_input(path, "input_ids", "texts, such as sentence-transformers/all-MiniLM-L6-v2")
        model = _text_model(path, device)
    model.max_seq_length = min(model.max_seq_length, tokens, _positions(model[0]) or tokens)
    tokenizer = model.tokenizer
    if len(tokenizer) - len(tokenizer.all_special_tokens) < 2:  # transformers makes up such a one if it finds no files.
        raise InputError(f"{path} has no tokenizer that knows any words. Save the model's tokenizer in that folder.")
    tokenizer.truncation_side = "right"
    if tokenizer.pad_token is None:  # GPT-2 and its kin. Any token will do, since the padding is masked.
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
    if prompt := _prompt(model, path):
        say(f"{path} expects {prompt!r} before each text, so that is added.")
    if not tokenizer("")["input_ids"]:  # It adds no tokens of its own, and a model cannot read nothing.
        texts = [text if text.strip() else tokenizer.pad_token for text in texts]
    sees_padding = "attention_mask" not in tokenizer.model_input_names  # As SigLIP does
    # Padding on the left would move a text's positions, by as much as the others in its batch are longer.
    options = {"text": {"padding": "max_length"} if sees_padding else {"padding_side": "right"}}
    encode = partial(model.encode, prompt=prompt, processing_kwargs=options, show_progress_bar=False)
    batch_size = BATCH
    if _depends_on_batch(encode):
        say(f"{path} reads the padding of a batch, so the texts are encoded one at a time.")
        batch_size = 1
    order = _longest_first(texts, tokenizer, model.max_seq_length)
    parts = []
    with _autocast(device), _progress(None, len(texts), "text") as bar:
        for start in range(0, len(texts), batch_size):
            parts.append(encode([texts[row] for row in order[start : start + batch_size]], batch_size=batch_size))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)[np.argsort(order)]


def _longest_first(texts: list[str], tokenizer: Any, tokens: int) -> np.ndarray:
    """By their tokens. sentence-transformers goes by their letters, which leaves much more padding in a batch."""
    lengths = []
    for start in range(0, len(texts), TOKENISED_TOGETHER):
        ids = tokenizer(texts[start : start + TOKENISED_TOGETHER], truncation=True, max_length=tokens)["input_ids"]
        lengths += [len(each) for each in ids]
    return np.argsort(-np.array(lengths), kind="stable")


def _progress(items: Iterable[Any] | None, count: int, unit: str) -> tqdm:
    return tqdm(items, "Encoding", count, unit=unit, leave=False, disable=None)


def _depends_on_batch(encode: Callable[[list[str]], np.ndarray]) -> bool:
    """Whether a short text's features change beside a longer one, as ConvBERT's do. No setting tells."""
    alone, padded = encode(["a"])[0], encode(["a", "a " * 16])[0]
    return bool(np.linalg.norm(padded - alone) > 1e-3 * np.linalg.norm(alone))


def _text_model(path: str, device: torch.device) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError(f"An encoder of texts needs sentence-transformers ({error}). {INSTALL}") from error
    return SentenceTransformer(path, device=str(device), model_kwargs={"dtype": torch.float32})


def _positions(network: Any) -> int | None:
    """How many tokens the network has positions for, if it has a limit."""
    for name, table in network.named_modules():
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            return len(table.weight) - table.padding_idx - 1  # RoBERTa's positions start after that of its padding.
    positions = getattr(network.config.get_text_config(), "max_position_embeddings", -1)
    return positions if positions > 0 else None  # XLNet has -1.


def _prompt(model: Any, path: str) -> str:
    """What the model expects before a text that is to be classified."""
    prompts = {name.lower(): prompt for name, prompt in model.prompts.items()}
    if own := prompts.get("classification") or model.prompts.get(model.default_prompt_name):
        return own
    if prompts.get("query") and (prompts.get("document") or prompts.get("passage")):  # It has seen no bare text.
        return prompts["query"]
    return "query: " if E5.search(path) else ""  # Only E5's model card says so, and none of its files.


@dataclass(frozen=True)
class PictureReading:
    """What becomes of a picture before the model's own preprocessing.

    Attributes:
        image_format: That of its data set, which says how depth, transparency and colour are read.
        keeps_detail: False shrinks it to that format's size too, as the training pictures were.
        side: Scales the whole picture to this many pixels, in place of the model's own resizing and cropping.
    """

    image_format: ImageFormat
    keeps_detail: bool
    side: int | None = None


@torch.no_grad()
def embed_pictures(
    pictures: Iterable[Picture], count: int, reading: PictureReading, path: str, device: torch.device
) -> np.ndarray:
    """[row, feature] for `count` pictures. Each is shrunk as soon as it is read, so any number fit in memory."""
    with _loading(path):
        network, processor = _picture_model(path)
    if reading.side and not hasattr(processor, "do_resize"):  # timm's processor has no options.
        raise InputError("This encoder scales the pictures itself. Leave encoder_size out.")
    network.eval().to(device)
    prepared = read_each(pictures, partial(_prepared, reading=reading, processor=processor), threads=True)
    parts = []
    for batch in _batches(_progress(prepared, count, "picture")):
        inputs = {name: torch.cat([each[name] for each in batch]).to(device) for name in batch[0]}
        try:
            with _autocast(device):
                parts.append(
                    _pooled(network, inputs).flatten(1).float().cpu().clone()
                )  # A view would keep every patch.
        except (ValueError, RuntimeError) as error:
            if reading.side is None or isinstance(error, torch.OutOfMemoryError):
                raise
            raise InputError(
                f"{path} refuses pictures of encoder_size={reading.side}, so leave that out: {error}"
            ) from error
    return torch.cat(parts).numpy()


def _batches(prepared: Iterable[Any]) -> Iterator[list[Any]]:
    """A processor that does not crop leaves the pictures in different shapes, which cannot share a batch."""
    for _, alike in groupby(prepared, lambda inputs: inputs["pixel_values"].shape):
        while batch := list(islice(alike, BATCH)):
            yield batch


def _picture_model(path: str) -> tuple[Any, Any]:
    _require_input(path, "pixel_values", "pictures, such as facebook/dinov2-small")
    network, loaded = load("AutoModel", path, dtype=torch.float32, output_loading_info=True)
    if any(name.startswith("pooler.") for name in loaded["missing_keys"]):  # As in ViT's classifiers
        network.pooler = None  # It would have random weights.
    if hasattr(network.config, "mask_ratio"):  # A masked autoencoder would hide random patches.
        network.config.mask_ratio = 0
    return network, load("AutoImageProcessor", path)


def _prepared(image: Image.Image, reading: PictureReading, processor: Any) -> Any:
    """The model's inputs, as a batch of one picture."""
    if reading.keeps_detail:
        image = reading.image_format.upright(image, reading.side or _own_side(processor)).convert("RGB")
    else:
        image = as_image(reading.image_format.decode(image)).convert("RGB")
    if reading.side is None:
        return processor([image], return_tensors="pt")
    scaled = image.resize((reading.side, reading.side), Image.Resampling.BICUBIC)
    return processor([scaled], do_resize=False, do_center_crop=False, return_tensors="pt")


def _own_side(processor: Any) -> int:
    """The most pixels that the processor keeps along a side."""
    sides = dict(getattr(processor, "size", None) or {}).values()
    return max(filter(None, sides), default=USUAL_SIDE)


def _pooled(network: Any, inputs: Any) -> Tensor:
    """What the model itself takes to sum up each picture."""
    outputs = getattr(network, "get_image_features", network)(**inputs)  # CLIP and SigLIP read texts too.
    if getattr(outputs, "pooler_output", None) is not None:
        return outputs.pooler_output
    states = outputs.last_hidden_state
    if states.ndim == 4:  # [row, feature, height, width]
        return states.mean((2, 3))
    has_class_token = any(name.endswith("cls_token") for name, _ in network.named_parameters())
    return states[:, 0] if has_class_token else states.mean(1)


@contextmanager
def _loading(path: str) -> Iterator[None]:
    """Some models need one more library, such as timm or sentencepiece. The error names it."""
    try:
        yield
    except InputError:
        raise
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"Cannot load {path}: {' '.join(str(error).split())}") from error


def _require_input(path: str, name: str, wanted: str) -> None:
    model_class = extra("transformers").MODEL_MAPPING.get(type(load("AutoConfig", path)), None)
    if model_class and model_class.main_input_name != name and not hasattr(model_class, "get_image_features"):
        raise InputError(f"encoder={path} does not read this kind of data. Choose a model of {wanted}.")


def _autocast(device: torch.device) -> torch.autocast:
    in_bfloat16 = choose_precision("auto", device, images=True) == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16)
