"""The default `compare`, from an empty store to its page, beside release 0.3.0 on the same data and epochs."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import timed

RELEASE = "00b8e50"
CANDIDATE = "data_map_gcl_sawtooth"  # Both try it.
STUDIES = {  # Each but digits reads a file that the command line names.
    "digits": ["data=digits"],
    "cifar": ["data=image", "data.image_column=img", "epochs=15"],
    "banking77": ["data=text", "data.label_column=category", "epochs=15"],
    "sarcasm": ["data=sarcasm"],
}


def install_release(folder):
    """Returns an environment in which `python -m easyfirst` is that release, with the same libraries as ours."""
    clone, installed = folder / "clone", folder / "installed"
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[2], clone], check=True)
    subprocess.run(["git", "-C", clone, "checkout", "--quiet", RELEASE], check=True)
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--target", installed]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, clone], check=True)
    environment = os.environ | {"PYTHONPATH": str(installed)}
    version = subprocess.check_output(
        [sys.executable, "-c", "import easyfirst; print(easyfirst.__file__)"], env=environment
    )
    if str(installed) not in version.decode():
        sys.exit("Python prefers the installed easyfirst to the release, so the two cannot be compared.")
    return environment


def describe(store):
    table = pd.read_csv(store / "report" / "summary.csv").set_index("method")
    vanilla, candidate = table.loc["vanilla"], table.loc[CANDIDATE]
    return (
        f"{table['seeds'].sum():3} runs   vanilla {vanilla['accuracy']:.2f}   {CANDIDATE} {candidate['delta']:+.2f}, "
        f"{candidate['verdict']}, {candidate['seeds']} seeds, detectable {candidate['detectable']:.2f}"
    )


def run(files):
    """`files` has a path for each study that should run, but for digits."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        versions = {"0.3.0": install_release(folder), "now": None}
        for study in ["digits", *files]:
            settings = STUDIES[study] + ([f"data.path={files[study]}"] if study in files else [])
            seconds = {}
            for version, environment in versions.items():
                store = folder / f"{study}-{version}"
                seconds[version] = timed("compare", *settings, f"store={store}", env=environment)
                print(f"{study:10} {version:6} {seconds[version]:6.1f} s   {describe(store)}", flush=True)
            print(f"{study:10} {seconds['now'] / seconds['0.3.0']:.2f} of the time", flush=True)
