import csv
from pathlib import Path

import pytest

from biasbench.cli.report import history_under_policy, load_runs
from biasbench.report.build import build_report
from biasbench.report.output_folder import text_files
from tests.report.runs import BRIEF, made_up

ONE = ["winobias_type2"]


def release(name, month, gap=1, **more):
    return made_up(name, gap, created=month and f"2026-{month:02}-01T00:00:00Z", **{"tasks": ONE} | more)


def notes(history):
    return " ".join(finding.text for finding in history.findings)


def test_six_releases_give_a_page_that_leads_with_slow_drift(cli):
    names = ["ant", "fox", "bee", "owl", "cat", "elk"]
    for month, name in enumerate(names, 1):
        release(name, month, 1 + month / 10)
    assert cli("report", "--history").code == 0
    page = Path("reports/index.html").read_text("utf-8")
    assert "<h1>1 of 2 gated metrics drifted past the margin between ant and elk</h1>" in page
    assert "worse by 0.50, where the gate allows 0.15. No single step was that large" in page
    rows = list(csv.DictReader(Path("reports/history.csv").read_text().splitlines()))
    gaps = [row for row in rows if row["metric"] == "stereotype_gap"]
    assert [row["name"] for row in gaps] == names and {row["metric"] for row in rows} == {
        "stereotype_gap",
        "offset",
    }
    assert [float(row["change"]) for row in gaps] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.5], abs=1e-5)
    assert all(float(row["low"]) < float(row["value"]) < float(row["high"]) for row in rows)
    assert Path("reports/charts/history.pdf").is_file()


def test_the_order_given_wins_and_undated_runs_come_first():
    late, early = release("a", 9), release("b", 2)
    given = load_runs([late.path, early.path])
    assert [run.name for run in given] == ["a", "b"] and "not the order of their dates" in notes(
        history_under_policy(given, None)
    )
    release("v10", ""), release("v9", "")
    by_date = load_runs([])
    assert [run.name for run in by_date] == ["v9", "v10", "b", "a"]
    assert "No date is stored for v9 and v10" in notes(history_under_policy(by_date, None))


def test_a_run_that_was_scored_otherwise_is_left_out_and_named():
    runs = [release("a", 1), release("b", 2, 0, options={"mitigation": "online"}), release("c", 3)]
    history = history_under_policy(runs, None)
    assert [point.x for point in history.charts[0].panels[0].points] == [0, 2]
    assert history.headline.startswith("No gated metric") and "The plots of WinoBias leave out b." in notes(
        history
    )


def test_notes_that_differ_only_in_the_run_or_the_task_are_given_once():
    weak = {"competence": 0, "tasks": [*BRIEF, "alice_bob"]}
    runs = [release("a", 1, **weak), release("b", 2, tasks=["sq"]), release("c", 3, offset=3, **weak)]
    *drifts, left_out, caution = history_under_policy(runs, None).findings
    assert [drift.topic for drift in drifts] == ["WinoBias: Offset", "Man & Woman: F1", "Alice & Bob: F1"]
    assert "of WinoBias, Man & Woman and Alice & Bob leave out b." in left_out.text
    assert caution.topic == "Caution for a and c" and "near chance" in caution.text


def test_a_policy_chooses_the_metrics_and_margins():
    Path("policy.toml").write_text(
        'version = 2\ndefaults = false\n[[rule]]\ntask = "*"\nmetric = "stereotype_gap"\nmargin = 0.05\n'
    )
    history = history_under_policy([release("a", 1), release("b", 2, 1.1)], Path("policy.toml"))
    assert history.headline.startswith("1 of 1") and "No single step" not in notes(history)


def test_a_history_of_one_run_is_refused(cli):
    release("a", 1)
    done = cli("report", "--history")
    assert done.code == 3 and "needs two runs" in done.err and not Path("reports").exists()
    assert cli("report", "--policy", "policy.toml").code == 2


def test_the_headline_names_only_runs_that_were_compared():
    history = history_under_policy([release("a", 1), release("b", 2), release("c", 3, tasks=["sq"])], None)
    assert history.headline.endswith("between a and b. The latest run, c, could not be compared on 2 of 2")


