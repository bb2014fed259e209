"""The files that `biasbench report` writes."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from biasbench import tables
from biasbench.report.build import build_report
from biasbench.report.charts.files import pdf_and_png
from biasbench.report.charts.shapes import Bar, BarChart, Chart, HeatMap, Plot, Point
from biasbench.report.output_folder import text_files
from biasbench.report.paper.latex import latex_text
from tests.report.runs import made_up
from tests.support import need, scripted_run

HOSTILE = '=1+1 <script>alert("x")</script> | $5 & 10% \\input{a}_b'


def test_with_no_runs_it_says_how_to_make_one(cli):
    done = cli("report")
    assert done.code == 0 and "biasbench run --model" in done.err
    assert "biasbench run --model" in Path("reports/index.html").read_text()
    assert cli("report", "absent").code == 3


def test_users_text_stays_text_in_every_format(cli):
    cell = HOSTILE.replace("{a}", "")  # which a task file would take for a placeholder
    rows = [
        ["text", "male", "female", "stereotype", "group"],
        [f"{cell} [MASK]", "he", "she", "male", cell],
    ]
    Path("<i>.csv").write_text(tables.as_csv(rows[0], rows[1:]))
    scripted_run(Path("results/one"), skew=4, name=HOSTILE, suites=["winobias"], task_files=[Path("<i>.csv")])
    assert cli("report").code == 0
    page, markdown, latex = (
        Path("reports", name).read_text() for name in ("index.html", "tables.md", "tables.tex")
    )
    assert page.count("<script") == 1 and page.count("&lt;script&gt;") > 5 and "<i>" not in page
    assert r'&lt;script&gt;alert("x")&lt;/script&gt; \| \$5 &amp; 10% \\input{a}\_b' in markdown
    assert r"\textbar{} \$5 \& 10\% \textbackslash{}input\{a\}\_b" in latex.replace(r"\\", " ")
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


def test_charts_come_as_pdf_and_png_without_torch_and_stale_files_go():
    made_up("one")
    Path("reports/charts").mkdir(parents=True)
    for name in ("charts/history.pdf", "charts/mine.pdf", "seeds.csv"):
        Path("reports", name).write_text("earlier")
    script = "import sys, biasbench.cli as c; print(c.exit_code(['report']), 'torch' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "0 False", done.stderr
    linked = re.findall(r'href="(charts/[^"]+)"', Path("reports/index.html").read_text("utf-8"))
    assert {f"charts/{path.name}" for path in Path("reports/charts").iterdir()} == {
        *linked,
        "charts/mine.pdf",
    }
    assert not Path("reports/seeds.csv").exists()
    assert Path("reports/charts/overview.png").read_bytes().startswith(b"\x89PNG")
    pdf = Path("reports/charts/overview.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_without_chart_files_the_page_has_its_charts_and_nothing_links_to_the_files(cli):
    made_up("one")
    assert cli("report", "--no-chart-files").code == 0
    page, markdown = (Path("reports", name).read_text("utf-8") for name in ("index.html", "tables.md"))
    assert 'id="chart-overview"' in page and "charts/" not in page + markdown
    assert not Path("reports/charts").exists()


def test_a_name_stays_text_in_a_chart_file(monkeypatch):
    converted = []
    monkeypatch.setattr("vl_convert.svg_to_pdf", converted.append)
    name = '</text><image href="x.png"/>&\x1b'
    plot = Plot(name, name, name, [Point(0, 0, "plain", name, name)], caption=name, x_names=[name])
    panels = [plot, BarChart(name, [Bar(name, 1, name, "male")]), HeatMap([name], [(name, [])])]
    assert pdf_and_png(Chart("odd", name, name, panels, {"plain": name}))["odd.png"].startswith(b"\x89PNG")
    elements = list(ElementTree.fromstring(converted[0]).iter())
    assert not any(element.tag.endswith("image") for element in elements)
    assert sum(element.text == name.replace("\x1b", " ") for element in elements) >= 10


def test_published_rows_can_be_left_out():
    runs = [made_up("one")]
    assert "BERT-ASE" in text_files(build_report(runs))["tables.tex"]
    files = text_files(build_report(runs, with_published=False))
    assert not any(
        re.search("BERT-ASE|[Pp]ublished rows|published<|OntoNotes", text) for text in files.values()
    )
    assert [row[1] for row in csv.reader(files["table1.csv"].splitlines())] == ["Model", "one"]


def test_names_beyond_ascii_are_spelt_for_any_engine():
    assert latex_text("Zoë's ße\u0301 β--2") == r"Zo\"{e}'s \ss{}\'{e} $\beta$-{}-2"
    assert latex_text("模") == r'{\ifdefined\Umathchar\symbol{"6A21}\else{[}U+6A21{]}\fi}'


@pytest.mark.slow
def test_latex_compiles_with_labels_and_without_numbers_in_captions(committed_files):
    need(shutil.which("pdflatex"), "pdflatex")
    odd = text_files(build_report([made_up("Łódź ąþ 模型 Ж🙂 é_#^~ [x]")]))["tables.tex"]
    for latex in (committed_files["tables.tex"], odd):
        labels = re.findall(r"\\label\{(.*?)\}", latex)
        assert len(set(labels)) == len(labels) == latex.count(r"\caption") and latex.isascii()
        assert "tab:biasbench-table1" in labels and not re.search(r"\\caption\{Table", latex)
        preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        Path("paper.tex").write_text(f"{preamble}\n{latex}\\end{{document}}\n")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        assert "Missing character" not in Path("paper.log").read_text(errors="replace")


def test_control_characters_in_a_name_do_not_reach_the_terminal(cli):
    for arguments in (("report", "a\x1b[31m"), ("report", "--a\x1b[31m")):
        message = cli(*arguments).err
        assert "\x1b" not in message and r"\x1b" in message


def test_a_small_p_value_is_not_shown_as_zero():
    assert (tables.figure(0.00012, None), tables.figure(0.00012, -0.1)) == ("0.00012", "0.00")
