import json
import re
from html import escape
from pathlib import Path

import pandas as pd

from easyfirst.store import Store

REQUIRED = "data method seeds updates accuracy max_test_accuracy delta delta_low delta_high verdict".split()  # noqa: SIM905


def test_one_command_gives_a_verdict_a_table_and_a_page(easyfirst, pictures):
    output = easyfirst("compare", "data=image", f"data.path={pictures}", "epochs=1", "seeds=[0,1]", "ranking.members=2")
    table = pd.read_csv("store/report/summary.csv").set_index("method", drop=False)
    assert list(table)[:10] == REQUIRED
    assert set(table.index) == {
        *("vanilla", "ecvst_pcl_cyclical", "ecvst_pcl", "data_map_gcl_sawtooth", "uniform_pcl_sawtooth"),
        *("vanilla_decay", "uniform_pcl_cyclical", "uniform_pcl", "ecvst_pcl_cyclical_hard_first"),
    }
    assert (table["delta"] - table["accuracy"] + table["accuracy"]["vanilla"]).abs().max() < 1e-5
    assert table["total_updates"]["ecvst_pcl"] == 2 + 4 and "its controls" in output
    page = Path("store/report/index.html").read_text()
    assert page.count("data:image/svg") == 6 and page.count("data:image/png") == 2 * 12
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert all(file.read_bytes().startswith(b"%PDF") for file in Path("store/report/figures").glob("*.pdf"))

    easyfirst("report", "baseline=ecvst_pcl")
    rebased = pd.read_csv("store/report/summary.csv").set_index("method")
    assert rebased["delta"]["vanilla"] == -table["delta"]["ecvst_pcl"] and rebased["verdict"]["ecvst_pcl"] == "baseline"
    assert "Choose from: data_map_gcl_sawtooth, ecvst_pcl" in easyfirst("report", "baseline=nothing", fails=True)


def test_users_text_stays_text(easyfirst, reviews, monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    hostile = ["<script>alert(1)</script>", "=1+1", "${oc.env:SECRET}"]
    rows = pd.read_csv(reviews)
    rows["label"] = [hostile[row % 3] for row in rows.index]
    rows["text"] = rows["label"] + " " + rows["text"]
    rows.to_csv(reviews, index=False)
    data = "data=text", f"data.path={reviews}", "data.name='=<b>$x$/../[red]'", "epochs=1", "ranking=ug"
    output = easyfirst("compare", *data, "seeds=[0]", "methods=[RANKING_gcl]")
    easyfirst("score", *data, "out=rows.csv")

    page, exported = Path("store/report/index.html").read_text(), pd.read_csv("rows.csv")
    assert "one seed" in output and "[red]" in output
    assert "<script" not in page and "<b>$x" not in page and all(escape(text) in page for text in hostile)
    assert (
        set(exported["label"]) == {hostile[0], "'=1+1", hostile[2]} and not exported["text"].str.startswith("=").any()
    )
    assert pd.read_csv("store/report/summary.csv")["data"].str.startswith("'=").all()
    assert sorted(Store("store").entries("data")[0].meta["classes"]) == sorted(hostile)
    assert "leaked" not in page + json.dumps([run.meta for run in Store("store").entries("runs")])
    assert {path.name for path in Path().iterdir()} == {"reviews.csv", "rows.csv", "store"}
