"""Getting at a source's files: local paths, zip archives, URLs and the Hugging Face Hub."""

import hashlib
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlparse

import requests
import urllib3
from requests.adapters import HTTPAdapter

from easyfirst.messages import InputError, say

TIMEOUT = 5  # Seconds in which a host must accept a connection
PATIENCE = 12  # Seconds for which it may then be silent
ASK_AGAIN = urllib3.Retry(
    total=3,
    connect=0,
    read=False,
    status_forcelist=(429, 500, 502, 503, 504),  # Only a busy host is worth it.
    backoff_factor=0.5,
    raise_on_status=False,
    respect_retry_after_header=False,  # It may ask for hours.
)
SHA256 = {
    "https://nlp.stanford.edu/projects/snli/snli_1.0.zip": (
        "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e"
    ),
    "https://jplalor.github.io/files/data_emnlp2016.zip": (
        "d4f5ae9841285373546822c96fca4830cfb1eb3c0a8611f8b769d3b50148108c"
    ),
}
HUB_FILE = re.compile(r"hf://datasets/(?P<repository>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?/(?P<file>.+)")


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://", "hf://"))


def local_copy(path: str, scratch: Path, members: str = "*", setting: str = "data.path") -> Path:
    """The file or folder at `path`. A zip gives a folder of its matching `members`.

    A URL is downloaded, and so is a file on the Hugging Face Hub: hf://datasets/OWNER/NAME@REVISION/FILE.
    """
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


def hub_file(repository: str, kind: str, file: str, setting: str, revision: str | None = None) -> Path:
    """One file of a "dataset" or "model" repository, in the cache of the Hub's client."""
    import huggingface_hub

    with getting(f"{file} from {repository} on the Hugging Face Hub", setting):
        return Path(huggingface_hub.hf_hub_download(repository, file, repo_type=kind, revision=revision))


def _download(url: str, scratch: Path, setting: str) -> Path:
    """A copy of the file at `url`: in `scratch`, or for an hf:// address in the cache of the Hub's client."""
    if url.startswith("hf://"):
        parts = HUB_FILE.fullmatch(url)
        if not parts:
            raise InputError(f"Cannot read {url}. Give {setting}=hf://datasets/OWNER/NAME@REVISION/FILE.")
        return hub_file(parts["repository"], "dataset", parts["file"], setting, parts["revision"])

    say(f"Downloading {url}")
    file, checksum = scratch / (Path(urlparse(url).path).name or "download"), hashlib.sha256()
    # Zenodo has refused the user agents of libraries.
    headers = {"User-Agent": f"easyfirst/{version('easyfirst')}", "Accept-Encoding": "identity"}
    with getting(url, setting), requests.Session() as session, file.open("wb") as copy:
        for scheme in "http://", "https://":
            session.mount(scheme, HTTPAdapter(max_retries=ASK_AGAIN))
        with session.get(url, headers=headers, stream=True, timeout=(TIMEOUT, PATIENCE)) as response:
            response.raise_for_status()
            for chunk in response.raw.stream(1 << 16, decode_content=False):
                copy.write(chunk)
                checksum.update(chunk)
        if url in SHA256 and checksum.hexdigest() != SHA256[url]:
            raise ValueError(f"its SHA-256 is {checksum.hexdigest()}, and should be {SHA256[url]}")
    return file


@contextmanager
def getting(source: str, setting: str) -> Iterator[None]:
    """Around a download. If it fails, the message says which `setting` takes a local copy."""
    try:
        yield
    except Exception as error:  # The clients raise many kinds, and they change between releases.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"Cannot get {source} ({reason}). Try again; or download it where you can, and give {setting}=LOCAL_COPY."
        ) from error
