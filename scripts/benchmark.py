"""easyfirst's speed, beside stock Lightning and other plain ways to do the same work. docs/speed.md has the method.

python scripts/benchmark.py                        # everything
python scripts/benchmark.py student gru library    # some models; `library`; `commands`; `audit`
python scripts/benchmark.py --profile lstm         # where a model's time goes
python scripts/benchmark.py --gpu [setting=...]    # the CUDA tests, the models, and the paper's CIFAR-10 column
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from benchmarks import audit, commands, library, models

SECTIONS = {"library": library.run, "commands": commands.run, "audit": audit.run}


def benchmark(names):
    print(f"torch {torch.__version__}, {models.hardware()}", flush=True)
    models.run([name for name in names if name in models.MODELS])
    for name in names:
        if name in SECTIONS:
            SECTIONS[name]()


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
    asked = parser.parse_args()
    known = [*models.MODELS, *([] if asked.profile else SECTIONS)]
    if asked.gpu:
        on_a_gpu(asked.names)
    elif unknown := set(asked.names) - set(known):
        sys.exit(f"There is no {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    else:
        (models.profile if asked.profile else benchmark)(asked.names or known)
