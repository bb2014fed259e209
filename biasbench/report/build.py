"""Compute everything that a report shows, without writing any file."""

from collections.abc import Sequence
from dataclasses import dataclass

from biasbench.report.charts.shapes import Chart
from biasbench.report.ranking.boards import group_into_boards
from biasbench.report.ranking.entries import Entry, group_into_entries
from biasbench.report.sections import benchmarks, chat_models, classifiers, language_models, methods, rankers
from biasbench.report.sections.section import Section
from biasbench.report.sections.text_pairs import boards_of
from biasbench.results.model import Run
from biasbench.tables import Table


@dataclass(frozen=True)
class Report:
    """The content of a report. The templates render it as HTML, Markdown and LaTeX."""

    entries: Sequence[Entry]
    sections: Sequence[Section]

    @property
    def tables(self) -> list[Table]:
        """Every table, in the order of the page."""
        return [table for section in self.sections for table in section.tables]

    @property
    def charts(self) -> list[Chart]:
        """Every chart, in the order of the page."""
        return [chart for section in self.sections for chart in section.charts]


def build_report(
    runs: Sequence[Run],
    history: Section | None = None,
    with_published: bool = True,
    bases: Sequence[tuple[str, str]] = (),
) -> Report:
    """Compute a report's tables, charts and sentences.

    Args:
        runs: The runs to show. There may be none.
        history: A history of the gated metrics, with which the page then opens.
        with_published: Whether the tables include the rows that other studies published.
        bases: Pairs of a run's name and its base model's, for checkpoints that biasbench did not train.

    Returns:
        The content, which `output_folder.write_report` writes.
    """
    entries = group_into_entries(runs, bases)
    every_board = group_into_boards(entries)
    of_classifiers, of_rankers = (boards_of(kind.FAMILIES, every_board) for kind in (classifiers, rankers))
    of_chat_models = [board for family in chat_models.FAMILIES for board in boards_of([family], every_board)]
    in_own_sections = [*of_classifiers, *of_rankers, *of_chat_models]
    boards = [board for board in every_board if board not in in_own_sections]

    # These two lists are the page's contents. Each function returns no section if it has nothing to show.
    # A new kind of model goes into the first list, and takes its boards out of `boards` as those above do.
    for_a_release = [
        *([history] if history else []),
        *language_models.public_models(boards),
        *chat_models.sections(of_chat_models),
        *classifiers.sections(of_classifiers),
        *rankers.sections(of_rankers),
        *benchmarks.main_benchmark(boards),
    ]
    rankings = language_models.debiased_models(boards)
    for_research = [
        *rankings[:1],  # Its headline opens the page if there is nothing for a release.
        *methods.sections(entries, with_published),
        *rankings[1:],
        *benchmarks.paper_tables(entries, with_published, only_if_measured=bool(in_own_sections)),
        *benchmarks.other_benchmarks(entries, boards, with_published),
        *benchmarks.further_charts(entries, boards),
    ]
    return Report(entries, [*for_a_release, *for_research])
