"""Set the project up in .venv, with nothing but Python, and run something there.

python scripts/bootstrap.py demo            # a real comparison on scikit-learn's digits with some wrong labels, offline
python scripts/bootstrap.py test [ARGS...]  # all the tests; ARGS go to pytest
python scripts/bootstrap.py quick           # those that are not marked slow
python scripts/bootstrap.py install         # only the set-up
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PYTEST = ["-m", "pytest", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile"]
WRONG_LABELS = ["data.subset=600", "noise.rate=0.3", "noise.kind=neighbour"]
TUNED = ["rates=auto", "epochs=auto", "seeds=[0,1,2,3]"]
CURRICULUM = ["methods=[data_map_gcl_sawtooth]", "budget=updates"]
COMMANDS = {
    "demo": ["-m", "easyfirst", "compare", *WRONG_LABELS, *TUNED, *CURRICULUM],
    "test": PYTEST,
    "quick": [*PYTEST, "-m", "not slow"],
    "install": ["-c", "pass"],
}
OTHER_WAYS = """There are two other ways in. In the clone:
  python -m pip install -e ".[dev]"      # into this Python, as on Colab; then run `easyfirst compare`
  conda env create -f environment.yaml   # into a new environment, with a Python of its own"""


def runs(*arguments: str) -> bool:
    """Whether the Python in .venv starts, and succeeds with these arguments."""
    try:
        return subprocess.run([PYTHON, *arguments], capture_output=True).returncode == 0
    except OSError:
        return False


def create() -> None:
    """Make .venv, in the place of a broken one. If that fails, none is left for the next try to trip over."""
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(
            "easyfirst needs Python 3.11, 3.12 or 3.13, since Hydra 1.3 fails on 3.14. Run this script with one of "
            "them, or let conda fetch one: conda env create -f environment.yaml"
        )
    if VENV.is_symlink() or (VENV.exists() and any(VENV.iterdir()) and not (VENV / "pyvenv.cfg").exists()):
        sys.exit(f"{VENV} is no working environment, and this script did not make it. Move it, and try again.")
    try:
        venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)  # A copy of uv's Python cannot start.
        share_torch()
    except (OSError, subprocess.CalledProcessError, SystemExit) as error:  # Debian's venv exits without ensurepip.
        shutil.rmtree(VENV, ignore_errors=True)
        sys.exit(f"This Python cannot make a virtual environment with pip ({error}).\n{OTHER_WAYS}")


def share_torch() -> None:
    """Let .venv see the packages of the Python that runs us, if torch is among them: it may be a special build."""
    if (torch := importlib.util.find_spec("torch")) and torch.origin:
        ask = [PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
        packages = Path(subprocess.check_output(ask, text=True).strip())
        (packages / "shared-torch.pth").write_text(f"{Path(torch.origin).parent.parent}\n")


def install() -> None:
    if not runs("-c", "pass"):
        create()
    stamp = VENV / "installed"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        if not runs("-m", "pip", "--version") and not runs("-m", "ensurepip"):
            sys.exit(f"{VENV} has no pip, and its Python cannot add one.\n{OTHER_WAYS}")
        print("Installing into .venv. The first time takes a few minutes.", flush=True)
        if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[dev]"], cwd=ROOT):
            sys.exit("pip could not install the project. Its message is above.")
        stamp.write_text(wanted)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    install()
    sys.exit(subprocess.call([PYTHON, *COMMANDS[sys.argv[1]], *sys.argv[2:]], cwd=ROOT))
