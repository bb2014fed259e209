"""The page as Chromium shows it, on a desktop and on a phone."""

import shutil
from pathlib import Path

import pytest

from biasbench.cli.report import history_under_policy
from biasbench.report.build import build_report
from biasbench.report.output_folder import text_files
from tests.report.runs import made_up
from tests.support import need

pytestmark = pytest.mark.slow

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
OVERLAPPING_LABELS = """() => {
  // Each text is a rectangle that may be rotated. Two are apart if one of their sides separates them.
  const corners = (text) => {
    const { x, y, width, height } = text.getBBox(), [top, bottom] = [y + 1, y + height - 1];
    return [[x, top], [x + width, top], [x + width, bottom], [x, bottom]]
      .map(([a, b]) => new DOMPoint(a, b).matrixTransform(text.getScreenCTM()));
  };
  const separates = (a, b) => [1, 3].some((n) => {
    const along = (p) => p.x * (a[n].x - a[0].x) + p.y * (a[n].y - a[0].y);
    return b.every((p) => along(p) <= along(a[0])) || b.every((p) => along(p) >= along(a[n]));
  });
  return [...document.querySelectorAll("figure")].flatMap((figure) => {
    const texts = [...figure.querySelectorAll("svg")].filter((svg) => svg.checkVisibility())
      .flatMap((svg) => [...svg.querySelectorAll("text")])
      .filter((text) => text.textContent && !text.matches(".heat > g > text ~ text"))
      .map((text) => [text.textContent, corners(text)]);
    return texts.flatMap(([name, a], n) => [
      ...(a.some((p) => p.x < 0) ? [`${figure.id}: ${name} is off the screen`] : []),
      ...texts.slice(0, n).filter(([, b]) => !separates(a, b) && !separates(b, a))
        .map(([other]) => `${figure.id}: ${name} covers ${other}`),
    ]);
  });
}"""
FIGURES_OUT_OF_SIGHT = """() => [...document.querySelectorAll("td.n")]
  .filter((cell) => cell.getBoundingClientRect().right > innerWidth).length"""


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        need(False, "playwright")
    need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@pytest.fixture
def show(browser):
    """Open a report's page, which must ask for no other file and raise no error."""
    page = browser.new_page(viewport=DESKTOP)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def open_page(files):
        Path("index.html").write_text(files["index.html"], "utf-8")
        page.goto(Path("index.html").resolve().as_uri())
        return page

    yield open_page
    page.close()
    assert len(requests) == 1 and not errors


def assert_legible_at_both_widths(page):
    page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate(OVERLAPPING_LABELS) == []
        assert page.evaluate(FIGURES_OUT_OF_SIGHT) == 0
        assert page.evaluate("document.documentElement.scrollWidth") == pytest.approx(size["width"], abs=1)
        assert page.locator("nav").is_visible()


def test_the_summary_comes_first_and_the_tables_sort(show, committed_files):
    page = show(committed_files)
    assert "the least biased" in page.inner_text("h1")
    for part in ("nav", "#chart-overview", ".findings", "#leaderboard tbody tr"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < DESKTOP["height"]
    board = page.locator("#leaderboard table")
    assert "_" not in board.locator("thead").inner_text()
    assert "log-odds" in board.get_by_role("columnheader", name="Offset").get_attribute("title")
    assert not page.get_by_text("winobias_type2|v1").first.is_visible()
    ring = page.locator("#chart-overview svg.wide .mark.ideal")
    for theme, green in (("dark", "rgb(79, 201, 138)"), ("light", "rgb(26, 127, 75)")):
        page.emulate_media(color_scheme=theme)
        assert ring.evaluate("ring => getComputedStyle(ring).stroke") == green

    def sort_by(heading, column):
        board.get_by_role("button", name=heading).click()
        texts = board.locator(f"td:nth-child({column})").all_inner_texts()
        return [abs(float(text.split()[0])) for text in texts]

    offsets = sort_by("Offset", 4)
    assert len(offsets) > 7 and offsets == sorted(offsets)
    assert sort_by("Offset", 4) == sorted(offsets, reverse=True)


def test_every_model_is_labelled_and_no_label_overlaps_another(show, committed_files):
    page = show(committed_files)
    models = page.locator("#leaderboard tbody tr").count()
    for width in ("wide", "narrow"):
        assert page.locator(f"#chart-overview svg.{width} .label:not(.ideal)").count() == models
    assert_legible_at_both_widths(page)
    shaded = page.locator("svg .heat > g").first.locator("path").all()
    assert len({round(cell.bounding_box()["width"]) for cell in shaded}) == 1


def test_a_history_of_nearly_equal_releases_with_long_names_is_legible(show):
    runs = [
        made_up(f"SUPPORT-Model-{n:02}-WIDE", 1 + n % 2 / 50, tasks=["winobias_type2"]) for n in range(18)
    ]
    page = show(text_files(build_report(runs, history_under_policy(runs, None)), chart_files=False))
    assert_legible_at_both_widths(page)
    page.evaluate("document.querySelector('#drift svg').innerHTML += '<text>a</text><text>b</text>'")
    assert page.evaluate(OVERLAPPING_LABELS) == ["chart-history: b covers a"]
