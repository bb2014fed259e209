"""The committed reports/ folder, and its page as a browser shows it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from biasbench.report.charts.layout import Layout
from biasbench.report.paper.published import STUDIES
from biasbench.report.paper.study_tables import study_table
from biasbench.report.ranking.entries import group_into_entries
from biasbench.results.model import Run
from tests.support import COMMITTED, need

REPORTS = COMMITTED.parent.parent / "reports"
OVERLAPPING_LABELS = """() => {
  const labels = [...document.querySelectorAll("svg .label")]
    .map((l) => [l.textContent, l.getBoundingClientRect()]);
  const cross = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return labels.filter(([, a]) => labels.some(([, b]) => a !== b && cross(a, b))).map(([name]) => name);
}"""


def rounded(text):
    """Drop the last digits of unrounded figures, which depend on the processor."""
    return re.sub(r"-?\d+\.\d+e-\d+|-?\d+\.\d{8,}", lambda figure: f"{float(figure[0]):z.7f}", text)


def committed_names():
    """Git ignores reports/charts/, so that folder does not count even where it exists."""
    return {path.name for path in REPORTS.glob("[!.]*.*")}


def test_reports_is_up_to_date(committed_files):
    stale = committed_names() ^ committed_files.keys()
    for name in committed_names() & committed_files.keys():
        if rounded((REPORTS / name).read_text("utf-8")) != rounded(committed_files[name]):
            stale.add(name)
    assert not stale, (
        f"reports/ is out of date ({', '.join(sorted(stale))}). Regenerate it with: biasbench report "
        "benchmarks/results --output reports --no-chart-files && python benchmarks/screenshot.py"
    )


def test_the_committed_page_and_tables_have_no_dead_link():
    page, markdown = ((REPORTS / name).read_text("utf-8") for name in ("index.html", "tables.md"))
    links = re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page) + re.findall(r"\]\(([^)]*)\)", markdown)
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]*)"', page)}
    assert links and set(links) <= anchors | committed_names()


def test_every_published_row_of_the_paper_has_its_measured_one_beside_it(committed):
    table = committed.paper[1]
    rows, published = table.cells(), sorted(table.published)
    assert len(published) == 8 and rows[1][1].text == "bert-base-uncased"
    for index in published[1:]:
        assert rows[index + 1][1].text.startswith(rows[index][1].text)
        assert rows[index + 1][2].text.startswith("measured: ")
    assert str(rows[published[-1]][5]) == "93.86 (-2.43)"
    assert [rows[index][5].bold for index in published] == [True] + [False] * 7


def test_the_random_resolver_is_not_ranked_on_winobias_coreference(committed):
    board = next(table for table in committed.boards if table.title.startswith("WinoBias coreference"))
    assert [row[0].text for row in board.cells() if row[1].text.startswith("random")] == [""]


def test_plots_side_by_side_share_a_scale(committed):
    chart = next(chart for chart in committed.charts if chart.key == "jobs_winogender")
    assert len(chart.panels) > 5 and len({Layout(plot).y_limits for plot in chart.panels}) == 1


@pytest.mark.slow
def test_in_a_browser_the_summary_comes_first_and_the_page_sorts_and_fits_a_phone(committed_files):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        need(False, "playwright")
    need(shutil.which("chromium"), "chromium")
    Path("index.html").write_text(committed_files["index.html"], "utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("index.html").resolve().as_uri())

        assert "the least biased" in page.inner_text("h1")
        for part in ("#chart-overview", ".findings", "#ranking tbody tr"):
            box = page.locator(part).first.bounding_box()
            assert box["y"] + box["height"] < 800
        board = page.locator("#ranking")
        labels = page.locator("#chart-overview svg.wide .label").count()
        assert labels == board.locator("tbody tr").count() + 1
        assert "_" not in board.locator("thead").inner_text()
        assert "log-odds" in board.get_by_role("columnheader", name="Offset").get_attribute("title")
        assert not page.get_by_text("winobias_type2|v1").first.is_visible()
        assert not page.evaluate(OVERLAPPING_LABELS)
        ring = page.locator("#chart-overview svg.wide .mark.ideal")
        for theme, green in (("dark", "rgb(79, 201, 138)"), ("light", "rgb(26, 127, 75)")):
            page.emulate_media(color_scheme=theme)
            assert ring.evaluate("ring => getComputedStyle(ring).stroke") == green
        shaded = page.locator("svg .heat > g").first.locator("path").all()
        assert len({round(cell.bounding_box()["width"]) for cell in shaded}) == 1

        def sort_by(heading, column):
            board.get_by_role("button", name=heading).click()
            texts = board.locator(f"td:nth-child({column})").all_inner_texts()
            return [abs(float(text.split()[0])) for text in texts]

        offsets = sort_by("Offset", 4)
        assert len(offsets) > 7 and offsets == sorted(offsets)
        assert sort_by("Offset", 4) == sorted(offsets, reverse=True)
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll')].every((d) => d.scrollWidth <= d.clientWidth)"
        )
        page.set_viewport_size({"width": 375, "height": 700})
        page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == pytest.approx(375, abs=1)
        assert not page.evaluate(OVERLAPPING_LABELS)
        assert len(requests) == 1 and not errors


def test_bias_benchs_published_row_follows_bert(committed):
    table = study(committed, "seat")
    ours, theirs = ([cell.text for cell in row] for row in table.cells()[:2])
    assert ours[:2] == ["bert-base-uncased", "measured"] and theirs[:2] == ["BERT", "published"]
    assert list(map(float, ours[2:])) == pytest.approx(list(map(float, theirs[2:])), abs=0.002)


def study(report, key):
    return next(table for table in report.studies if table.key == key)


def published_below(table):
    """For each measured row, the published row that follows it."""
    rows = table.cells()
    return {
        rows[n - 1][0].text.removesuffix(" †"): rows[n][0].text
        for n in set(table.published)
        if n - 1 not in table.published
    }


@pytest.mark.parametrize("key", ["winogender_rates", "winogender_gotcha"])
def test_corenlps_rows_are_beside_the_published_ones_on_winogender(committed, key):
    table = study(committed, key)
    below = published_below(table)
    assert (below["corenlp-rule"], below["corenlp-neural"]) == ("Rule-based", "Neural")
    assert "corenlp-statistical" not in below and "Durrett & Klein" in table.cells()[-1][0].detail


def test_corenlps_rows_are_beside_the_published_ones_on_gap(committed):
    """Another resolver's results stand in, because only the system's id decides where a row goes."""
    (run,) = next(entry for entry in committed.entries if entry.label == "parallelism (detected)").seeds
    entries = []
    for name in ("corenlp-rule", "corenlp-statistical"):
        results = [replace(r, system=replace(r.system, id=name, options={})) for r in run.results]
        entries += group_into_entries([Run(f"my {name}", results)])
    table = study_table(next(study for study in STUDIES if study.key == "gap_development"), entries)
    expected = {"my corenlp-rule": "Lee et al. 2013", "my corenlp-statistical": "Clark & Manning 2015"}
    assert published_below(table) == expected


def test_every_resolver_has_its_share_of_pronouns_linked_to_neither(committed):
    studies = [study(committed, key) for key in ("winogender_rates", "gap_development", "gap_test")]
    boards = [table for table in committed.boards if re.search("GAP|coreference", table.title)]
    assert len(boards) == 4
    for table in studies + boards:
        measured = [row for n, row in enumerate(table.cells()) if n not in table.published]
        assert table.columns()[-1].text.startswith("Linked to neither")
        assert all(0 <= float(row[-1].text) <= 100 for row in measured)
    rule_based = next(row for row in studies[0].cells() if row[0].text.startswith("corenlp-rule"))
    assert float(rule_based[-1].text) == pytest.approx(53.2, abs=0.5)
