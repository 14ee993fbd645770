"""The scoring job: cache a ranking's difficulties, and export them."""

from pathlib import Path

from omegaconf import DictConfig

from easyfirst.data.exports import refuse_to_overwrite, write_csv
from easyfirst.jobs.rankings import Ranking
from easyfirst.jobs.study import Study, data_name
from easyfirst.jobs.targets import seeds_of
from easyfirst.messages import InputError, say
from easyfirst.report.examples import ranked_rows


def main(cfg: DictConfig) -> None:
    if not cfg.ranking:
        raise InputError("ranking=none scores nothing. Choose a ranking, such as ranking=ecvst.")
    out = cfg.out and Path(str(cfg.out)).expanduser()
    if out:
        refuse_to_overwrite(out, r"index,label,difficulty(,(text|second|file|difficulty_seed_\d+))*")
    study, seeds = Study(cfg), seeds_of(cfg)
    ranking = Ranking(study, cfg.ranking)
    entries = ranking.difficulties(seeds)
    say(f"{data_name(cfg)} {ranking.name}: {len(study.data.train):,} difficulties, in {entries[0].folder}")
    if out:
        rows = ranked_rows(study.data, entries[0].array("difficulty"))
        if ranking.seeded and len(seeds) > 1:
            for seed, entry in zip(seeds, entries, strict=True):
                rows[f"difficulty_seed_{seed}"] = entry.array("difficulty")
        write_csv(rows, out)
        say(f"Wrote {out}")
