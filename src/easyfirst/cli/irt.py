"""The IRT job: fit a table of answers, and write the items, the subjects and the plots."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from omegaconf import DictConfig

from easyfirst.cli.paths import input_paths
from easyfirst.crowd import irt
from easyfirst.crowd.responses import read_responses
from easyfirst.crowd.sets import LALOR_URL, read_lalor
from easyfirst.data.exports import write_csv
from easyfirst.data.readers.files import local_copy
from easyfirst.messages import say
from easyfirst.outputs import check_file, write_folder
from easyfirst.report.figures import save, styled
from easyfirst.report.items import information_figure, item_curves, item_table, subject_table


def main(cfg: DictConfig) -> None:
    out, inputs = Path(str(cfg.out)).expanduser(), input_paths(cfg)
    for table in ("items.csv", "subjects.csv"):
        check_file(out / table, inputs)
    scales = _read_scales(str(cfg.responses))
    fits = {}
    for name, answers in scales.items():
        fits[name] = irt.fit(answers, cfg.parameters, cfg.prior)
        _describe(name, answers, fits[name])
    write_folder(out, partial(_write, scales, fits), inputs)
    say(f"Wrote items.csv, subjects.csv and the plots to {out}")


def _read_scales(source: str) -> dict[str, pd.DataFrame]:
    """Each scale's answers, by its name. A user's own table is one scale, without a name."""
    with TemporaryDirectory() as scratch:
        local = local_copy(LALOR_URL if source == "lalor" else source, Path(scratch), setting="responses")
        if local.is_dir() and any(local.glob("irt_file_*.csv")):
            scales, _ = read_lalor(local)
            return scales
        return {"": read_responses(local)}


def _describe(name: str, answers: pd.DataFrame, fit: irt.Fit) -> None:
    say(
        f"{name} {len(answers):,} subjects, {answers.shape[1]:,} items: log-likelihood {fit.log_likelihood:,.3f}; "
        f"discrimination {fit.discrimination.min():.3f} to {fit.discrimination.max():.3f}; "
        f"difficulty {fit.difficulty.min():.3f} to {fit.difficulty.max():.3f}".lstrip()
    )
    if fit.has_prior.any():
        say(f"{fit.has_prior.sum():,} items were fitted with a prior: see `prior` in items.csv.")
    if suspects := item_table(fit, answers)["suspect"].sum():
        say(f"{suspects:,} items look mis-keyed or duplicated: see `suspect` in items.csv.")
    if not fit.converged:
        say("The fit did not settle: these answers leave some item undetermined. Add subjects, or use parameters=1.")


def _write(scales: dict[str, pd.DataFrame], fits: dict[str, irt.Fit], folder: Path) -> None:
    items, subjects = [], []
    for name, answers in scales.items():
        fit = fits[name]
        scale_column = {"scale": name} if name else {}
        suffix = f"-{name}" if name else ""
        items.append(item_table(fit, answers).assign(**scale_column))
        subjects.append(subject_table(fit, answers).assign(**scale_column))
        with styled():
            save(item_curves(fit, list(answers.columns)), folder / f"curves{suffix}")
            save(information_figure(fit), folder / f"information{suffix}")
    write_csv(pd.concat(items), folder / "items.csv")
    write_csv(pd.concat(subjects), folder / "subjects.csv")
