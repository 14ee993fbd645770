"""Set the project up in .venv, with nothing but Python, and run something there.

python scripts/bootstrap.py demo            # a real comparison on scikit-learn's digits, offline
python scripts/bootstrap.py test [ARGS...]  # the tests; ARGS go to pytest
python scripts/bootstrap.py install         # only the set-up
"""

import hashlib
import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {
    "demo": ["-m", "easyfirst", "compare"],
    "test": ["-m", "pytest", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile"],
    "install": ["-c", "pass"],
}


def share_torch() -> None:
    """Let .venv see the packages of the Python that runs us, if torch is among them: it may be a special build."""
    if (torch := importlib.util.find_spec("torch")) and torch.origin:
        ask = [PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
        packages = Path(subprocess.check_output(ask, text=True).strip())
        (packages / "shared-torch.pth").write_text(f"{Path(torch.origin).parent.parent}\n")


def install() -> None:
    stamp, wanted = VENV / "installed", hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
        share_torch()
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing into .venv. The first time takes a few minutes.", flush=True)
        if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[dev]"], cwd=ROOT):
            sys.exit("pip could not install the project. Its message is above.")
        stamp.write_text(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("easyfirst needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    install()
    sys.exit(subprocess.call([PYTHON, *COMMANDS[sys.argv[1]], *sys.argv[2:]], cwd=ROOT))
