"""The figures' PDF and SVG files. Drawing is slow, so one is drawn again only when it would come out differently."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from easyfirst.digests import digest, digest_path
from easyfirst.report.cache import Cache
from easyfirst.report.charts import Chart
from easyfirst.report.folder import final_name

DRAWING_FILES = ("charts.py", "colours.py", "figures.py", "style.py")
DRAWING_CODE = [digest_path(Path(__file__).with_name(name)) for name in DRAWING_FILES]
FORMATS = ("pdf", "svg")


@dataclass(frozen=True)
class Order:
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
        self._orders: list[Order] = []
        self._drawn: dict[str, str] = {}  # The checksum of each new file

    def add(self, stem: str, chart: Chart) -> dict[str, str]:
        """Returns the path of each format's file, from the report's folder."""
        key = digest(self._code, _content(chart))
        if links := self._cache.get(stem, key):
            return links
        links = {suffix: final_name(self._draft, f"figures/{stem}.{suffix}") for suffix in FORMATS}
        self._orders.append(Order(stem, chart, key, links))
        return links

    def draw(self) -> None:
        for order in self._orders:
            checksums = _draw(order, self._draft)
            self._cache.put(order.stem, order.key, order.links, checksums)
            self._drawn |= checksums

    def checksums(self, links: Iterable[str]) -> dict[str, str]:
        """Of these files, as they will be once the draft is in place."""
        return {link: self._drawn.get(link) or digest_path(self._draft.parent / link) for link in links}


def _draw(order: Order, draft: Path) -> dict[str, str]:
    """Returns each file's checksum, by its link."""
    from easyfirst.report.figures import draw  # Matplotlib's figures are slow to import.
    from easyfirst.report.style import save, styled

    stem = draft / "figures" / order.stem
    with styled():
        save(draw(order.chart), stem)
    return {link: digest_path(Path(f"{stem}.{suffix}")) for suffix, link in order.links.items()}


def _content(value: Any) -> Any:
    """A chart as JSON values, with each array as its digest."""
    if is_dataclass(value):
        return [_content(getattr(value, each.name)) for each in fields(value)]
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    return digest(value) if isinstance(value, np.ndarray) else repr(value)
