"""The prediction job: label new texts, pictures or rows of a table with a stored run."""

from pathlib import Path

import pandas as pd
from omegaconf import DictConfig

from easyfirst.cli.config import Config
from easyfirst.cli.paths import input_paths
from easyfirst.data.exports import check_csv_name, write_csv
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
    written = write_csv(_rounded(table), out, input_paths(cfg))
    say(f"Wrote {len(table):,} predictions to {written}, from seed {model.record.seed} of {cfg.method}.")


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    """To six decimals, but that a small predicted number keeps seven digits."""
    rounded, predictions = table.round(6), table["prediction"]
    if pd.api.types.is_float_dtype(predictions):
        digits = predictions.map(lambda value: float(f"{value:.7g}"))
        rounded["prediction"] = rounded["prediction"].mask(predictions.abs() < 1, digits)
    return rounded
