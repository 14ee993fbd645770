"""Getting at a source's files: local paths, URLs and zip archives."""

import zipfile
from fnmatch import fnmatch
from pathlib import Path

from easyfirst.data.downloads import download
from easyfirst.messages import InputError


def is_url(path: str) -> bool:
    return path.startswith(("http://", "https://", "hf://"))


def local_copy(path: str, scratch: Path, members: str = "*", setting: str = "data.path") -> Path:
    """The file or folder at `path`. A zip gives a folder of its matching `members`.

    A URL is downloaded, and so is a file on the Hugging Face Hub: hf://datasets/OWNER/NAME@REVISION/FILE.
    """
    local = download(path, scratch, setting) if is_url(path) else Path(path).expanduser()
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
