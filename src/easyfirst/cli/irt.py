"""The IRT job: fit a table of answers, and write the items, the subjects and the plots."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from omegaconf import DictConfig

from easyfirst.crowd import irt, lalor
from easyfirst.crowd.responses import read_responses
from easyfirst.data.exports import refuse_to_overwrite, write_csv
from easyfirst.data.files import local_copy
from easyfirst.data.sources import files_by_split
from easyfirst.messages import say
from easyfirst.report.items import information_figure, item_curves, item_table, subject_table
from easyfirst.report.style import save, styled


def main(cfg: DictConfig) -> None:
    out, source = Path(str(cfg.out)).expanduser(), str(cfg.responses)
    refuse_to_overwrite(out / "items.csv", "item,discrimination,difficulty,.*,suspect(,scale)?")
    refuse_to_overwrite(out / "subjects.csv", "subject,ability,.*,share_correct(,scale)?")
    with TemporaryDirectory() as scratch:
        local = local_copy(lalor.URL if source == "lalor" else source, Path(scratch), setting="responses")
        if local.is_dir() and any(local.glob("irt_file_*.csv")):
            scales = lalor.read_release(local).scales
        else:
            scales = {"": read_responses(files_by_split(local)["train"][0] if local.is_dir() else local)}
    items, subjects = [], []
    for name, answers in scales.items():
        fit, scale = irt.fit(answers, cfg.parameters, cfg.prior), {"scale": name} if name else {}
        items.append(item_table(fit, answers).assign(**scale))
        subjects.append(subject_table(fit, answers).assign(**scale))
        with styled():
            save(item_curves(fit, list(answers.columns)), out / f"curves-{name}".rstrip("-"))
            save(information_figure(fit), out / f"information-{name}".rstrip("-"))
        say(
            f"{name} {len(answers):,} subjects, {answers.shape[1]:,} items: log-likelihood {fit.log_likelihood:,.3f}; "
            f"discrimination {fit.discrimination.min():.3f} to {fit.discrimination.max():.3f}; "
            f"difficulty {fit.difficulty.min():.3f} to {fit.difficulty.max():.3f}".lstrip()
        )
        if fit.has_prior.any():
            say(f"{fit.has_prior.sum():,} items were fitted with a prior: see `prior` in items.csv.")
        if suspects := items[-1]["suspect"].sum():
            say(f"{suspects:,} items look mis-keyed or duplicated: see `suspect` in items.csv.")
        if not fit.converged:
            say(
                "The fit did not settle: these answers leave some item undetermined. Add subjects, or use parameters=1."
            )
    write_csv(pd.concat(items), out / "items.csv")
    write_csv(pd.concat(subjects), out / "subjects.csv")
    say(f"Wrote items.csv, subjects.csv and the plots to {out}")
