"""Writing the report folder: one self-contained page, with its tables and charts in other formats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from biasbench import tables
from biasbench.files import write_atomically
from biasbench.report import charts, profiles, words
from biasbench.report.answer import Answer, answer
from biasbench.report.boards import boards
from biasbench.report.entries import Entry, distinct, entries
from biasbench.report.history import History
from biasbench.report.latex import as_latex
from biasbench.report.layout import Layout
from biasbench.report.leaderboard import leaderboard
from biasbench.report.paper_tables import paper_table, study_table
from biasbench.report.pooling import Pooled
from biasbench.report.published import STUDIES
from biasbench.report.shapes import STYLES, Chart
from biasbench.results.model import RECORD_COLUMNS, Run
from biasbench.tables import Table
from biasbench.version import VERSION

_PICTURES = "charts"
_OPTIONAL_FILES = (
    *("history.csv", "seeds.csv", "table[12].csv"),
    *(f"{study.key}.csv" for study in STUDIES),
    *(f"{_PICTURES}/{key}.{form}" for key in charts.KEYS for form in ("pdf", "png")),
)


@dataclass(frozen=True)
class Report:
    entries: Sequence[Entry]
    history: History | None
    answer: Answer | None
    overview: Chart | None
    boards: Sequence[Table]
    """The main one first."""
    paper: Sequence[Table]
    studies: Sequence[Table]
    further_charts: Sequence[Chart]
    with_published: bool

    @property
    def charts(self) -> list[Chart]:
        leading = (self.history.chart if self.history else None, self.overview)
        return [*filter(None, leading), *self.further_charts]


def build_report(runs: Sequence[Run], history: History | None = None, with_published: bool = True) -> Report:
    systems = entries(runs)
    ranked = boards(systems)
    main = ranked[0] if ranked else None
    lead = answer(main) if main else None
    paper = [paper_table(which, systems, with_published) for which in (1, 2)]
    return Report(
        entries=systems,
        history=history,
        answer=lead,
        overview=charts.overview(main, lead.leader) if main and lead else None,
        boards=leaderboard(ranked),
        paper=[table for table in paper if table.rows],
        studies=[table for study in STUDIES if (table := study_table(study, systems, with_published))],
        further_charts=charts.further_charts(systems, main),
        with_published=with_published,
    )


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("biasbench.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"markdown": tables.as_markdown, "plain": tables.markdown_text, "latex": as_latex}
    environment.globals |= {"Layout": Layout, "STYLES": STYLES, "LIMITS": words.LIMITS}
    environment.globals |= {"version": VERSION, "profiles": profiles, "pictures": _PICTURES}
    return environment


def _table_csv(table: Table) -> str:
    """Bare figures, so that a spreadsheet can compute with them. leaderboard.csv has the intervals."""
    headers = [header.code or header.text for header in table.columns()]
    return tables.as_csv(headers, [[cell.text for cell in row] for row in table.cells(repeat_groups=True)])


def _run_records(systems: Sequence[Entry]) -> Iterator[tuple[object, ...]]:
    runs = [run for entry in systems for run in entry.seeds]
    for run, name in zip(runs, distinct(run.name for run in runs), strict=True):
        yield from Run(name, run.results).records()


def _seed_records(systems: Sequence[Entry]) -> Iterator[tuple[object, ...]]:
    for entry in systems:
        estimates = [estimate for result in entry.results for estimate in result.metrics.values()]
        for record, estimate in zip(Run(entry.label, entry.results).records(), estimates, strict=True):
            if isinstance(estimate, Pooled):
                yield (*record, len(estimate.seeds), estimate.spread)


def text_files(report: Report) -> dict[str, str]:
    environment = _environment()
    files = {
        name: environment.get_template(name).render(report=report)
        for name in ("index.html", "tables.md", "tables.tex")
    }
    files |= {f"{table.key}.csv": _table_csv(table) for table in (*report.paper, *report.studies)}
    files["leaderboard.csv"] = tables.as_csv(RECORD_COLUMNS, list(_run_records(report.entries)))
    if means := list(_seed_records(report.entries)):
        files["seeds.csv"] = tables.as_csv((*RECORD_COLUMNS, "seeds", "spread"), means)
    if report.history:
        files["history.csv"] = report.history.csv
    return files


def write_report(report: Report, folder: Path) -> Path:
    """Files of an earlier report that this one lacks are removed, so that none is out of date."""
    from biasbench.report.pictures import pictures

    files = {folder / name: text.encode(errors="replace") for name, text in text_files(report).items()}
    for chart in report.charts:
        files |= {folder / _PICTURES / name: content for name, content in pictures(chart).items()}
    for path, content in files.items():
        write_atomically(path, content)
    for pattern in _OPTIONAL_FILES:
        for path in set(folder.glob(pattern)) - files.keys():
            path.unlink()
    return folder / "index.html"
