"""The prediction job: label new texts, pictures or rows of a table with a stored run."""

from pathlib import Path

from omegaconf import DictConfig

from easyfirst.cli.config import Config
from easyfirst.cli.paths import input_paths
from easyfirst.data.exports import check_csv_name, rounded, write_csv
from easyfirst.messages import say
from easyfirst.outputs import check_file
from easyfirst.store import Store
from easyfirst.study.trained import TABLE_SETTINGS, load_model


def main(cfg: DictConfig) -> None:
    config = Config.of_running_job("predict", cfg)
    source, out = Path(str(cfg.input)).expanduser(), Path(str(cfg.out)).expanduser()
    check_csv_name(out)
    check_file(out, input_paths(cfg))
    model = load_model(Store(str(cfg.store)), str(cfg.method), cfg.seed, cfg.study, cfg.device)
    settings = {name: config.values(name) for name in TABLE_SETTINGS} | {"names": config.values("columns")}
    table = model.table(source, **{name: value for name, value in settings.items() if value is not None})
    shortened = table.round(6).assign(prediction=rounded(table["prediction"]))  # A tiny probability may become 0.
    written = write_csv(shortened, out, input_paths(cfg))
    if model.record.entry.meta.get("logit_shift"):
        say("The classes are uneven, so a rare one may be predicted where a common one has the higher probability.")
    say(f"Wrote {len(table):,} predictions to {written}, from seed {model.record.seed} of {cfg.method}.")
