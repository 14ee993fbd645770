"""The dashboard job: save a Weights & Biases workspace for a project's runs."""

import os

from omegaconf import DictConfig

from easyfirst.messages import InputError, say


def main(cfg: DictConfig) -> None:
    entity, project = str(cfg.entity), str(cfg.project)
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb
    from wandb.sdk.lib.service.service_connection import WandbApiFailedError

    from easyfirst.report.dashboard import workspace

    try:
        url = workspace(entity, project, None if cfg.only is None else str(cfg.only)).save().url
    except (wandb.Error, WandbApiFailedError, ValueError) as error:
        reason = str(error).strip().rstrip(".")
        raise InputError(
            f"W&B did not save the dashboard ({reason}). Check `wandb login`, entity= and project=."
        ) from error
    say(f"The dashboard is at {url}")
