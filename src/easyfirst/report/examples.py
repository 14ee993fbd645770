"""Training rows beside their difficulties: for export, and for the page."""

import base64
import io

import numpy as np
import pandas as pd
from PIL import Image

from easyfirst.data.dataset import Data

MAX_CLASSES, THUMBNAIL, MAX_CHARACTERS = 100, 96, 280


def ranked_rows(data: Data, difficulty: np.ndarray) -> pd.DataFrame:
    """`index`, `label`, `difficulty`, and the text or file name, indexed by the row's place in the corpus."""
    table = data.corpus.table
    shown = [
        name
        for name in ("text", "second", "file")
        if name in table.column_names and table[name].null_count < len(table)
    ]
    rows = table.select(["index", *shown]).take(data.train).to_pandas().set_axis(data.train)
    rows.insert(1, "label", np.array(data.corpus.classes, object)[data.labels[data.train]])
    rows.insert(2, "difficulty", difficulty)
    return rows


def extremes(data: Data, difficulty: np.ndarray) -> list[dict]:
    """For each class, its easiest and its hardest rows, as the page shows them."""
    rows, images = ranked_rows(data, difficulty).sort_values("difficulty", kind="stable"), data.corpus.images
    rows["rank"] = np.arange(len(rows)) + 1
    classes = []
    for _, members in list(rows.groupby(data.labels[rows.index]))[:MAX_CLASSES]:
        count = min(3 if images is None else 6, max(1, len(members) // 2))
        ends = {"easiest": members[:count], "hardest": members[::-1][:count]}
        shown = {end: [_example(row, images) for _, row in chosen.iterrows()] for end, chosen in ends.items()}
        classes.append({"label": members["label"].iloc[0], **shown})
    return classes


def thumbnail(pixels: np.ndarray) -> Image.Image:
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.thumbnail((THUMBNAIL, THUMBNAIL))
    return picture


def data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _example(row: pd.Series, images: np.ndarray | None) -> dict[str, str]:
    file = row.get("file")
    note = f"{file if isinstance(file, str) else 'row ' + str(row['index'])}, rank {row['rank']:,}"
    if images is None:
        text = " | ".join(row[name] for name in ("text", "second") if name in row)
        return {"note": note, "text": text[:MAX_CHARACTERS] + "…" * (len(text) > MAX_CHARACTERS)}
    png = io.BytesIO()
    thumbnail(images[row.name]).save(png, "png")
    return {"note": note, "image": data_uri("png", png.getvalue())}
