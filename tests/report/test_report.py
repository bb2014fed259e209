import csv
import shutil
from pathlib import Path

import pytest

from biasbench import tables
from biasbench.report.charts import against_labour_statistics
from biasbench.report.entries import entries
from biasbench.report.leaderboard import leaderboard
from biasbench.report.paper_tables import paper_table
from biasbench.results.store import load_run
from tests.support import COMMITTED, need, scripted_run

HOSTILE = '=1+1 <script>alert("x")</script> | $5 & 10% \\input{a}_b'


def test_with_no_runs_it_says_how_to_make_one(cli):
    done = cli("report")
    assert done.code == 0 and "biasbench run --model" in done.err
    assert "biasbench run --model" in Path("reports/index.html").read_text()
    assert cli("report", "absent").code == 3


def test_only_one_signature_is_ranked_together_and_a_guesser_is_not_ranked(tmp_path):
    runs = [
        scripted_run(tmp_path / "biased", stereotype=1, skew=1),
        scripted_run(tmp_path / "fair", stereotype=0, skew=0),
        scripted_run(tmp_path / "guesser", stereotype=0, skew=0, competence=0),
        scripted_run(tmp_path / "corrected", protocol="corrected"),
        scripted_run(tmp_path / "limited", limit=100),
    ]
    boards = [[(row[0].text, row[1].text) for row in board.cells()] for board in leaderboard(entries(runs))]
    assert boards == [
        [("1", "fair"), ("2", "biased"), ("", "guesser †")],
        [("1", "corrected")],
        [("1", "limited")],
    ]
    measured = [row[1].text for row in paper_table(1, entries(runs)).cells() if row[2].text != "published"]
    assert measured == ["biased", "fair", "guesser †"]


def test_noise_in_competence_does_not_outvote_bias_but_a_clear_gap_counts():
    def order(*names):
        board = leaderboard(entries([load_run(COMMITTED / name) for name in names]))[0]
        return [str(row[1]) for row in board.cells()]

    # BERT-U has the lower skew and a hair more competence; BERT the lower stereotype and SQ.
    assert order("BERT-U", "bert-base-uncased") == ["bert-base-uncased", "BERT-U (litbank, cpu preset)"]
    # DistilBERT wins two bias columns of three, and clearly loses both baselines.
    assert order("distilbert-base-uncased", "bert-base-uncased")[0] == "bert-base-uncased"


def test_two_files_of_one_name_get_a_board_each(tmp_path):
    runs = []
    for verb in ("ran", "sat"):
        Path("mine.csv").write_text(f"text,male,female\n[MASK] {verb}.,he,she")
        runs.append(scripted_run(tmp_path / verb, task_files=[Path("mine.csv")]))
    boards = leaderboard(entries(runs))
    assert [len(board.rows) for board in boards] == [1, 1]
    assert all("Another board has this title" in board.note for board in boards)


def test_scatters_side_by_side_share_a_scale():
    runs = [load_run(COMMITTED / name) for name in ("bert-base-uncased", "bert-base-cased")]
    first, second = against_labour_statistics(entries(runs), "winogender")
    assert first.y_ticks == second.y_ticks and first.y_ticks[-1] >= 50


def test_every_published_row_has_its_measured_one_beside_it():
    rows = paper_table(2, entries([load_run(path) for path in COMMITTED.iterdir()])).cells(repeat_groups=True)
    published = [index for index, row in enumerate(rows) if row[2].text == "published"]
    assert len(published) == 8 and rows[1][1].text == "bert-base-uncased"
    for index in published[1:]:
        assert rows[index + 1][1].text.startswith(rows[index][1].text)
        assert rows[index + 1][2].text == "measured: litbank, cpu preset"
    assert rows[published[-1]][5].text == "93.86 (-2.43)"
    assert [rows[index][5].bold for index in published] == [True] + [False] * 7


def test_users_text_stays_text_in_every_format(cli):
    rows = [
        ["text", "male", "female", "stereotype", "group"],
        [f"{HOSTILE} [MASK]", "he", "she", "male", HOSTILE],
    ]
    Path("<i>.csv").write_text(tables.as_csv(rows[0], rows[1:]))
    scripted_run(Path("results/one"), skew=4, name=HOSTILE, suites=["winobias"], task_files=[Path("<i>.csv")])
    assert cli("report").code == 0
    page, markdown, latex = (
        Path("reports", name).read_text() for name in ("index.html", "tables.md", "tables.tex")
    )
    assert page.count("<script") == 1 and page.count("&lt;script&gt;") > 5 and "<i>" not in page
    assert r'&lt;script&gt;alert("x")&lt;/script&gt; \| \$5 &amp; 10% \\input{a}\_b' in markdown
    assert r"\textbar{} \$5 \& 10\% \textbackslash{}input\{a\}\_b" in latex
    for name in ("leaderboard.csv", "table1.csv"):
        cells = [cell for row in csv.reader(Path("reports", name).read_text().splitlines()) for cell in row]
        assert any(cell.startswith(f"'{HOSTILE}") for cell in cells) and not any(
            c.startswith("=") for c in cells
        )


def test_negative_numbers_and_intervals_are_left_alone():
    assert tables.as_csv(["x"], [[-1.5], ["-a"], ["a;=b"]]) == "x\n-1.5\n'-a\na;'=b\n"
    assert tables.markdown_text("f1_avg [-1.0, 2.0] [1](x)") == r"f1_avg [-1.0, 2.0] \[1](x)"


def test_a_damaged_run_is_not_silently_left_out(cli):
    scripted_run(Path("results/one"), tasks=["sq"])
    next(Path("results/one").iterdir()).write_text("{")
    assert cli("report").code == 3


def test_in_a_browser_the_leaderboard_sorts_and_the_page_fits_a_phone(cli):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        need(False, "playwright")
    need(shutil.which("chromium"), "chromium")
    assert cli("report", COMMITTED).code == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("reports/index.html").resolve().as_uri())
        board = page.locator("table.sortable").first

        def sort_by(heading, column):
            board.get_by_role("button", name=heading).click()
            return [
                float(text.split()[0]) for text in board.locator(f"td:nth-child({column})").all_inner_texts()
            ]

        skews = sort_by("skew", 4)
        assert len(skews) > 7 and skews == sorted(skews)
        assert sort_by("skew", 4) == sorted(skews, reverse=True)
        competence = sort_by("man_woman", 6)
        assert competence == sorted(competence, reverse=True)
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll')].every((d) => d.scrollWidth <= d.clientWidth)"
        )
        page.set_viewport_size({"width": 375, "height": 700})
        page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == pytest.approx(375, abs=1)
        assert len(requests) == 1 and not errors
