import os

import pytest
import xxhash

from easyfirst import digests
from easyfirst.digests import digest, digest_path, visible_names


def test_a_folders_key_is_that_of_its_sorted_names_and_bytes(tmp_path):
    names = ["a/z", "a b/c", "a.txt", "b"]  # Folder by folder, which is not the order of the whole strings
    for name in *names, ".hidden", "a/.git/x":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    assert visible_names(tmp_path) == names
    assert digest_path(tmp_path) == digest([(name, xxhash.xxh3_128_hexdigest(name.encode())) for name in names])


@pytest.mark.parametrize(("settled", "reads"), [(-1, 1), (60, 2)])
def test_only_a_settled_file_is_read_once(tmp_path, monkeypatch, settled, reads):
    (file := tmp_path / "file").write_text("one")
    monkeypatch.setattr(digests, "SETTLED", settled)
    opened = []
    monkeypatch.setattr(digests, "open", lambda name, mode: opened.append(name) or file.open(mode), raising=False)
    assert digest_path(file) == digest_path(file) and len(opened) == reads


def test_a_remembered_file_that_changes_gets_a_new_key(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED", -1)
    (file := tmp_path / "file").write_text("one")
    os.utime(file, (0, 0))
    before = digest_path(file)
    file.write_text("two")
    assert digest_path(file) == xxhash.xxh3_128_hexdigest(b"two") != before
