"""The CIFT job: train a base model once, fine-tune copies of it on a crowd and on the controls, and compare them."""

from dataclasses import replace

import numpy as np
from omegaconf import DictConfig

from easyfirst.cli import build
from easyfirst.cli.config import Config
from easyfirst.cli.report import publish
from easyfirst.cli.train import refuse_divergence, train
from easyfirst.cli.unread import refuse
from easyfirst.component import Component
from easyfirst.data.corpus import Corpus
from easyfirst.study.cift import CrowdTrial, Tuning, base_rows, join_crowd
from easyfirst.study.source import read_corpus, read_data


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("cift", cfg)
    refuse(config.given, {"rates": "in cift, which fine-tunes at a share of optimizer.lr. Set that"})
    tuning = Tuning(config.values("losses"), cfg.tune.epochs, cfg.tune.lr_scale, cfg.again)
    settings = {name: value for name, value in config.values("crowd").items() if name != "name"}
    read_crowd = Component.from_settings(settings, "crowd")

    keys, splits = build.keys(config), build.splits(config)
    whole = read_data(keys, build.data_name(config), build.reader(config), replace(splits, subset=None))
    crowd, sick = join_crowd(keys, whole, read_crowd), None
    if cfg.sick.use:
        sick = Corpus.open(read_corpus(keys, Component.from_settings(config.values("sick")["source"], "sick.source")))
    rows = base_rows(whole, crowd, splits.subset, sick)
    sick_rows = np.arange(len(whole.data.labels), len(rows.data.labels))

    study, base, records = train(config, build.study(config.of_study(), rows, keys))
    name = f"{cfg.crowd.name} {cfg.crowd.get('held_out', '')}".strip()
    trial = CrowdTrial(name, study, base, crowd, read_crowd.description, tuning)
    trial.train([record.entry for record in records], sick_rows)
    publish(keys.store, focus=trial.key, trial_code={trial.key: keys.recorded(trial.code)})
    refuse_divergence(records)
