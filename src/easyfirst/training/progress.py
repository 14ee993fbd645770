"""One bar for all the models that are being trained, with the time that is left."""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
from pytorch_lightning import Callback, Trainer
from tqdm import tqdm

from easyfirst.messages import console, say
from easyfirst.relay import Relay
from easyfirst.training.schedules import RunLength

REPORT_EVERY = 0.2  # Seconds between a model's reports
LOG_EVERY = 60  # Seconds between lines, where there is no bar
BAR = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
LINE = "{desc}: {percentage:.0f}% done, {remaining} left"

_report: ContextVar[Callable[[float], None] | None] = ContextVar("report", default=None)


class Progress:
    """`sizes` says how much work each job is, in any unit."""

    def __init__(self, title: str, sizes: Sequence[int]) -> None:
        self.title = title
        self._sizes = np.array(sizes) / sum(sizes)
        self._shares_done = np.zeros(len(sizes))
        self._started = self._last_line = time.monotonic()
        self._update = Relay(self._show)
        self._bar: tqdm | None = None
        shares_the_terminal = multiprocessing.parent_process() is not None  # As a launcher's jobs do
        if (console.is_terminal or console.is_jupyter) and not shares_the_terminal:
            options = {"leave": False, "dynamic_ncols": True, "smoothing": 0, "miniters": 0}
            self._bar = tqdm(desc=title, total=1, bar_format=BAR, file=console.file, **options)

    @contextmanager
    def of_job(self, place: int) -> Iterator[None]:
        """Whatever trains in here counts as that job's progress."""
        token = _report.set(partial(self._update, place))
        try:
            yield
        finally:
            _report.reset(token)
        self._update(place, 1.0)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _show(self, place: int, share_done: float) -> None:
        self._shares_done[place] = share_done
        done, now = min(1.0, float(self._sizes @ self._shares_done)), time.monotonic()
        if self._bar is not None:
            self._bar.n = done
            self._bar.update(0)
        elif now - self._last_line > LOG_EVERY:
            self._last_line = now
            say(tqdm.format_meter(done, 1, now - self._started, prefix=self.title, bar_format=LINE))


class ReportProgress(Callback):
    """Lightning's own bar assumes that all epochs are of one size, and knows of only one model."""

    def __init__(self, length: RunLength) -> None:
        self.length = length
        self._due = 0.0

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        report = _report.get()
        if report and time.monotonic() >= self._due:
            self._due = time.monotonic() + REPORT_EVERY
            report(self.length.share_done(trainer.global_step))
