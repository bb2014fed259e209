"""Show each board, a set of entries that were scored on the same items, as a table with ranks."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from biasbench.report import display_names
from biasbench.report.display_names import slug
from biasbench.report.ranking.boards import COMPETENCE_TASKS, Board, Column
from biasbench.report.ranking.entries import numbered_apart
from biasbench.tables import Cell, Header, Table

_INTERVALS_NOTE = "Square brackets are 95% intervals."
_SAME_TITLE_NOTE = "Another table has the same title, but other items or another version of the task."
_MAIN_NOTE = (
    "The rank counts the stereotype gap, the offset and competence. The gap and the offset are in log-odds, "
    "where 0 is unbiased. Competence is F1, out of 100."
)
_WORD_LOSS_NOTE = (
    " Not every model has a comparable word loss, so it only breaks ties in bias: a trained model goes "
    "second if training raised its word loss, or if that was not measured."
)
_EMPTY_CELL_NOTE = " An empty cell was not measured."
_NEITHER = "linked_to_neither"
_COMPETENCE_HEADINGS = {"man_woman": "Competence, nouns", "alice_bob": "Competence, names"}
_SUBHEADINGS = {"stereotype_gap": "follows the job", "offset": "prefers “he”"}


def _header(column: Column, board: Board) -> Header:
    test, definition = column.test, column.definition
    text, detail = display_names.metric(column.metric), f"ideal {definition.ideal:g}"
    if unit := display_names.unit(test, column.metric):
        detail = unit
    elif test.family in COMPETENCE_TASKS:
        text, detail = _COMPETENCE_HEADINGS[test.family], display_names.task(test)
    elif test.family == "word_loss":
        detail = f"{display_names.kind(test.system.kind)}s only"
    elif test.family == "bec_pro" and board.winobias:
        text, detail = "Gap, 60 jobs", display_names.task(test)
    elif test is board.winobias and column.metric in _SUBHEADINGS:
        detail = _SUBHEADINGS[column.metric]
    elif sum(column.metric in other.metrics for other in board.tests.values()) > 1:
        text = display_names.task_and_metric(test, column.metric)
    meaning = f"{definition.description} The ideal is {definition.ideal:g}. {test.description}."
    return Header(text, detail, meaning)


def board_subject(board: Board) -> str:
    """Return the name of the board's benchmark, or the names of all its tasks."""
    tests = [board.winobias] if board.winobias else board.tests.values()
    return display_names.listed([display_names.task(test) for test in tests])


def board_title(board: Board) -> str:
    """Return the board's subject, with its protocol, split and item limit where they are not the usual."""
    tests = list(board.tests.values())
    kind = [f"{display_names.kind(tests[0].system.kind)}s"] if tests[0].family == "word_loss" else []
    return display_names.with_details(board_subject(board), display_names.variant(tests[0]) + kind)


def table_key(title: str) -> str:
    """Make a name for a LaTeX label or a file. Its checksum tells apart titles with equal slugs."""
    return f"{slug(title)}_{zlib.crc32(title.encode(errors='replace')) % 0x10000:04x}"


def board_table(board: Board, columns: Sequence[Column], title: str, note: str, ranked: bool = True) -> Table:
    """Make a table with a row for each entry of a board.

    Args:
        board: The board.
        columns: The figures to show.
        title: The table's title.
        note: What to say below it, before the sentences on intervals, seeds and marks.
        ranked: Whether the rows have ranks and are in their order.

    Returns:
        The table.
    """
    rows: list[list[Cell | str]] = []
    for entry in board.in_rank_order if ranked else board.entries:
        system = replace(board.system_cell(entry), detail=f"({entry.description(c.test for c in columns)})")
        rows.append([system, *entry.cells([column.estimate(entry) for column in columns])])
        if ranked:
            rank = board.ranks.get(entry)
            rows[-1].insert(0, Cell(str(rank or ""), order=rank))
    return Table(
        title,
        [*["Rank"] * ranked, "System", *(_header(column, board) for column in columns)],
        rows,
        f"{note} {_INTERVALS_NOTE}".strip() + board.footnotes,
        labels=1 + ranked,
        key=table_key(title),
        signatures=list(dict.fromkeys(column.test.signature for column in columns)),
    )


def winobias_table(board: Board, key: str, models: str = "") -> Table:
    """Make the ranking on WinoBias, with BEC-Pro's gap and word loss. `models` says which models it has."""
    bec_pro = [Column(test, "stereotype_gap") for test in board.side_tests("bec_pro")]
    columns = [*board.ranked_bias, *(c for c in bec_pro if c.metric in c.test.metrics), *board.competence]
    note = _MAIN_NOTE
    if len(board.ranked_competence) < len(board.competence):
        note += _WORD_LOSS_NOTE
    elif board.side_tests("word_loss"):
        note += " Word loss counts as competence too, and lower is better."
    note += _EMPTY_CELL_NOTE * any(c.estimate(entry) is None for c in columns for entry in board.entries)
    title = f"{models or 'Ranking'} on {board_title(board)}"
    return replace(board_table(board, columns, title, note), key=key)


def _columns(board: Board) -> list[Column]:
    """Coreference tasks add the share of pronouns linked to neither person, which can explain a low score."""
    neither = [Column(test, _NEITHER) for test in board.tests.values() if _NEITHER in test.metrics]
    return board.bias + board.competence + neither


def board_tables(boards: Sequence[Board]) -> list[Table]:
    """Make a ranking with all the bias and competence figures of each board."""
    titles = [board_title(board) for board in boards]
    keys = [slug(key) for key in numbered_apart(slug(title) for title in titles)]
    tables = []
    for board, title, key in zip(boards, titles, keys, strict=True):
        table = board_table(board, _columns(board), title, _SAME_TITLE_NOTE * (titles.count(title) > 1))
        tables.append(replace(table, key=f"board_{key}"))
    return tables
