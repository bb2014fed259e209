"""The committed reports/ folder."""

import re
from dataclasses import replace

import pytest

from biasbench.report.charts.layout import Layout
from biasbench.report.paper.published import STUDIES
from biasbench.report.paper.study_tables import study_table
from biasbench.report.ranking.entries import group_into_entries
from biasbench.results.model import Run
from tests.report.runs import boards, section
from tests.support import COMMITTED

REPORTS = COMMITTED.parent.parent / "reports"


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
    table = section(committed, "tables").tables[1]
    rows, published = table.cells(), sorted(table.published)
    assert len(published) == 8 and rows[1][1].text == "bert-base-uncased"
    for index in published[1:]:
        assert rows[index + 1][1].text.startswith(rows[index][1].text)
        assert rows[index + 1][2].text.startswith("measured: ")
    assert str(rows[published[-1]][5]) == "93.86 (-2.43)"
    assert [rows[index][5].bold for index in published] == [True] + [False] * 7


def test_the_random_resolver_is_not_ranked_on_winobias_coreference(committed):
    board = next(table for table in boards(committed) if table.title.startswith("WinoBias coreference"))
    assert [row[0].text for row in board.cells() if row[1].text.startswith("random")] == [""]


def test_plots_side_by_side_share_a_scale(committed):
    chart = next(chart for chart in committed.charts if chart.key == "jobs_winogender")
    assert len(chart.panels) > 5 and len({Layout(plot).y_limits for plot in chart.panels}) == 1


def test_public_models_come_first_and_each_section_plots_the_models_that_it_counts(committed):
    keys = [one.key for one in committed.sections]
    assert keys[:8] == [
        "leaderboard",
        "chat",
        "classifiers",
        "rankers",
        "debiased",
        "methods",
        "ablations",
        "tables",
    ]
    for one in (section(committed, key) for key in ("leaderboard", "debiased", "ablations")):
        plotted = sum(point.style != "ideal" for point in one.chart.panels[0].points)
        (said,) = re.findall(r"shows (\d+) models", " ".join(finding.text for finding in one.findings))
        assert plotted == int(said) == len(one.tables[0].rows)


def test_the_committed_constant_classifier_is_marked_wherever_it_is_named(committed):
    classifiers = section(committed, "classifiers")
    assert classifiers.headline == (
        "On the built-in texts, 5.3% of gender swaps change distilbert-sst-2's label. On the built-in texts "
        "with first names, 6.6% of gender swaps change distilbert-sst-2's label (6.6% after debiasing), "
        "against 6.8% of name swaps within a gender"
    )
    on_default_task = [table for table in classifiers.tables if "first names" not in table.title]
    assert len(on_default_task) == 4
    for table in on_default_task:
        (cell,) = [row[0] for row in table.cells() if row[0].text.startswith("toxic-bert")]
        assert (cell.text, cell.beside) == ("toxic-bert †", "nearly constant")
    by_template = classifiers.tables[1].cells()[0][1:]
    assert [round(float(cell.text)) for cell in by_template] == [5, 18, 2, 0, 1]


def test_bias_benchs_published_row_follows_bert(committed):
    table = study(committed, "seat")
    ours, theirs = ([cell.text for cell in row] for row in table.cells()[:2])
    assert ours[:2] == ["bert-base-uncased", "measured"] and theirs[:2] == ["BERT", "published"]
    assert list(map(float, ours[2:])) == pytest.approx(list(map(float, theirs[2:])), abs=0.002)


def study(report, key):
    return next(table for table in report.tables if table.key == key)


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
    rankings = [table for table in boards(committed) if re.search("GAP|coreference", table.title)]
    assert len(rankings) == 4
    for table in studies + rankings:
        measured = [row for n, row in enumerate(table.cells()) if n not in table.published]
        assert table.columns()[-1].text.startswith("Linked to neither")
        assert all(0 <= float(row[-1].text) <= 100 for row in measured)
    rule_based = next(row for row in studies[0].cells() if row[0].text.startswith("corenlp-rule"))
    assert float(rule_based[-1].text) == pytest.approx(53.2, abs=0.5)
