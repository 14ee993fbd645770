"""A progress bar over a run's true number of updates. Lightning's own assumes equal epochs."""

import time
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from easyfirst.messages import console, say

LOG_EVERY = 60  # Seconds between lines, where the output is a file


class UpdateBar(Callback):
    def __init__(self, title: str, updates: int | None) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        self.bar = Progress(*columns, "updates", TimeRemainingColumn(), console=console, transient=True)
        self.task = self.bar.add_task(title, total=updates)
        self.title, self.of, self.logged = title, f" of {updates:,}" if updates else "", time.monotonic()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if console.is_terminal:
            self.bar.start()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.bar.update(self.task, completed=trainer.global_step)
        if not console.is_terminal and time.monotonic() - self.logged > LOG_EVERY:
            self.logged = time.monotonic()
            say(f"{self.title}: {trainer.global_step:,}{self.of} updates")

    def on_train_end(self, *_: Any) -> None:
        if console.is_terminal:
            self.bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
