"""The page in a real browser. These tests are skipped without Playwright, and a Chromium or a Chrome on the PATH."""

import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = [pytest.mark.slow, pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on the PATH.")]

A4_TEXT_WIDTH = 688  # Pixels, within the page's own margins
SMALLEST_TEXT = """() => {
    const withText = [...document.querySelectorAll("body *")].filter((element) =>
        element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()));
    return Math.min(...withText.map((element) => parseFloat(getComputedStyle(element).fontSize)));
}"""
OFF_THE_SCREEN = """(elements) => elements.filter((element) => {
    const box = element.getBoundingClientRect();
    return !box.width || box.left < 0 || box.right > innerWidth + 1 || element.scrollWidth > element.clientWidth + 1;
}).map((element) => element.textContent)"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"], timeout=120_000)


@pytest.fixture
def page(browser, full_report):
    """Any error in its script, and any request beyond the file itself, fails the test."""
    address, troubles = (full_report / "index.html").as_uri(), []
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url == address or troubles.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert not troubles


@pytest.mark.parametrize("width", [1280, 920, 390])
def test_all_is_legible_and_each_name_is_on_screen_with_its_verdict(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach((details) => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_TEXT) >= 12
    assert not page.eval_on_selector_all(".comparisons :is(th[scope=row], td.verdict)", OFF_THE_SCREEN)
    heights = page.eval_on_selector_all(".comparisons tbody tr", "rows => rows.map((row) => row.offsetHeight)")
    assert max(heights) < 200


def test_it_opens_with_the_name_the_warning_and_the_advice_and_shows_every_verdict(page, crowded):
    study = page.locator("section", has=page.locator(".warning"))
    name, warning, advice = study.locator("> *").all_inner_texts()[:3]
    assert name == crowded.study.name and "1 of the 5 seeds of shaky diverged" in warning
    assert advice.startswith(crowded.advice.recommendation[0])

    rows = study.locator(".comparisons").first.locator("tr:has(td)")
    shown = dict(zip(rows.locator("th").all_inner_texts(), rows.locator(".tag").all_inner_texts(), strict=True))
    assert shown.keys() == {method.name for method in crowded.methods}
    expected = {"better": "helps", "worse": "hurts", "same": "equivalent", "unsure": "inconclusive"}
    assert (expected | {"vanilla": "baseline", "one_seed": "no verdict"}).items() <= shown.items()
    assert "within ±1.00 points" in study.inner_text() and "not run" in study.locator(".comparisons").last.inner_text()

    def bar(name, part):
        box = rows.filter(has=page.get_by_role("rowheader", name=name, exact=True)).locator(part).bounding_box()
        return box["x"], box["x"] + box["width"]

    assert bar("worse", ".span")[1] < bar("worse", ".zero")[0] < bar("better", ".span")[0]
    assert bar("same", ".margin")[0] < bar("same", ".span")[0] < bar("same", ".span")[1] < bar("same", ".margin")[1]
    crowd = page.locator("section", has_text="Crowd-informed fine-tuning: votes")
    assert "helps" in crowd.locator("details[open]").inner_text() and crowd.locator("figure").count() == 1


@pytest.mark.parametrize("width", [1280, 390])
def test_every_figure_is_shown_and_is_never_shrunk(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    sizes = page.eval_on_selector_all("figure img", "all => all.map((img) => [img.naturalWidth, img.clientWidth])")
    assert len(sizes) == 6 and all(100 < natural <= shown for natural, shown in sizes)


def test_the_theme_follows_the_system_and_the_button(page):
    def is_dark():
        paper, ink = page.evaluate("['backgroundColor', 'color'].map((name) => getComputedStyle(document.body)[name])")
        paper, ink = (int(colour.removeprefix("rgb(").split(",")[0]) for colour in (paper, ink))
        assert abs(paper - ink) > 180
        return paper < ink

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.click("#theme")
    assert not is_dark()


def test_printing_drops_no_column(page):
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 900})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_WIDTH
    assert page.locator("section > details:not([open])").count() == 0
    assert not page.eval_on_selector_all("td:not(:empty, .bar), th[scope=row], figure img", OFF_THE_SCREEN)