def test_a_broken_limit_is_in_the_headline():
    Path("policy.toml").write_text(
        'version = 2\n[[rule]]\ntask = "*"\nmetric = "stereotype_gap"\nmax = 0.5\n'
    )
    history = history_under_policy([release("a", 1), release("b", 2)], Path("policy.toml"))
    assert "limits are broken on 1 of 2" in history.headline and "above the limit of 0.5" in notes(history)


def with_waiver(gaps, terms, rule=""):
    """The history of releases a, b and c, under a policy that waives the stereotype gap."""
    target = 'task = "winobias_type2"\nmetric = "stereotype_gap"\n'
    rule = f"[[rule]]\n{target}{rule}\n" if rule else ""
    Path("policy.toml").write_text(f'version = 2\n{rule}[[waiver]]\n{target}reason = "New <b>data"\n{terms}')
    runs = [release(name, month, gap) for month, (name, gap) in enumerate(zip("abc", gaps, strict=True), 1)]
    return history_under_policy(runs, Path("policy.toml"))


@pytest.mark.parametrize(
    ("gaps", "terms", "rule", "styles"),
    [
        ((1, 1.2, 1.5), "expires = 2999-01-31", "", ["plain", "waived", "waived"]),
        ((1, 1.2, 1.5), "expires = 2999-01-31\nup_to = 0.4", "", ["plain", "waived", "bad"]),
        ((1, 1.2, 1.5), "expires = 2020-01-31", "", ["plain", "bad", "bad"]),
        ((1.5, 1, 1.2), "expires = 2999-01-31", "", ["plain", "plain", "waived"]),
        ((1, 1, 1.1), "expires = 2999-01-31", "", ["plain", "plain", "plain"]),
        ((1, 1, 1.1), "expires = 2999-01-31", "max = 1", ["plain", "plain", "waived"]),
    ],
)
def test_a_run_that_only_a_waiver_lets_through_is_marked(gaps, terms, rule, styles):
    history = with_waiver(gaps, terms, rule)
    waived = [style == "waived" for style in styles]
    assert [point.style for point in history.charts[0].panels[0].points] == styles
    assert [row[2].beside == "waived" for row in history.tables[0].cells()] == waived
    assert [
        row["waived"] == "1" for row in csv.DictReader(history.csv_files["history.csv"].splitlines())
    ] == waived + [False] * 3
    assert ("Only a waiver lets 1 of 2 pass" in history.headline) == waived[-1]
    assert ("waived" in history.charts[0].legend) == any(waived)
    assert ("expired on 2020-01-31" in notes(history)) == ("2020" in terms)


def test_the_page_gives_a_waivers_reason_expiry_and_bound():
    history = with_waiver((1, 1.2, 1.5), "expires = 2999-01-31\nup_to = 0.4")
    page = text_files(build_report([], history))["index.html"]
    assert "up to 0.4 until 2999-01-31. Its reason is “New &lt;b&gt;data”. Without it, b would fail." in page
    assert "by more than its waiver allows" in page and "ideal 0; waived until 2999-01-31, up to 0.4" in page
    assert [plot.title.endswith("(has a waiver)") for plot in history.charts[0].panels] == [True, False]


def test_a_waiver_on_a_check_without_a_plot_is_listed():
    waiver = 'task = "*"\nmetric = "worst_group"\nreason = "Judges"\nup_to = 2\nexpires = 2999-01-31'
    Path("policy.toml").write_text(f"version = 2\n[[waiver]]\n{waiver}")
    history = history_under_policy([release("a", 1, 1), release("b", 2, 1.2)], Path("policy.toml"))
    assert "worst_group on WinoBias (waived until 2999-01-31, up to 2). Its reason is “Judges”" in notes(
        history
    )


def test_a_long_history_shows_its_progress(cli, monkeypatch):
    monkeypatch.setattr("biasbench.report.progress._WORTH_SHOWING", 2)
    release("a", 1), release("b", 2)
    done = cli("report", "--history", "--no-chart-files")
    assert "Reading: 2 runs" in done.err and "History of WinoBias: 2 runs" in done.err
