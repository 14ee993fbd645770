"""Which methods the user has replaced, by editing their code and running them again under the same name."""

from collections.abc import Mapping, Sequence

from easyfirst.code import Code, changed_files
from easyfirst.study.differences import flattened
from easyfirst.study.listing import Listing


def successors(listings: Sequence[Listing], code: Mapping[str, Code]) -> dict[str, str]:
    """For each replaced method of one study, the key of the method that replaced it. `code` is by key too.

    A method that differs from the latest of its name only in its settings is part of a sweep, and stays.
    """
    asked_for = [each for each in sorted(listings, key=lambda each: each.time) if each.role != "control"]
    latest = {listing.name: listing for listing in asked_for}
    replaced = {old.key: latest[old.name].key for old in asked_for if _is_outdated(old, latest[old.name], code)}

    # A control has its candidate's settings, so it may hold the replaced code too.
    needed = {key for listing in listings if listing.key not in replaced for key in listing.controls}
    spare = {key: replaced[old.key] for old in asked_for if old.key in replaced for key in old.controls}
    by_key = {listing.key: listing for listing in listings}
    for key, successor in spare.items():
        if key in by_key and key not in needed and _is_outdated(by_key[key], by_key[successor], code):
            replaced[key] = successor
    return replaced


def _is_outdated(old: Listing, new: Listing, code: Mapping[str, Code]) -> bool:
    """Whether it ran a function, or a version of a file of the user's, that the new one did not."""
    changed = changed_files(code[old.key], code[new.key])
    users_files = [name for name in changed if name.endswith(".py") and not name.startswith("easyfirst/")]
    return bool(users_files or _fingerprints(old) - _fingerprints(new))


def _fingerprints(listing: Listing) -> set[str]:
    """Of its own functions. The study's are in a ranking's settings too, and are the same for every version."""
    own, of_study = (
        {value for path, value in flattened(settings) if path.endswith("_fingerprint_")}
        for settings in (listing.settings, listing.study.settings)
    )
    return own - of_study
