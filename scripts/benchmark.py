"""easyfirst's speed, beside stock Lightning and other plain ways to do the same work. docs/speed.md has the method.

python scripts/benchmark.py                        # everything that needs no data
python scripts/benchmark.py student gru library    # some models, or some sections
python scripts/benchmark.py verdicts cifar=FILE banking77=FOLDER sarcasm=FILE   # beside 0.3.0; digits needs no file
python scripts/benchmark.py --float32 student      # as on a CPU without bfloat16
python scripts/benchmark.py --profile lstm         # where a model's time goes
python scripts/benchmark.py --gpu [setting=...]    # the CUDA tests, the models, and the paper's CIFAR-10 column
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from benchmarks import audit, busy, commands, library, mixed_lengths, models, reports, sizes, verdicts

SECTIONS = {
    "verdicts": verdicts.run,
    "busy": busy.run,
    "transformers": mixed_lengths.run,
    "reports": reports.run,
    "sizes": sizes.run,
    "audit": audit.run,
    "library": library.run,
    "commands": commands.run,
}


def benchmark(names, files=None, precision="auto"):
    print(f"torch {torch.__version__}, {models.hardware(precision)}", flush=True)
    models.run([name for name in names if name in models.MODELS], precision)
    sections = SECTIONS | {"verdicts": partial(verdicts.run, files or {})}
    for name in names:
        if name in sections:
            sections[name]()


def on_a_gpu(settings):
    if not torch.cuda.is_available():
        sys.exit("--gpu needs a GPU, and torch sees none.")
    if subprocess.call([sys.executable, "-m", "pytest", Path(__file__).parents[1] / "tests/training/test_graph.py"]):
        sys.exit("The CUDA tests failed, so no speed was measured.")
    benchmark(list(models.MODELS))
    store = f"store={tempfile.mkdtemp(prefix='store-cifar10-', dir='.')}"
    with tempfile.TemporaryDirectory() as cache:  # Or the models above would have compiled its code for it.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        seconds = commands.timed("train", "+sweep=image", "data=cifar10", store, *settings, quiet=False)
    commands.timed("report", store, quiet=False)
    print(f"18 pairs x 5 seeds on CIFAR-10, from an empty store: {seconds / 60:.1f} minutes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--float32", action="store_true")
    asked = parser.parse_args()
    files = dict(word.split("=", 1) for word in asked.names if "=" in word)
    names = [word for word in asked.names if "=" not in word]
    known = [*models.MODELS, *([] if asked.profile else SECTIONS)]
    if asked.gpu:
        on_a_gpu(asked.names)
    elif unknown := set(names) - set(known):
        sys.exit(f"There is no {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    elif unknown := set(files) - {"cifar", "banking77", "sarcasm"}:
        sys.exit(f"There is no study {', '.join(unknown)}. Give a file for cifar, banking77 or sarcasm.")
    elif asked.profile:
        models.profile(names or known)
    else:
        benchmark(names or known, files, "float32" if asked.float32 else "auto")
