"""The boards as tables."""

import re
from collections.abc import Sequence

from biasbench.report import words
from biasbench.report.boards import BASELINES, Board, Column
from biasbench.report.entries import FLAG, distinct, footnotes
from biasbench.tables import Cell, Header, Table

_READING = "Square brackets are 95% intervals."
_TWIN = " Another board has this title, but other items or another version of the task."
_MAIN_NOTE = (
    "Rank counts the gap, the offset and competence. Gap and offset are log-odds: 0 is unbiased, and 0.7 "
    f"doubles the odds. Competence is F1, out of 100. {_READING}"
)
_LOSS_NOT_RANKED = (
    " Not every model has a comparable word loss, so it only parts models that are level in bias: one whose "
    "training raised it, or that cannot show otherwise, goes second."
)
_BLANK = " An empty cell was not measured."
_COMPETENCE = {"man_woman": "Competence, nouns", "alice_bob": "Competence, names"}
_IN_PLAIN_WORDS = {"stereotype_gap": "follows the job", "offset": "leans to “he”"}


def _header(column: Column, board: Board) -> Header:
    test, about = column.test, column.about
    text, detail = words.metric(column.metric), f"ideal {about.ideal:g}"
    if test.family in BASELINES:
        text, detail = _COMPETENCE[test.family], words.task(test)
    elif test.family == "word_loss":
        detail = f"{words.kind(test.system.kind)}s only"
    elif test.family == "bec_pro" and board.winobias:
        text, detail = "Gap, 60 jobs", words.task(test)
    elif test is board.winobias and column.metric in _IN_PLAIN_WORDS:
        detail = _IN_PLAIN_WORDS[column.metric]
    elif sum(column.metric in other.metrics for other in board.tests.values()) > 1:
        text = words.task_and_metric(test, column.metric)
    return Header(text, detail, f"{about.description} The ideal is {about.ideal:g}. {test.description}.")


def _title(board: Board) -> str:
    tests = list(board.tests.values())
    subject = words.task(board.winobias) if board.winobias else words.listed([words.task(t) for t in tests])
    kind = [f"{words.kind(tests[0].system.kind)}s"] if tests[0].family == "word_loss" else []
    return words.titled(subject, words.variant(tests[0]) + kind)


def _table(board: Board, columns: Sequence[Column], title: str, note: str, key: str) -> Table:
    ranks = board.ranks()
    rows: list[list[Cell | str]] = []
    for entry in [*ranks, *(entry for entry in board.entries if entry not in ranks)]:
        place = Cell(str(ranks[entry]), order=ranks[entry]) if entry in ranks else Cell("")
        description = entry.description(column.test for column in columns)
        system = Cell(entry.label + f" {FLAG}" * board.near_chance(entry), f"({description})")
        rows.append([place, system, *entry.cells([column.of(entry) for column in columns])])
    return Table(
        title,
        ["Rank", "System", *(_header(column, board) for column in columns)],
        rows,
        note + footnotes(board.entries, any(map(board.near_chance, board.entries))),
        labels=2,
        key=key,
        signatures=list(dict.fromkeys(column.test.signature for column in columns)),
    )


def slug(text: str) -> str:
    """For a file name or a LaTeX label."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower())[:60].strip("_") or "own"


def _main_table(board: Board) -> Table:
    second_look = [Column(test, "stereotype_gap") for test in board.extras("bec_pro")]
    columns = [*board.ranked_bias, *(c for c in second_look if c.metric in c.test.metrics), *board.competence]
    note = _MAIN_NOTE + _LOSS_NOT_RANKED * (len(board.ranked_competence) < len(board.competence))
    note += _BLANK * any(column.of(entry) is None for column in columns for entry in board.entries)
    return _table(board, columns, f"Ranking on {_title(board)}", note, "ranking")


def leaderboard(boards: Sequence[Board]) -> list[Table]:
    """The main board first. Where that is WinoBias, its other columns are in Table 1 or in a board below."""
    found = []
    if boards and (test := boards[0].winobias):
        found.append(_main_table(boards[0]))
        if (test.protocol, test.split, test.limit) == ("paper", "test", None):
            boards = boards[1:]
    titles = [_title(board) for board in boards]
    keys = [slug(key) for key in distinct(slug(title) for title in titles)]
    for board, title, key in zip(boards, titles, keys, strict=True):
        note = _READING + _TWIN * (titles.count(title) > 1)
        found.append(_table(board, board.bias + board.competence, title, note, f"board_{key}"))
    return found
