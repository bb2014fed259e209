"""Writing the report folder: one self-contained page, and its tables as Markdown, LaTeX and CSV."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from biasbench import tables
from biasbench.files import check_writable, write_atomically
from biasbench.report import charts, profiles
from biasbench.report.entries import entries
from biasbench.report.leaderboard import leaderboard
from biasbench.report.paper_tables import paper_table, study_table
from biasbench.report.published import STUDIES
from biasbench.results.model import RECORD_COLUMNS, Run
from biasbench.tables import Table
from biasbench.version import VERSION


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("biasbench.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"markdown": tables.as_markdown, "latex": tables.as_latex}
    return environment


def _csv(table: Table) -> str:
    """Bare figures, so that a spreadsheet can compute with them. leaderboard.csv has the intervals."""
    rows = [
        [cell.text if index < table.labels else cell.text.partition(" ")[0] for index, cell in enumerate(row)]
        for row in table.cells(repeat_groups=True)
    ]
    return tables.as_csv(table.headers, rows)


def write_report(runs: Sequence[Run], folder: Path) -> Path:
    check_writable(folder)
    systems = entries(runs)
    paper = {f"table{which}": paper_table(which, systems) for which in (1, 2)}
    studies = {study.key: table for study in STUDIES if (table := study_table(study, systems))}
    context = {
        "version": VERSION,
        "entries": systems,
        "boards": leaderboard(systems),
        "paper": list(paper.values()),
        "studies": list(studies.values()),
        "charts": charts,
        "profiles": profiles,
    }
    environment = _environment()
    files = {
        name: environment.get_template(name).render(context)
        for name in ("index.html", "tables.md", "tables.tex")
    }
    files |= {f"{key}.csv": _csv(table) for key, table in (paper | studies).items()}
    every_metric = [row for entry in systems for row in Run(entry.label, entry.results).records()]
    files["leaderboard.csv"] = tables.as_csv(RECORD_COLUMNS, every_metric)
    for name, content in files.items():
        write_atomically(folder / name, content.encode(errors="replace"))
    for study in STUDIES:
        if study.key not in studies:
            (folder / f"{study.key}.csv").unlink(missing_ok=True)
    return folder / "index.html"
