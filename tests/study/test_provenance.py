import shutil
import subprocess

import pytest

from easyfirst.study.runs import provenance


@pytest.mark.skipif(not shutil.which("git"), reason="It needs git.")
def test_the_commit_is_recorded_where_there_is_one(tmp_path, monkeypatch):
    def git(*arguments):
        settings = "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"
        return subprocess.check_output(["git", *settings, *arguments], text=True).strip()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert provenance(None) == {}
    git("init", "--quiet")
    assert provenance("easyfirst train") == {"command": "easyfirst train"}

    (tmp_path / "model.py").write_text("1")
    git("add", "model.py")
    git("commit", "--message=First")
    assert provenance(None) == {"commit": git("rev-parse", "HEAD")}
    (tmp_path / "model.py").write_text("22")
    assert provenance(None) == {"commit": f"{git('rev-parse', 'HEAD')}-dirty"}
    monkeypatch.setenv("PATH", "")
    assert provenance(None) == {}
