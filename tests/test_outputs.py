"""Files for the user: whole or unchanged, and never in the place of their own."""

import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from easyfirst.data.exports import write_csv
from easyfirst.messages import InputError
from easyfirst.outputs import check_file, write_file, write_folder
from easyfirst.report.page import save_report


def text(content):
    return lambda draft: draft.write_text(content)


def files(contents):
    def write(folder):
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)

    return write


def visible(folder):
    found = [file for file in folder.rglob("[!.]*") if file.is_file()]
    return {file.relative_to(folder).as_posix(): file.read_text() for file in found}


def test_our_own_file_is_replaced_until_the_user_edits_it(tmp_path, capsys):
    file = tmp_path / "new" / "out.csv"
    for content in ("a,b\n1,2\n", "a,b\n3,4\n"):
        check_file(file)
        assert write_file(file, text(content)) == file and file.read_text() == content
    file.write_text("a,b\n3,5\n")
    with pytest.raises(InputError, match=r"out\.csv is yours, or was edited.*another out="):
        check_file(file)
    for content in ("later", "latest"):  # As when the edit comes while the job runs
        write_file(file, text(content))
    assert visible(file.parent) == {"out.csv": "a,b\n3,5\n", "out-2.csv": "latest"}
    assert "out-2.csv" in capsys.readouterr().out


def test_an_input_is_never_replaced_though_we_wrote_it(tmp_path):
    file = write_file(tmp_path / "data" / "train.csv", text("rows"))
    os.link(file, tmp_path / "other name.csv")
    for source in (file, tmp_path / "data" / ".." / "data", tmp_path / "other name.csv"):
        with pytest.raises(InputError, match="this job"):
            check_file(file, [source])
        assert write_file(file, text("scores"), [source]) != file and file.read_text() == "rows"


def test_a_folder_or_a_path_through_a_file_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="is a folder"):
        check_file(tmp_path)
    with pytest.raises(InputError, match="Cannot make a file"):
        check_file(tmp_path / "file" / "out.csv")


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege on Windows.")
def test_links_and_permissions_outlast_a_rewrite(tmp_path):
    link, target = tmp_path / "link.csv", tmp_path / "paper" / "table.csv"
    link.symlink_to(target)
    write_file(link, text("first"))
    target.chmod(0o640)
    write_file(link, text("second"))
    assert link.is_symlink() and target.read_text() == "second" and stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_full_disk_leaves_every_old_file(tmp_path):
    def fill_up(draft):
        (draft / "a" if draft.is_dir() else draft).write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    write_folder(tmp_path, files({"a": "old", "b": "old"}))
    for write, path in (write_file, tmp_path / "a"), (write_folder, tmp_path):
        with pytest.raises(OSError, match="No space"):
            write(path, fill_up)
        assert visible(tmp_path) == {"a": "old", "b": "old"} and not list(tmp_path.glob(".easyfirst-draft*"))
    assert write_file(tmp_path / "a", text("new")) == tmp_path / "a"


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["a.csv", "a-2.csv", "in/a.csv"])), max_size=8))
def test_whatever_the_order_the_users_last_edits_stay(tmp_path_factory, steps):
    folder, edits = tmp_path_factory.mktemp("folder"), {}
    for step, (by_user, name) in enumerate(steps):
        if by_user:
            edits[name] = f"theirs {step}"
            files({name: edits[name]})(folder)
        else:
            assert write_folder(folder, files({name: f"ours {step}"}))[name].read_text() == f"ours {step}"
        assert edits.items() <= visible(folder).items()


def test_a_file_with_the_name_of_our_folder_stays(tmp_path):
    files({"report": "mine", "report-2/figures": "mine too"})(tmp_path)
    page = save_report(tmp_path / "report", files({"index.html": "page", "figures/a.pdf": "figure"}))
    assert page == tmp_path / "report-2" / "index.html"
    assert visible(tmp_path) == {
        "report": "mine",
        "report-2/figures": "mine too",
        "report-2/index.html": "page",
        "report-2/figures-2/a.pdf": "figure",
    }


def test_jobs_that_write_at_once_leave_one_jobs_report(tmp_path):
    def report(job):
        return save_report(tmp_path, files(dict.fromkeys(["index.html", "summary.csv", "figures/a.pdf"], str(job))))

    with ThreadPoolExecutor(4) as jobs:
        assert set(jobs.map(report, range(12))) == {tmp_path / "index.html"}
    assert len(visible(tmp_path)) == 3 and len(set(visible(tmp_path).values())) == 1


def test_the_users_own_report_folder_is_left_as_it_is(tmp_path):
    theirs = dict.fromkeys(["index.html", "summary.csv", "summary.tex"], "mine")
    files(theirs)(tmp_path)
    assert save_report(tmp_path, files(dict.fromkeys(theirs, "ours"))) == tmp_path / "index-2.html"
    assert theirs.items() <= visible(tmp_path).items()


def test_no_cell_or_column_name_of_an_export_is_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "-3"], 7: ["@a", None], "number": [-1.5, 2]}, index=[0, 0])
    lines = write_csv(frame, tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["'=name,7,number", "'=1+1,'@a,-1.5", "-3,,2.0"]
