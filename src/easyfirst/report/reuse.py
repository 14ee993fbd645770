"""A section of the report is made again only if something that it is made from has changed.

Each report leaves its sections in a hidden folder for the next. Any of them may be deleted.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from easyfirst.digests import digest, digest_path, visible_names
from easyfirst.report.charts import LineStyles
from easyfirst.report.crowds import Trial
from easyfirst.report.details import StoredDetails
from easyfirst.report.section import MOST_WORKERS, Section
from easyfirst.report.summary import Summary
from easyfirst.report.sweep import Grid
from easyfirst.workers import map_in_workers

FOLDER = ".easyfirst-cache"
PACKAGE = Path(__file__).parents[1]
ONLY_FOR_TRAINING = ("configs/", "curriculum/", "models/", "ranking/", "training/")
LIBRARIES = ("jinja2", "matplotlib", "numpy", "pandas", "pillow", "scipy")


def _code_key() -> str:
    """Of every file of easyfirst that could change a report, templates included."""
    names = [name for name in visible_names(PACKAGE) if "__pycache__" not in name]
    files = {name: digest_path(PACKAGE / name) for name in names if not name.startswith(ONLY_FOR_TRAINING)}
    return digest(files, [version(name) for name in LIBRARIES])


CODE = _code_key()  # Read as the code loads, so that a later edit is not taken for the code that is running


@dataclass(frozen=True)
class Wanted:
    """A section that the report needs. `key` is for all that it is made from; without one, it is never reused."""

    name: str
    key: str | None
    make: Callable[[], Section]


def get_sections(wanted: Sequence[Wanted], report_folder: Path) -> list[Section]:
    """Those that the last report left, where they still hold. The others are made, side by side."""
    sections, missing = {}, []
    for place, each in enumerate(wanted):
        if section := _read(each, report_folder):
            sections[place] = section
        else:
            missing.append(place)
    made = map_in_workers(lambda place: wanted[place].make(), missing, most=MOST_WORKERS)
    for place, section in zip(missing, made, strict=True):
        _keep(wanted[place], section, report_folder)
        sections[place] = section
    return [sections[place] for place in range(len(wanted))]


def study_key(summary: Summary, details: StoredDetails, styles: LineStyles) -> str:
    study = summary.study
    about_study = [study.name, study.differences, study.lost, asdict(study.facts), asdict(study.rules)]
    choices = [summary.baseline and summary.baseline.name, [method.name for method in summary.methods]]
    methods = {}
    for method in study.methods:
        listing = vars(method.listing) | {"time": None, "study": None}  # Every job writes its listings anew.
        runs = [run.entry.checksum for run in method.runs]
        look = [styles.colour(method.name), styles.dashes(method.name, is_control=False)]
        methods[method.name] = [method.differences, method.other_code, list(method.scores), listing, runs, look]
    return digest(CODE, about_study, choices, methods, details.key)


def sweep_key(grid: Grid, styles: LineStyles) -> str:
    looks = [(styles.colour(name), styles.dashes(name, is_control=False)) for name in grid.methods]
    return digest(CODE, json.dumps(grid.rows), looks)


def crowd_key(trials: Sequence[Trial]) -> str:
    return digest(CODE, [(trial.name, [entry.checksum for entry in trial.entries]) for trial in trials])


def _read(wanted: Wanted, report_folder: Path) -> Section | None:
    """None if it is missing or damaged, if it has another key, or if a file that it links to is not as it was."""
    try:
        checksum, _, text = (report_folder / FOLDER / digest(wanted.name)).read_text("ascii").partition("\n")
        if checksum != digest(wanted.key, text):
            return None
        section = Section(**json.loads(text))
        is_whole = all(digest_path(report_folder / link) == own for link, own in section.files.items())
    except (OSError, ValueError):
        return None
    return section if is_whole else None


def _keep(wanted: Wanted, section: Section, report_folder: Path) -> None:
    if wanted.key is None:
        return
    text = json.dumps(vars(section))
    with suppress(PermissionError):  # In a shared folder, the cache may be another user's.
        (report_folder / FOLDER).mkdir(exist_ok=True)
        (report_folder / FOLDER / digest(wanted.name)).write_text(f"{digest(wanted.key, text)}\n{text}", "ascii")
