"""The dashboard job: save a Weights & Biases workspace for a project's runs."""

import os

from omegaconf import DictConfig

from easyfirst.messages import InputError, say


def main(cfg: DictConfig) -> None:
    entity, project = str(cfg.entity), str(cfg.project)
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    from easyfirst.report.dashboard import workspace

    try:
        say(f"The dashboard is at {workspace(entity, project, cfg.only and str(cfg.only)).save().url}")
    except wandb.Error as error:
        raise InputError(
            f"W&B did not save the dashboard: {error} Check `wandb login`, entity= and project=."
        ) from error
