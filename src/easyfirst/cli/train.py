"""The training job: one method, several seeds."""

from omegaconf import DictConfig

from easyfirst.cli import build
from easyfirst.cli.config import Config
from easyfirst.cli.methods import build_method
from easyfirst.cli.overrides import setting_of, swept_settings
from easyfirst.cli.tracking import tracked
from easyfirst.cli.unread import refuse_idle_settings
from easyfirst.messages import InputError, say
from easyfirst.study.arm import Arm
from easyfirst.study.record import RunRecord
from easyfirst.study.runs import checked_seeds, describe_runs, get_runs
from easyfirst.study.study import Study

IN_THE_NAME = ("data", "method", "experiment", "ranking", "algorithm", "pacing", "hard_first", "schedule", "seeds")


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("train", cfg)
    arm, records = train(config)
    for note in arm.study.facts.notes:
        if note not in arm.study.data.corpus.notes:  # Those were shown when the data was read.
            say(note)
    refuse_divergence(records)


def train(config: Config, study: Study | None = None) -> tuple[Arm, list[RunRecord]]:
    """The config's method, and a record for each of its seeds."""
    seeds, of_study = checked_seeds(config.values("seeds")), config.of_study()
    method = build_method(config, of_study)
    refuse_idle_settings(config, [method])
    with tracked(config, method.name, seeds) as tracker:
        arm = Arm(study or build.study(of_study), method)
        records = get_runs(arm, seeds, tracker.follow)
        tracker.conclude(arm, records)
    say(describe_runs(f"{arm.study.rows.name} {method.name}{_swept_values(config)}", records))
    return arm, records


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
