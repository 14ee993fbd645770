"""Getting at a source's files: local paths, URLs and zip archives."""

import shutil
import urllib.request
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlparse

from easyfirst.messages import InputError, say

TIMEOUT = 5  # Seconds of silence before a server counts as unreachable


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def local_copy(path: str, scratch: Path, members: str = "*", setting: str = "data.path") -> Path:
    """The file or folder at `path`. A URL is downloaded, and a zip gives a folder of its matching `members`."""
    local = _download(path, scratch, setting) if is_url(path) else Path(path).expanduser()
    if not local.exists():
        raise InputError(f"There is no file or folder {path}. Give {setting}= one that exists.")
    if local.suffix.lower() != ".zip":
        return local
    folder = scratch / f"{local.stem}-unzipped"
    try:
        with zipfile.ZipFile(local) as archive:
            names = [name for name in archive.namelist() if fnmatch(Path(name).name, members)]
            archive.extractall(folder, names)
    except zipfile.BadZipFile as error:
        raise InputError(f"Cannot unpack {path} ({error}). Give {setting}= a whole copy.") from error
    if not names:
        raise InputError(f"{path} holds no file named {members}. Give {setting}= the unpacked file.")
    top, *others = (path for path in folder.iterdir() if path.name != "__MACOSX")
    return top if top.is_dir() and not others else folder  # Zipping a folder usually keeps it as the top.


def unreachable(source: str, error: Exception, setting: str = "data.path") -> InputError:
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    return InputError(f"Cannot get {source} ({reason}). Download it where you can, and give {setting}=LOCAL_COPY.")


@contextmanager
def from_hub(repository: str, kind: str, setting: str = "data.path", file: str | None = None) -> Iterator[None]:
    """Around a download from the Hugging Face Hub, whose own client would retry for minutes where there is no Hub."""
    import huggingface_hub

    try:
        if not huggingface_hub.constants.HF_HUB_OFFLINE:
            huggingface_hub.repo_info(repository, repo_type=kind, timeout=TIMEOUT)
        yield
    except Exception as error:  # The client raises many kinds, and they change between its releases.
        source = f"{file} from {repository} on" if file else f"{repository} from"
        raise unreachable(f"{source} the Hugging Face Hub", error, setting) from error


def _download(url: str, scratch: Path, setting: str) -> Path:
    file = scratch / (Path(urlparse(url).path).name or "download")
    say(f"Downloading {url}")
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT) as response, file.open("wb") as copy:
            shutil.copyfileobj(response, copy)
            if response.length:
                raise HTTPException(f"the connection closed {response.length:,} bytes early")
    except (OSError, HTTPException) as error:
        raise unreachable(url, error, setting) from error
    return file
