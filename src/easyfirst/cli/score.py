"""The scoring job: cache a ranking's difficulties, and export them."""

from pathlib import Path

import numpy as np
from omegaconf import DictConfig

from easyfirst.cli.paths import input_paths
from easyfirst.cli.rankings import Ranking
from easyfirst.cli.study import Study, data_name
from easyfirst.cli.targets import seeds_of
from easyfirst.data.exports import write_csv
from easyfirst.messages import InputError, say
from easyfirst.outputs import check_file
from easyfirst.report.examples import ranked_rows


def main(cfg: DictConfig) -> None:
    if not cfg.ranking:
        raise InputError("ranking=none scores nothing. Choose a ranking, such as ranking=ecvst.")
    out = cfg.out and Path(str(cfg.out)).expanduser()
    if out:
        check_file(out, input_paths(cfg))
    study, seeds = Study(cfg), seeds_of(cfg)
    ranking = Ranking(study, cfg.ranking)
    entries = ranking.difficulties(seeds)
    say(f"{data_name(cfg)} {ranking.name}: {len(study.data.train):,} difficulties, in {entries[0].folder}")
    data, clean = study.data, study.clean.labels[study.data.train]
    if (wrong := data.labels[data.train] != clean).any() and not wrong.all():
        from sklearn.metrics import roc_auc_score  # Slow to import, and seldom needed

        area = np.mean([roc_auc_score(wrong, entry.array("difficulty")) for entry in entries])
        say(f"{ranking.name} finds the {wrong.sum():,} wrong labels with an AUROC of {area:.3f}.")
    if out:
        rows = ranked_rows(data, entries[0].array("difficulty"))
        if study.noise:
            rows["clean_label"] = np.array(data.corpus.classes, object)[clean]
        if ranking.seeded and len(seeds) > 1:
            for seed, entry in zip(seeds, entries, strict=True):
                rows[f"difficulty_seed_{seed}"] = entry.array("difficulty")
        written = write_csv(rows, out, input_paths(cfg))
        say(f"Wrote {written}")
