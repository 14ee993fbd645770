"""What a training job sends to its logger: a local CSV by default, or Weights & Biases."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from omegaconf import DictConfig, OmegaConf
from pytorch_lightning.loggers import Logger, WandbLogger

from easyfirst.cli.methods import method_name
from easyfirst.cli.study import Study, data_name
from easyfirst.cli.targets import bind, locate
from easyfirst.digests import digest
from easyfirst.report.examples import ranked_rows, thumbnail
from easyfirst.report.results import MethodRuns, slug
from easyfirst.store import Entry
from easyfirst.training.evaluation import History

SHARED = ("epoch", "updates", "rows")  # The same for every seed
HARDEST = 50


class Tracker:
    """Logs each epoch once every seed has finished it, whether that seed trains now or comes from the store."""

    def __init__(self, logger: Logger | None) -> None:
        self.logger, self._logged = logger, 0
        self._histories: dict[int, History] = {}

    def expect(self, seeds: Sequence[int], stored: Sequence[Entry]) -> None:
        self._histories = {seed: {} for seed in seeds}
        self.follow({run.meta["seed"]: run.meta["history"] for run in stored})

    def follow(self, histories: Mapping[int, History]) -> None:
        self._histories |= histories
        reached = min(len(history.get("epoch", ())) for history in self._histories.values())
        while self.logger and self._logged < reached:
            metrics = self._metrics(self._logged)
            self.logger.log_metrics(metrics, step=int(metrics["updates"]))
            self.logger.save()
            self._logged += 1

    def conclude(self, results: MethodRuns, study: Study) -> None:
        if not isinstance(self.logger, WandbLogger):
            return
        import wandb

        run = self.logger.experiment
        run.summary.update({"accuracy": results.accuracies.mean(), "max_test_accuracy": results.max_test_accuracy})
        if entry := results.difficulty(study.store):
            difficulty, images = entry.array("difficulty"), study.data.corpus.images
            hardest = ranked_rows(study.data, difficulty).nlargest(HARDEST, "difficulty")
            if images is not None:
                hardest = hardest.assign(image=[wandb.Image(thumbnail(images[row])) for row in hardest.index])
            run.log({"difficulty": wandb.Histogram(difficulty.tolist()), "hardest": wandb.Table(dataframe=hardest)})

    def _metrics(self, epoch: int) -> dict[str, float]:
        first = next(iter(self._histories.values()))
        metrics = {name: first[name][epoch] for name in SHARED}
        for name in first.keys() - SHARED:
            values = {seed: history[name][epoch] for seed, history in self._histories.items()}
            sound = [
                values[seed] for seed, history in self._histories.items() if np.isfinite(history["train_loss"][epoch])
            ]
            metrics[f"{name}/mean"] = float(np.mean(sound or np.nan))
            metrics |= {f"{name}/seed_{seed}": value for seed, value in values.items()}
        return metrics


@contextmanager
def tracked(cfg: DictConfig) -> Iterator[Tracker]:
    """One logger run for one job, finished on failure too."""
    data, method = data_name(cfg), method_name(cfg)
    config: Any = OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    if not cfg.logger:
        yield Tracker(None)
    elif issubclass(locate(cfg.logger._target_), WandbLogger):
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        config |= {"data_name": data, "method_name": method}
        tags = [data[:64], method[:64]]
        logger = bind(cfg.logger)(name=f"{data} {method}", group=tags[0], job_type=tags[1], tags=tags, config=config)
        run, status = logger.experiment, 1
        try:
            yield Tracker(logger)
            status = 0
        finally:
            run.finish(exit_code=status)  # Lightning leaves it open, and the next job would log into it.
    else:
        logger = bind(cfg.logger, name=lambda: slug(data), version=lambda: f"{slug(method)}-{digest(config)[:8]}")()
        try:
            yield Tracker(logger)
        finally:
            logger.finalize("finished")
