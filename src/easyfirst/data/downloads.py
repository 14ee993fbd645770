"""Downloading from a URL or from the Hugging Face Hub. A passing fault is retried, and a dead host fails in seconds."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import requests
import urllib3
from requests.adapters import HTTPAdapter

from easyfirst.messages import InputError, say

TIMEOUT = 5  # Seconds in which a host must accept a connection
PATIENCE = 12  # Seconds for which it may then be silent
ATTEMPTS = 4
PAUSE = 0.5  # Seconds before another attempt. It grows with each one.
BUSY = (429, 500, 502, 503, 504)  # The HTTP statuses that are worth another attempt
NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError)

SHA256 = {
    "https://nlp.stanford.edu/projects/snli/snli_1.0.zip": (
        "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e"
    ),
    "https://jplalor.github.io/files/data_emnlp2016.zip": (
        "d4f5ae9841285373546822c96fca4830cfb1eb3c0a8611f8b769d3b50148108c"
    ),
}
HUB_FILE = re.compile(r"hf://datasets/(?P<repository>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?/(?P<file>.+)")


def unreachable(source: str, error: Exception, setting: str = "data.path") -> InputError:
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    return InputError(f"Cannot get {source} ({reason}). Download it where you can, and give {setting}=LOCAL_COPY.")


def download(url: str, scratch: Path, setting: str) -> Path:
    """A copy of the file at `url`: in `scratch`, or for an hf:// address in the cache of the Hub's client."""
    if url.startswith("hf://"):
        parts = HUB_FILE.fullmatch(url)
        if not parts:
            raise InputError(f"Cannot read {url}. Give {setting}=hf://datasets/OWNER/NAME@REVISION/FILE.")
        return hub_file(parts["repository"], "dataset", parts["file"], setting, parts["revision"])
    file = scratch / (Path(urlparse(url).path).name or "download")
    say(f"Downloading {url}")
    try:
        _fetch(url, file)
    except NETWORK_ERRORS as error:
        raise unreachable(url, error, setting) from error
    if url in SHA256:
        with file.open("rb") as stream:
            found = hashlib.file_digest(stream, "sha256").hexdigest()
        if found != SHA256[url]:
            raise unreachable(url, ValueError(f"its SHA-256 is {found}, and should be {SHA256[url]}"), setting)
    return file


def _fetch(url: str, file: Path) -> None:
    """urllib3 asks a busy server again. If the transfer then breaks off, we ask for the rest of the file."""
    retry = urllib3.Retry(
        total=ATTEMPTS - 1,
        connect=0,
        read=False,
        status_forcelist=BUSY,
        backoff_factor=PAUSE,
        raise_on_status=False,
        respect_retry_after_header=False,  # It may ask for hours.
    )
    # Zenodo has refused the user agents of libraries.
    headers = {"User-Agent": f"easyfirst/{version('easyfirst')}", "Accept-Encoding": "identity"}
    has_begun = False
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with session.get(url, headers=headers, stream=True, timeout=(TIMEOUT, PATIENCE)) as response:
                    response.raise_for_status()
                    has_begun = True
                    if edition := response.headers.get("ETag") or response.headers.get("Last-Modified"):
                        headers["If-Range"] = edition  # A file that has changed is then sent whole.
                    is_the_rest = response.status_code == requests.codes.partial_content
                    with file.open("ab" if is_the_rest else "wb") as copy:
                        copy.writelines(response.raw.stream(1 << 16, decode_content=False))
                return
            except NETWORK_ERRORS:
                if not has_begun or attempt == ATTEMPTS:
                    raise
                headers["Range"] = f"bytes={file.stat().st_size}-"
                time.sleep(PAUSE * attempt)


def hub_file(repository: str, kind: str, file: str, setting: str, revision: str | None = None) -> Path:
    """One file of a "dataset" or "model" repository, in the cache of the Hub's client."""
    import huggingface_hub

    with from_hub(repository, kind, setting, file) as offline:
        return Path(
            huggingface_hub.hf_hub_download(
                repository, file, repo_type=kind, revision=revision, local_files_only=offline
            )
        )


@contextmanager
def from_hub(repository: str, kind: str, setting: str = "data.path", file: str | None = None) -> Iterator[bool]:
    """Around a download from the Hub. Yields whether the Hub's client is offline, and so reads only its cache.

    Where there is no Hub, the client would retry for minutes. So we ask once, and put it offline if no answer comes.
    """
    from huggingface_hub import constants

    outage = None if constants.HF_HUB_OFFLINE else _outage(repository, kind)
    switches: list[Any] = [constants]
    if outage and kind == "dataset":
        from datasets import config  # It has its own copy of the switch.

        switches.append(config)
    before = [switch.HF_HUB_OFFLINE for switch in switches]
    try:
        if outage:
            for switch in switches:
                switch.HF_HUB_OFFLINE = True
        yield constants.HF_HUB_OFFLINE
    except Exception as error:  # The client raises many kinds, and they change between its releases.
        source = f"{file} from {repository} on" if file else f"{repository} from"
        raise unreachable(f"{source} the Hugging Face Hub", outage or error, setting) from error
    finally:
        for switch, value in zip(switches, before, strict=True):
            switch.HF_HUB_OFFLINE = value


def _outage(repository: str, kind: str) -> Exception | None:
    """What keeps the Hub from answering, if anything does. A refusal is an answer, which the client explains."""
    import huggingface_hub

    timeout: Any = (TIMEOUT, PATIENCE)
    for attempt in range(1, ATTEMPTS + 1):
        try:
            huggingface_hub.repo_info(repository, repo_type=kind, timeout=timeout)
        except Exception as error:
            response = getattr(error, "response", None)
            if response is None:
                return error
            if response.status_code in BUSY:
                if attempt == ATTEMPTS:
                    return error
                time.sleep(PAUSE * attempt)
                continue
        break
    return None
