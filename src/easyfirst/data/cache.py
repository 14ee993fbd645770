"""Keeping a decoded source in the store, and noticing when the files that it points to have changed."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from easyfirst.data.corpus import Corpus
from easyfirst.digests import digest, digest_path
from easyfirst.messages import say
from easyfirst.store import Contents, Entry, Store

LINKS = "links"  # The part of an entry that lists, in a column `path`, the files that the source's tables point to


def read_source(store: Store, key: str, title: str, read: Callable[[Path], Corpus]) -> Entry:
    """The corpus that `read` makes, decoded once for a key, and again if a file that its tables point to changes.

    Args:
        store: Where the decoded corpus is kept.
        key: A digest of the reader's settings and of the source's own content.
        title: The source as the user gave it: its path, or else its name.
        read: Reads the source. It is given an empty folder for its temporary files.
    """
    place = str(Path(title).expanduser().resolve())

    def decode(scratch: Path) -> Contents:
        say(f"Reading {title} into the store.")
        corpus = read(scratch)
        say(corpus.overview())
        meta, parts = corpus.contents()
        if LINKS in parts:
            meta |= {"place": place, "linked": _digest_links(parts[LINKS])}
        return meta, parts

    entry = store.cached_with_scratch("data", key, decode)
    if LINKS not in entry:
        return entry
    if entry.meta["place"] != place:  # A copy of the table, in another folder, points to other files.
        key = digest(key, place)
        entry = store.cached_with_scratch("data", key, decode)
    now = _digest_links(entry.table(LINKS))
    if now != entry.meta["linked"]:
        entry = store.cached_with_scratch("data", digest(key, now), decode)
    return entry


def _digest_links(links: pa.Table) -> str:
    files = [Path(name) for name in links["path"].to_pylist()]
    return digest([digest_path(file) if file.is_file() else None for file in files])
