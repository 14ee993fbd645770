"""Sources that depend on the machine: scikit-learn's cache and host, and Parquet where links are not allowed."""

import os
import pickle
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import _twenty_newsgroups
from sklearn.utils import Bunch

from easyfirst.data.texts import news20, texts
from easyfirst.messages import InputError


@pytest.fixture
def forbidding_host(monkeypatch, tmp_path):
    """Stands in for the host of 20 Newsgroups, and answers 403. Gives the paths that were asked for."""
    asked = []

    class Forbidden(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Forbidden) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        archive = _twenty_newsgroups.ARCHIVE._replace(url=f"http://127.0.0.1:{server.server_port}/20news")
        monkeypatch.setattr(_twenty_newsgroups, "ARCHIVE", archive)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
        yield asked
        server.shutdown()


def test_news20_comes_from_the_users_own_cache(forbidding_host, tmp_path):
    def posts(split):
        bodies = [f"From: a\n\n{split} {topic}" for topic in ("cars", "space")]
        return Bunch(data=bodies, target=np.arange(2), target_names=["cars", "space"], filenames=np.array(["0", "1"]))

    (tmp_path / "cache").mkdir()
    cached = zlib.compress(pickle.dumps({split: posts(split) for split in ("train", "test")}))
    (tmp_path / "cache" / "20news-bydate_py3.pkz").write_bytes(cached)
    corpus = news20(None, tmp_path)
    assert sorted(corpus.column("text")) == ["test cars", "test space", "train cars", "train space"]
    assert not forbidding_host


@pytest.mark.filterwarnings("ignore:Retry downloading")
def test_a_host_that_refuses_news20_gets_another_source_named(forbidding_host, tmp_path):
    with pytest.raises(InputError, match=r"403.*data\.path=SetFit/20_newsgroups"):
        news20(None, tmp_path)
    assert forbidding_host


def test_parquet_needs_no_symbolic_link_and_its_path_is_no_pattern(tmp_path, monkeypatch):
    def no_privilege(*arguments, **options):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", no_privilege)
    frame = pd.DataFrame({"text": [f"row {row}" for row in range(3000)], "label": pd.Categorical(["a", "b"] * 1500)})
    frame.to_parquet(tmp_path / "rows[1].parquet", row_group_size=700)
    frame[:2].to_parquet(tmp_path / "rows1.parquet")
    corpus = texts(str(tmp_path / "rows[1].parquet"), tmp_path)
    assert corpus.column("text").tolist() == frame["text"].tolist() and corpus.labels.tolist() == [0, 1] * 1500


def test_a_file_that_is_no_parquet_is_named(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"cut\.parquet as Parquet"):
        texts(str(tmp_path / "cut.parquet"), tmp_path)
