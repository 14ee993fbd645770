"""The one function that names a stored result: by its data, its settings and its code."""

from dataclasses import dataclass, field
from typing import Any

from easyfirst.digests import digest
from easyfirst.messages import say
from easyfirst.store import Entry, Store
from easyfirst.store.code import Code, changed_files

SETTINGS_LENGTH = 20  # A key starts with the hash of its data and settings. The rest is the hash of its code.


@dataclass
class Keys:
    """Finds the keys of a store's entries.

    With `any_code`, an entry that other code made from the same data and settings is taken as it is.
    `is_lasting` is false for a temporary store, in which no change of code needs to be looked for.
    """

    store: Store
    any_code: bool = False
    is_lasting: bool = True
    _explained: set[str] = field(default_factory=set)

    def key(self, kind: str, code: Code, *settings: Any) -> str:
        """The key of the entry that `code` makes from `settings`, which are arrays and JSON values."""
        start = digest(*settings)[:SETTINGS_LENGTH]
        key = start + digest(code)[SETTINGS_LENGTH:]
        if (self.store.root / kind / key).exists():
            return key
        earlier = self._newest_with_other_code(kind, start)
        if self.any_code:
            return earlier.key if earlier else start + digest(self.recorded(code))[SETTINGS_LENGTH:]
        if earlier:
            self._explain(earlier.meta.get("code", {}), code)
        return key

    def recorded(self, code: Code) -> Code:
        """What a new entry says of its code. One that may rest on other code's results never passes for this code's."""
        return code | {"reuse": "any_code"} if self.any_code else code

    def _newest_with_other_code(self, kind: str, start: str) -> Entry | None:
        folders = sorted((self.store.root / kind).glob(f"{start}*"), key=lambda folder: folder.stat().st_mtime)
        entries = (self.store.get(kind, folder.name, quiet=True) for folder in reversed(folders))
        return next(filter(None, entries), None)

    def _explain(self, before: Code, now: Code) -> None:
        causes = changed_files(before, now, live=True)
        files = [name for name in causes if name.endswith(".py")]  # An edit changes what the code does, too.
        changed = [name for name in files or causes if name not in self._explained]
        self._explained.update(changed)
        if changed:
            say(
                f"The code has changed in {', '.join(changed)}, so the results that depend on it are computed again. "
                "If the change cannot affect them, reuse=any_code keeps the earlier ones."
            )
