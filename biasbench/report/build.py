"""Compute everything that a report shows, without writing any file."""

from collections.abc import Sequence
from dataclasses import dataclass

from biasbench.report.charts import comparisons
from biasbench.report.charts.shapes import Chart
from biasbench.report.history.section import History
from biasbench.report.page.first_screen import Summary, summarise
from biasbench.report.paper.paper_tables import paper_table
from biasbench.report.paper.published import STUDIES
from biasbench.report.paper.study_tables import study_table
from biasbench.report.ranking.board_tables import board_tables
from biasbench.report.ranking.boards import group_into_boards
from biasbench.report.ranking.entries import Entry, group_into_entries
from biasbench.results.model import Run
from biasbench.tables import Table


@dataclass(frozen=True)
class Report:
    """The content of a report. The templates render it as HTML, Markdown and LaTeX."""

    entries: Sequence[Entry]
    history: History | None
    summary: Summary | None
    """The first screen's text. Like `overview`, it is None unless the runs include WinoBias."""
    overview: Chart | None
    """The first screen's chart."""
    boards: Sequence[Table]
    """The rankings, with the main one first."""
    paper: Sequence[Table]
    """Tables 1 and 2 of the BERT-ASE paper."""
    studies: Sequence[Table]
    """The tables of other studies."""
    further_charts: Sequence[Chart]
    with_published: bool

    @property
    def charts(self) -> list[Chart]:
        """Every chart, in the order of the page."""
        leading = (self.history.chart if self.history else None, self.overview)
        return [*filter(None, leading), *self.further_charts]


def build_report(runs: Sequence[Run], history: History | None = None, with_published: bool = True) -> Report:
    """Compute a report's tables, charts and sentences.

    Args:
        runs: The runs to show. There may be none.
        history: A history of the gated metrics, with which the page then opens.
        with_published: Whether the tables include the rows that other studies published.

    Returns:
        The content, which `output_folder.write_report` writes.
    """
    entries = group_into_entries(runs)
    boards = group_into_boards(entries)
    main = boards[0] if boards else None
    summary = summarise(boards) if boards else None
    paper = [paper_table(which, entries, with_published) for which in (1, 2)]
    return Report(
        entries=entries,
        history=history,
        summary=summary,
        overview=comparisons.overview(main, summary.leader) if main and summary else None,
        boards=board_tables(boards),
        paper=[table for table in paper if table.rows],
        studies=[table for study in STUDIES if (table := study_table(study, entries, with_published))],
        further_charts=comparisons.further_charts(entries, main),
        with_published=with_published,
    )
