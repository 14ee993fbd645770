"""What a training job sends to its logger: a local CSV by default, or Weights & Biases."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pytorch_lightning.loggers import Logger, WandbLogger

from easyfirst.cli.build import data_name
from easyfirst.cli.config import Config
from easyfirst.component import Component
from easyfirst.data.exports import slug
from easyfirst.digests import digest
from easyfirst.outputs import can_write
from easyfirst.report.examples import ranked_rows, thumbnail
from easyfirst.results.record import RunRecord
from easyfirst.study.study import Study
from easyfirst.training.housekeeping import quiet_lightning
from easyfirst.training.recorder import History

SHARED = ("epoch", "updates", "rows")  # The same for every seed
HARDEST = 50


class Tracker:
    """Logs each epoch once every seed has finished it, whether that seed trains now or comes from the store."""

    def __init__(self, logger: Logger | None, seeds: Sequence[int]) -> None:
        self.logger, self._logged = logger, 0
        self._histories: dict[int, History] = {seed: {"epoch": []} for seed in seeds}

    def follow(self, seed: int, history: History) -> None:
        self._histories[seed] = history
        self._log_until(min(len(history["epoch"]) for history in self._histories.values()))

    def conclude(self, study: Study, records: Sequence[RunRecord]) -> None:
        self._histories = {record.seed: record.history for record in records}
        self._log_until(max(len(record.history["epoch"]) for record in records))  # Some seeds may have stopped early.
        sound = [record for record in records if not record.diverged]
        if isinstance(self.logger, WandbLogger) and sound:
            _summarise_in_wandb(self.logger, study, sound)

    def _log_until(self, epochs: int) -> None:
        while self.logger and self._logged < epochs:
            metrics = self._metrics(self._logged)
            self.logger.log_metrics(metrics, step=int(metrics["updates"]))
            self.logger.save()
            self._logged += 1

    def _metrics(self, epoch: int) -> dict[str, float]:
        reached = {seed: history for seed, history in self._histories.items() if epoch < len(history["epoch"])}
        first = next(iter(reached.values()))
        metrics = {name: first[name][epoch] for name in SHARED}
        for name in sorted({name for history in reached.values() for name in history} - set(SHARED)):
            values = {seed: history[name][epoch] for seed, history in reached.items() if name in history}
            sound = [value for seed, value in values.items() if np.isfinite(reached[seed]["test_loss"][epoch])]
            metrics[f"{name}/mean"] = float(np.mean(sound or np.nan))
            metrics |= {f"{name}/seed_{seed}": value for seed, value in values.items()}
        return metrics


@contextmanager
def tracked(config: Config, method: str, seeds: Sequence[int]) -> Iterator[Tracker]:
    """One logger run for one method, finished on failure too."""
    settings = config.values("logger")
    if "save_dir" in settings:
        settings["save_dir"] = str(Path(str(settings["save_dir"])).expanduser())
    if not settings or not can_write(Path(settings.get("save_dir", "."))):
        yield Tracker(None, seeds)
        return
    make_logger, data = Component.from_settings(settings, "logger"), data_name(config)
    if make_logger.target is WandbLogger:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        values, tags = config.as_dict() | {"data_name": data, "method_name": method}, [data[:64], method[:64]]
        logger = make_logger(name=f"{data} {method}", group=tags[0], job_type=tags[1], tags=tags, config=values)
        run, status = logger.experiment, 1
        try:
            yield Tracker(logger, seeds)
            status = 0
        finally:
            run.finish(exit_code=status)  # Lightning leaves it open, and the next job would log into it.
        return
    place = {"name": lambda: slug(data), "version": lambda: f"{slug(method)}-{digest(config.as_dict())[:8]}"}
    with quiet_lightning():
        logger = make_logger.bound(place)()
        try:
            yield Tracker(logger, seeds)
        finally:
            logger.finalize("finished")


def _summarise_in_wandb(logger: WandbLogger, study: Study, records: Sequence[RunRecord]) -> None:
    import wandb

    run, metric = logger.experiment, study.task.metric
    summary = {metric.name: np.mean([record.scores.mean() for record in records])}
    run.summary.update(summary | {f"max_test_{metric.name}": np.mean([record.best_on_test for record in records])})
    entry = study.store.get("difficulties", records[0].difficulty) if records[0].difficulty else None
    if entry and np.ptp(difficulty := entry.array("difficulty")):
        hardest, images = ranked_rows(study.data, difficulty).nlargest(HARDEST, "difficulty"), study.data.corpus.images
        if images is not None:
            hardest = hardest.assign(image=[wandb.Image(thumbnail(images[row])) for row in hardest.index])
        run.log({"difficulty": wandb.Histogram(difficulty.tolist()), "hardest": wandb.Table(dataframe=hardest)})
