"""A progress bar over a run's true number of updates. Lightning's own assumes equal epochs."""

import time
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from easyfirst.messages import console, say

LOG_EVERY = 60  # Seconds between lines, where the output is a file


class UpdateBar(Callback):
    def __init__(self, title: str, updates: int | None) -> None:
        self.title, self.updates = title, updates
        self._bar: tqdm | None = None
        self._last_line = time.monotonic()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if console.is_terminal or console.is_jupyter:
            options = {"unit": " updates", "leave": False, "file": console.file, "dynamic_ncols": True}
            self._bar = tqdm(desc=self.title, total=self.updates, initial=trainer.global_step, **options)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if self._bar is not None:
            self._bar.update(trainer.global_step - self._bar.n)
        elif time.monotonic() - self._last_line > LOG_EVERY:
            self._last_line = time.monotonic()
            total = f" of {self.updates:,}" if self.updates else ""
            say(f"{self.title}: {trainer.global_step:,}{total} updates")

    def on_train_end(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
