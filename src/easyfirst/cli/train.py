"""The training job: one method, several seeds."""

from collections.abc import Sequence

from omegaconf import DictConfig

from easyfirst.cli import build
from easyfirst.cli.config import Config
from easyfirst.cli.overrides import setting_of, swept_settings
from easyfirst.cli.tracking import tracked
from easyfirst.cli.unread import refuse_idle_settings
from easyfirst.messages import InputError, say
from easyfirst.results.record import RunRecord
from easyfirst.statistics.looks import checked_seeds
from easyfirst.study.method import Method
from easyfirst.study.names import CURRICULUM_SETTINGS
from easyfirst.study.plan import plan
from easyfirst.study.runs import describe_runs, train_methods
from easyfirst.study.study import Study

IN_THE_NAME = ("data", "method", "experiment", "ranking", *CURRICULUM_SETTINGS, "schedule", "seeds")


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("train", cfg)
    study, _, records = train(config)
    for note in study.describe().notes:
        if note not in study.data.corpus.notes:  # Those were shown when the data was read.
            say(note)
    refuse_divergence(records)


def train(config: Config, study: Study | None = None) -> tuple[Study, Method, list[RunRecord]]:
    """The config's study and its method, and a record for each of its seeds."""
    seeds, of_study = checked_seeds(config.values("seeds")), config.of_study()
    method = build.method(config, of_study)
    refuse_idle_settings(config, [method])
    study = study or build.study(of_study)
    method = plan(study, method)
    records = train_and_log(config, study, method, seeds)
    say(describe_runs(f"{study.rows.name} {method.name}{_swept_values(config)}", records))
    return study, method, records


def train_and_log(config: Config, study: Study, method: Method, seeds: Sequence[int]) -> list[RunRecord]:
    with tracked(config, method.name, seeds) as tracker:
        (records,) = train_methods(study, [method], seeds, tracker.follow)
        tracker.conclude(study, records)
    return records


def refuse_divergence(records: list[RunRecord]) -> None:
    """So that a script sees it in the exit status."""
    failed = [record for record in records if record.diverged]
    if failed:
        names = ", ".join(dict.fromkeys(record.listing.name for record in failed))
        seeds = sorted({record.seed for record in failed})
        raise InputError(f"Seeds {seeds} of {names} diverged, and count in no mean. Try a lower optimizer.lr.")


def _swept_values(config: Config) -> str:
    """What tells this job from the others of its sweep, beyond the names of its data and its method."""
    swept = set(swept_settings()) - set(IN_THE_NAME)
    values = [override.lstrip("+") for override in config.overrides if setting_of(override) in swept]
    return f" ({', '.join(values)})" if values else ""
