"""The review page in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on the PATH.")

HOSTILE = "</script><img src=x onerror=alert(1)>{{7*7}}"
CLASSES = ["=1+1", 'say "é", twice', HOSTILE, "__proto__", "plain", "W" * 70]


def texts():
    labels = np.resize(CLASSES, 120)
    rows = [f"{HOSTILE} kind{row % 6} n{row}" for row in range(120)]
    pd.DataFrame({"text": rows, "label": labels, HOSTILE: HOSTILE}).to_csv("rows.csv", index=False)
    return "data=text", "data.path=rows.csv"


def photos():
    rng, names = np.random.default_rng(0), [f"{row}.jpg" for row in range(120)]
    for name in names:
        Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize((400, 300)).save(name)
    pd.DataFrame({"image": names, "label": np.resize(CLASSES, 120)}).to_csv("rows.csv", index=False)
    return "data=image", "data.path=rows.csv", "data.size=8", "epochs=1", "precision=float32"


@pytest.mark.parametrize("write_data", [texts, photos])
def test_rows_are_reviewed_kept_downloaded_and_fed_back(easyfirst, write_data):
    data = write_data()
    easyfirst("audit", *data)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"], timeout=120_000)
        for width in 1280, 390:
            context = browser.new_context(viewport={"width": width, "height": 800}, has_touch=width < 500)
            review(context, Path("audit.html").resolve().as_uri(), by_touch=width < 500)
            shown = easyfirst("audit", *data, "reviews=reviews.csv", "out=again.csv", "corrected=new.csv")
            assert "by a reviewed sample of 24" in shown and "could not tell for 1" in shown
            order = pd.read_csv("audit.csv").sort_values("review_order")["index"].tolist()
            old, new = (pd.read_csv(file)["label"] for file in ("rows.csv", "new.csv"))
            assert new[order[2]] == "=1+1" and new[order[1]] != old[order[1]]
            assert new.drop(order[1:3]).equals(old.drop(order[1:3]))

        page = browser.new_page()  # Another browser has the earlier reviews from the page itself.
        page.goto(Path("again.html").resolve().as_uri())
        with page.expect_download() as download:
            page.click("#download")
        assert sorted(Path(download.value.path()).read_text().split("\n")) == sorted(
            Path("reviews.csv").read_text().split("\n")
        )


def review(context, address, by_touch):
    """Of the sample: keep one, change two, and cannot tell the fourth; then keep twenty."""
    page, troubles = context.new_page(), []
    for event in "pageerror", "console", "dialog":
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("request", lambda request: request.url == address or troubles.append(request.url))
    page.goto(address)

    def press(key):
        if by_touch:
            page.tap("#undo" if key == "u" else f".current [data-key='{key}']")
        else:
            page.keyboard.press(key)

    for key in "12o":
        press(key)
    page.keyboard.type("=1")
    page.keyboard.press("Enter")
    for key in "3u0" + "1" * 20:
        press(key)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert HOSTILE in page.inner_text("#cards") and page.locator("img:not([src^='data:'])").count() == 0
    if page.locator("img").count():
        assert page.locator(".current img").bounding_box()["width"] >= 300
        assert page.locator(".current img").evaluate("(image) => image.decode().then(() => image.naturalWidth)") == 400

    page.reload()
    assert page.inner_text("#progress").startswith("24 of 100")
    page.click("[data-queue=doubtful]")
    page.select_option("#filter", label="plain")
    kept = page.locator("article:visible [data-key='1'] b").all_inner_texts()
    assert set(kept) <= {"plain"} and len(kept) + page.locator("#empty:visible").count() > 0
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "reviews.csv" and not troubles
    download.value.save_as("reviews.csv")
    assert '"\'=1+1"' in Path("reviews.csv").read_text()
