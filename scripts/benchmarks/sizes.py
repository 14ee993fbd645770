"""`audit`, `predict`, tables and the Python API, each at a usual size and at ten times it.

A command is timed from the start of its process, which includes some seconds of imports. So each is also run on a few
rows, and only the time and the memory beyond that are shared among the rows. The stream is in library.py.
"""

import io
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from torch import nn

import easyfirst
from benchmarks.audit import made_up_texts
from benchmarks.library import seconds

FEW_ROWS = 500
NUMBERS, CATEGORIES = 16, 4


def command(*arguments):
    """Runs it, and returns its peak memory in bytes."""
    peak = 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen([sys.executable, "-m", "easyfirst", *arguments], stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        if process.returncode:
            output.seek(0)
            sys.exit(f"easyfirst {' '.join(arguments)} failed.\n{output.read().decode()}")
    return peak


def texts_file(rows):
    file = Path(f"texts-{rows}.csv")
    if not file.exists():
        texts, labels = made_up_texts(rows)
        pd.DataFrame({"text": texts, "label": labels % 10}).to_csv(file, index=False)
    return file


def table_file(rows):
    """Columns of numbers and of categories. The label follows from the first three numbers, and some chance."""
    file = Path(f"table-{rows}.csv")
    if not file.exists():
        numbers, labels = made_up_numbers(rows)
        table = pd.DataFrame(numbers.round(4)).add_prefix("number_")
        kinds = np.array([f"kind {number}" for number in range(12)])
        for column in range(CATEGORIES):
            table[f"category_{column}"] = np.random.default_rng(column).choice(kinds, rows)
        table.assign(label=np.array(["low", "middle", "high"])[labels]).to_csv(file, index=False)
    return file


def made_up_numbers(rows):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(rows, NUMBERS)).astype(np.float32)
    return numbers, (numbers[:, :3] + rng.normal(size=(rows, 3)) / 4).argmax(axis=1)


def audit_texts(rows):
    file = texts_file(rows)
    return file, ["audit", "data=text", f"data.path={file}"]


def audit_table(rows):
    file = table_file(rows)
    return file, ["audit", "data=table", f"data.path={file}"]


def train_on_table(rows):
    """One epoch, in batches so large that reading the file is most of the work."""
    file = table_file(rows)
    settings = "epochs=1", "seeds=[0]", "batch_size=4096", f"store=of_table_{rows}"
    return file, ["train", "data=table", f"data.path={file}", *settings]


def predict_table(rows):
    file = table_file(rows)
    return file, ["predict", f"store=of_table_{FEW_ROWS}", "method=vanilla", f"input={file}"]


def predict_texts(rows):
    file = texts_file(rows)
    if rows == FEW_ROWS:
        command("train", "data=text", f"data.path={file}", "epochs=1", "seeds=[0]", "store=of_texts")
    return file, ["predict", "store=of_texts", "method=vanilla", f"input={file}"]


def make_model():
    return nn.Sequential(nn.Linear(NUMBERS, 32), nn.ReLU(), nn.Linear(32, 3))


def api_score(rows):
    return partial(easyfirst.score, make_model, made_up_numbers(rows), ranking="data_map", epochs=2)


def api_compare(rows):
    train, test = made_up_numbers(rows), made_up_numbers(rows + rows // 5)
    test = test[0][rows:], test[1][rows:]
    return lambda: repr(easyfirst.compare(make_model, train, test, epochs=2, seeds=range(2)))


def api_verdict(rows):
    """Nine methods of five seeds. The rows are test rows."""
    rng = np.random.default_rng(0)
    scores = {f"method {number}": rng.random((5, rows)) < 0.8 for number in range(9)}
    return lambda: repr(easyfirst.verdict(scores, baseline="method 0"))


def api_audit(rows):
    """With the user's own probabilities, of 100 classes. audit.py times it on texts."""
    rng = np.random.default_rng(0)
    true = rng.integers(100, size=rows)
    weights = np.exp(rng.normal(size=(rows, 100)) + 5 * np.eye(100)[true])
    labels = np.where(rng.random(rows) < 0.1, rng.integers(100, size=rows), true)
    return lambda: repr(easyfirst.audit(labels=labels, probabilities=weights / weights.sum(axis=1, keepdims=True)))


COMMANDS = {
    audit_texts: 10_000,
    audit_table: 10_000,
    train_on_table: 100_000,
    predict_table: 100_000,
    predict_texts: 10_000,
}
CALLS = {api_score: 5_000, api_compare: 5_000, api_verdict: 10_000, api_audit: 10_000}


def time_command(prepare, usual):
    times, peaks = [], []
    for rows in FEW_ROWS, usual, 10 * usual:
        file, arguments = prepare(rows)
        times.append(seconds(lambda arguments=arguments: peaks.append(command(*arguments))))
    start, small, large = times
    per_row = f"{1e6 * (small - start) / usual:5.1f} and {1e6 * (large - start) / (10 * usual):5.1f} µs a row"
    memory = f"peak {peaks[-1] / 1e6:,.0f} MB: {(peaks[-1] - peaks[0]) / file.stat().st_size:.1f} times the file"
    print(f"{_line(prepare, usual, small, large)}   start {start:.2f} s, then {per_row}   {memory} more", flush=True)


def time_call(prepare, usual):
    with redirect_stdout(io.StringIO()):
        prepare(FEW_ROWS)()  # For the imports
        small, large = seconds(prepare(usual)), seconds(prepare(10 * usual))
    print(_line(prepare, usual, small, large), flush=True)


def _line(prepare, usual, small, large):
    return f"{prepare.__name__:15} {usual:7,} rows {small:5.2f} s   {10 * usual:9,} rows {large:6.2f} s"


def run():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for prepare, usual in COMMANDS.items():
            time_command(prepare, usual)
        for prepare, usual in CALLS.items():
            time_call(prepare, usual)
