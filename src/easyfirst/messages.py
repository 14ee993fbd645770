"""What we tell the user while a job runs, and when it cannot."""

import io
import sys

from rich.console import Console
from tqdm import tqdm

from easyfirst.relay import Relay

if isinstance(sys.stdout, io.TextIOWrapper):  # On Windows a pipe is cp1252, which lacks most of the world's letters.
    sys.stdout.reconfigure(errors="backslashreplace")

# Markup is off because messages quote users' text.
console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


class InputError(ValueError):
    """Something that the user can mend. The message names the cause and the fix, and is shown without a traceback."""


def counted(number: int, noun: str) -> str:
    """Such as "1 seed", or "1,200 updates"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _print(message: str) -> None:
    with tqdm.external_write_mode(console.file, nolock=True):  # A progress bar is drawn again below the message.
        console.print(message)


say = Relay(_print)
