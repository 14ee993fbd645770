"""The figures' PDF and SVG files. Drawing is slow, so one is drawn again only when it would come out differently."""

import json
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from easyfirst.digests import digest, digest_path
from easyfirst.report.charts import Chart
from easyfirst.report.folder import final_name

DRAWN = "figures/.drawn.json"
DRAWING_CODE = ("charts.py", "colours.py", "figures.py", "style.py")
FORMATS = ("pdf", "svg")


class FigureFiles:
    """`DRAWN` lists each figure in the report's folder: the key of what it shows, and its files' checksums."""

    def __init__(self, draft: Path) -> None:
        self._draft, self._folder = draft, draft.parent
        sources = [digest_path(Path(__file__).with_name(name)) for name in DRAWING_CODE]
        self._code = digest(sources, version("matplotlib"))
        try:
            self._drawn: dict[str, dict] = json.loads((self._folder / DRAWN).read_bytes())
        except (OSError, ValueError):
            self._drawn = {}

    def add(self, stem: str, chart: Chart) -> dict[str, str]:
        """Returns the path of each format's file, from the report's folder."""
        key = digest(self._code, _content(chart))
        earlier = self._drawn.get(stem)
        if not (earlier and earlier["key"] == key and self._is_intact(earlier["files"])):
            self._drawn[stem] = {"key": key, "files": self._draw(stem, chart)}
        return dict(zip(FORMATS, self._drawn[stem]["files"], strict=True))

    def finish(self) -> None:
        if self._drawn:
            (self._draft / DRAWN).parent.mkdir(exist_ok=True)
            (self._draft / DRAWN).write_text(json.dumps(self._drawn), "utf-8")

    def _is_intact(self, checksums: dict[str, str]) -> bool:
        files = {self._folder / name: checksum for name, checksum in checksums.items()}
        return all(file.is_file() and digest_path(file) == checksum for file, checksum in files.items())

    def _draw(self, stem: str, chart: Chart) -> dict[str, str]:
        from easyfirst.report.figures import draw  # Matplotlib's figures are slow to import.
        from easyfirst.report.style import save, styled

        with styled():
            save(draw(chart), self._draft / "figures" / stem)
        names = [f"figures/{stem}.{suffix}" for suffix in FORMATS]
        return {final_name(self._draft, name): digest_path(self._draft / name) for name in names}


def _content(value: Any) -> Any:
    """A chart as JSON values, with each array as its digest."""
    if is_dataclass(value):
        return [_content(getattr(value, each.name)) for each in fields(value)]
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    return digest(value) if isinstance(value, np.ndarray) else repr(value)
