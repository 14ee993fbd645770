"""The page and the files beside it."""

import re
from html import escape
from pathlib import Path

import pandas as pd


def test_the_page_holds_its_pictures_and_links_only_to_its_own_files(easyfirst, pictures):
    easyfirst("train", "data=image", f"data.path={pictures}", "epochs=1", "seeds=[0]", "ranking=random")
    easyfirst("report")
    page = Path("store/report/index.html").read_text()
    assert page.count("data:image/png") == 2 * 12 and not re.search(r'src="(?!data:)', page)
    assert all(Path("store/report", link).is_file() for link in re.findall(r'href="(?!data:|#)(.*?)"', page))
    assert {file.read_bytes()[:4] for file in Path("store/report/figures").glob("*.pdf")} == {b"%PDF"}


def test_users_text_stays_text(easyfirst, reviews):
    awkward = ["<script>alert(1)</script>", "=1+1", "${oc.env:SECRET}"]
    rows = pd.read_csv(reviews)
    rows["label"] = [awkward[row % 3] for row in rows.index]
    rows["text"] = rows["label"] + " " + rows["text"]
    rows.to_csv(reviews, index=False)
    data = "data=text", f"data.path={reviews}", "data.name='=<b>$x$/../[red]'"
    easyfirst("train", *data, "epochs=1", "ranking=ug", "seeds=[0]")
    easyfirst("report")
    page = Path("store/report/index.html").read_text()
    assert "<script>alert" not in page and "<b>$x" not in page and all(escape(text) in page for text in awkward)
