"""The figures' PDF and SVG files. Drawing is slow, so one is drawn again only when it would come out differently."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from easyfirst.data.exports import write_csv
from easyfirst.digests import digest, digest_path
from easyfirst.report.cache import Cache
from easyfirst.report.charts import Chart
from easyfirst.report.folder import final_name
from easyfirst.workers import map_in_workers

DRAWING_FILES = ("charts.py", "colours.py", "figures.py", "style.py")
DRAWING_CODE = [digest_path(Path(__file__).with_name(name)) for name in DRAWING_FILES]
FORMATS = ("pdf", "svg")
FIGURES_A_WORKER = 2  # At least
MOST_WORKERS = 8  # A report is often made on a login node, whose cores are shared.


@dataclass(frozen=True)
class Drawing:
    """A figure that is still to be drawn. `links` gives each format's final path, from the report's folder."""

    stem: str
    chart: Chart
    key: str
    links: dict[str, str]


class FigureFiles:
    """`add` says where a figure will be, and `draw` then draws all that the report's folder lacks."""

    def __init__(self, draft: Path) -> None:
        self._draft, self._cache = draft, Cache(draft.parent)
        self._code = digest(DRAWING_CODE, version("matplotlib"))
        self._waiting: list[Drawing] = []
        self._drawn: dict[str, str] = {}  # The checksum of each new file

    def add(self, stem: str, chart: Chart) -> dict[str, str]:
        """Returns the path of each format's file, from the report's folder."""
        key = digest(self._code, _content(chart))
        if links := self._cache.get(stem, key):
            return links
        links = {suffix: final_name(self._draft, f"figures/{stem}.{suffix}") for suffix in FORMATS}
        self._waiting.append(Drawing(stem, chart, key, links))
        return links

    def add_table(self, stem: str, table: pd.DataFrame) -> str:
        """Writes it at once, and returns its path from the report's folder."""
        name = f"rows/{stem}.csv"
        link = final_name(self._draft, name)
        self._drawn[link] = digest_path(write_csv(table, self._draft / name))
        return link

    def draw(self) -> None:
        if self._waiting:
            _draw_all(self._waiting, self._draft / "figures")
        for drawing in self._waiting:
            drafts = {link: self._draft / f"figures/{drawing.stem}.{suffix}" for suffix, link in drawing.links.items()}
            checksums = {link: digest_path(file) for link, file in drafts.items()}
            self._cache.put(drawing.stem, drawing.key, drawing.links, checksums)
            self._drawn |= checksums

    def checksums(self, links: Iterable[str]) -> dict[str, str]:
        """Of these files, as they will be once the draft is in place."""
        return {link: self._drawn.get(link) or digest_path(self._draft.parent / link) for link in links}


def _draw_all(drawings: list[Drawing], folder: Path) -> None:
    """On every core, where there are enough figures to pay for starting the workers."""
    from easyfirst.report.figures import draw
    from easyfirst.report.style import save, styled

    def draw_one(drawing: Drawing) -> None:
        with styled():
            save(draw(drawing.chart), folder / drawing.stem)

    map_in_workers(draw_one, drawings, most=min(len(drawings) // FIGURES_A_WORKER, MOST_WORKERS))


def _content(value: Any) -> Any:
    """A chart as JSON values, with each array as its digest."""
    if is_dataclass(value):
        return [_content(getattr(value, each.name)) for each in fields(value)]
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    return digest(value) if isinstance(value, np.ndarray) else repr(value)
