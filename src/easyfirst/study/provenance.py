"""Where a run came from: the command that asked for it, and the commit of the folder that it ran in."""

import subprocess


def provenance(command: str | None) -> dict[str, str]:
    """Whichever of `command` and `commit` there is."""
    found = {"command": command, "commit": _commit()}
    return {name: value for name, value in found.items() if value}


def _commit() -> str | None:
    """It ends in "-dirty" if a tracked file differs from the commit."""
    try:
        commit = _git("rev-parse", "HEAD")
        changes = _git("status", "--porcelain", "--untracked-files=no")
    except (OSError, subprocess.SubprocessError):  # No git, no checkout, or no commit yet
        return None
    return f"{commit}-dirty" if changes else commit


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=10)
    return finished.stdout.decode(errors="replace").strip()
