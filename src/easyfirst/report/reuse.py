"""A study's section is made again only if something that it is made from has changed."""

from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from easyfirst.digests import digest, digest_path, visible_names
from easyfirst.report.cache import Cache
from easyfirst.report.colours import Looks
from easyfirst.report.details import Details, StoredDetails
from easyfirst.report.figure_files import FigureFiles
from easyfirst.report.section import Section, make_section
from easyfirst.report.summary import Summary
from easyfirst.study.results import MethodRuns

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("jinja2", "matplotlib", "numpy", "pandas", "pillow", "scipy")


def _code_key() -> str:
    """Of every file of easyfirst, templates included. To be wrong about which of them matter would hide an edit."""
    names = [name for name in visible_names(PACKAGE) if "__pycache__" not in name and not name.startswith("configs/")]
    return digest([(name, digest_path(PACKAGE / name)) for name in names], [version(name) for name in LIBRARIES])


CODE = _code_key()  # Read as the code loads, so that a later edit is not taken for the code that is running


class Sections:
    """Gives each study's section: from the cache if it can, and else newly made."""

    def __init__(self, cache: Cache, looks: Looks, figure_files: FigureFiles) -> None:
        self._cache, self._looks, self._figure_files = cache, looks, figure_files
        self._new: dict[str, tuple[str, Section]] = {}  # Each with its key, by the study's

    def section(self, summary: Summary, details: Details | StoredDetails) -> Section:
        if isinstance(details, Details):  # Results that are in no store have no checksums.
            return make_section(summary, details, self._looks, self._figure_files)
        key = self._key(summary, details)
        if kept := self._cache.get(summary.facts.key, key):
            return Section(**kept)
        section = make_section(summary, details.load(), self._looks, self._figure_files)
        self._new[summary.facts.key] = key, section
        return section

    def keep_new_ones(self) -> None:
        """Call it once the figures are drawn. A section is reused only while its figures' files are as they are now."""
        for name, (key, section) in self._new.items():
            self._cache.put(name, key, vars(section), self._figure_files.checksums(section.figures))

    def _key(self, summary: Summary, details: StoredDetails) -> str:
        study = summary.study
        about_study = [study.name, study.differences, study.lost, asdict(study.facts), asdict(study.plan)]
        choices = [summary.baseline and summary.baseline.name, [method.name for method in summary.methods]]
        methods = [self._about(method) for method in sorted(study.methods, key=lambda method: method.name)]
        return digest(CODE, about_study, choices, methods, details.key)

    def _about(self, method: MethodRuns) -> list:
        """A job that trains nothing still writes its listings anew, so their times are left out."""
        listing = vars(method.listing) | {"time": None, "study": None}
        runs = [run.entry.checksum for run in method.runs]
        look = [self._looks.colour(method.name), self._looks.dashes(method.name, is_control=False)]
        return [method.name, method.differences, method.other_code, list(method.scores), listing, runs, look]
