"""The scoring job: cache a ranking's difficulties, and export them."""

from pathlib import Path

import numpy as np
from omegaconf import DictConfig

from easyfirst.cli import build
from easyfirst.cli.config import Config
from easyfirst.cli.paths import input_paths
from easyfirst.cli.unread import refuse, refuse_idle_settings
from easyfirst.data.exports import check_csv_name, write_csv
from easyfirst.messages import InputError, say
from easyfirst.outputs import check_file
from easyfirst.report.examples import ranked_rows
from easyfirst.statistics.looks import checked_seeds
from easyfirst.store import Entry
from easyfirst.study.names import CURRICULUM_SETTINGS
from easyfirst.study.plan import evidence_for
from easyfirst.study.scoring import Scoring
from easyfirst.study.study import Study

FOR_RUNS_ALONE = (*CURRICULUM_SETTINGS, "selection", "keep", "clean", "budget", "updates", "role", "rates")
NOT_FOR_SCORERS = ("loss", "class_weights", "logit_adjustment", "module", "schedule", "average", "callbacks")


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("score", cfg)
    if not cfg.ranking:
        raise InputError("ranking=none scores nothing. Choose a ranking, such as ranking=ecvst.")
    refuse(config.given, dict.fromkeys(FOR_RUNS_ALONE, "in score, which only ranks the rows. Give it to train"))
    out = Path(str(cfg.out)).expanduser() if cfg.out else None
    if out:
        check_csv_name(out)
        check_file(out, input_paths(cfg))
    seeds, of_study = checked_seeds(config.values("seeds")), config.of_study()
    method = build.method(config, of_study)
    ranking = next(choice.ranking for choice in method.choices if choice.ranking)
    ranking.require_fixed()
    refuse_idle_settings(config, [method])
    if unused := sorted(setting for setting in config.given if setting.partition(".")[0] in NOT_FOR_SCORERS):
        say(
            f"Scorers train by the plain loss, at a constant rate, so {unused[0]}= leaves the difficulties as they are."
        )

    study = build.study(of_study)
    entries = Scoring(evidence_for(study, method), ranking).difficulties(seeds)
    say(f"{study.rows.name} {ranking.name}: {len(study.data.train):,} difficulties, in {entries[0].folder}")
    _say_how_it_finds_noise(study, ranking.name, entries)
    if out:
        rows = ranked_rows(study.data, entries[0].array("difficulty"))
        if study.rows.clean_labels is not None:
            rows["clean_label"] = study.data.corpus.named(study.rows.clean_labels)
        if ranking.depends_on_seed and len(seeds) > 1:
            for seed, entry in zip(seeds, entries, strict=True):
                rows[f"difficulty_seed_{seed}"] = entry.array("difficulty")
        say(f"Wrote {write_csv(rows, out, input_paths(cfg))}")


def _say_how_it_finds_noise(study: Study, name: str, entries: list[Entry]) -> None:
    if study.rows.clean_labels is None:
        return
    from sklearn.metrics import roc_auc_score  # Slow to import, and seldom needed

    is_wrong = study.data.labels[study.data.train] != study.rows.clean_labels
    if is_wrong.any() and not is_wrong.all():
        area = np.mean([roc_auc_score(is_wrong, entry.array("difficulty")) for entry in entries])
        say(f"{name} finds the {is_wrong.sum():,} wrong labels with an AUROC of {area:.3f}.")
