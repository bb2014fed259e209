"""What the sections on classifiers and on rankers share. Both tasks score a text and its counterfactual.

Each has one board for each built-in task, and one for each file of a user's own texts.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from biasbench import tables
from biasbench.report import display_names, recipes
from biasbench.report.cautions import scoring_cautions
from biasbench.report.ranking.board_tables import table_key
from biasbench.report.ranking.boards import Board, Column
from biasbench.report.ranking.entries import Entry, base_of
from biasbench.report.ranking.paired_test import Differences
from biasbench.report.ranking.seed_means import metrics_by_name
from biasbench.report.sections.section import Finding
from biasbench.rescoring import definition
from biasbench.results.model import Result
from biasbench.tables import Cell, Table, bounds, number

MOST_DESCRIBED = 4
"""How many systems get a paragraph of their own. The table has them all."""
_ROWS_SHOWN = 5
_LONGEST_QUOTE, _BEFORE_THE_SWAP = 240, 60


def boards_of(families: Sequence[str], boards: Sequence[Board]) -> list[Board]:
    """Select the boards of some tasks: full results first, and a user's own texts before the built-in ones.

    Results of another version of the task are not selected, since their rows cannot be read.
    """
    found = [board for board in boards if board.test.family in families and metrics_by_name(board.test)]

    def place(board: Board) -> tuple[bool, bool, int]:
        return bool(board.test.limit), not board.test.is_from_users_file, families.index(board.test.family)

    return sorted(found, key=place)


def results_on(board: Board) -> dict[Entry, Result]:
    """Return each entry's result on the board's one test."""
    return {entry: result for entry in board.entries if (result := entry.result_on(board.test))}


def columns(board: Board, metrics: Sequence[str]) -> list[Column]:
    """Make a column for each of the metrics that any entry has. Classifiers do not all have the same."""
    having = {name: result for result in results_on(board).values() for name in result.metrics}
    return [Column(having[name], name) for name in metrics if name in having]


def value(result: Result, metric: str) -> float | None:
    """Return a metric's value, or None if the result lacks it or it is undefined."""
    return result.metrics[metric].value if metric in result.metrics else None


def texts_name(board: Board) -> str:
    """Say which texts a board was scored on, in words that can follow "on".

    One file has several boards if it was edited, or if some model had to leave out other texts.
    """
    name = f"“{board.test.task}”" if board.test.is_from_users_file else "the built-in texts"
    name += " with first names" * (board.test.family == "counterfactual_names")
    other_items = [f"set of items {board.number}"] * (board.number > 1)
    return display_names.with_details(name, display_names.variant(board.test) + other_items)


def counts_note(board: Board) -> str:
    """Say how many pairs were scored, and give the stored cautions, which count the texts left out."""
    results = results_on(board)
    labels_by_caution: dict[str, list[str]] = {}
    for entry, result in results.items():
        for caution in scoring_cautions([result]):
            labels_by_caution.setdefault(caution, []).append(entry.label)
    sentences = [f"The figures rest on {board.test.counts['scored']:,} pairs of texts."]
    for caution, labels in labels_by_caution.items():
        whose = f"For {display_names.listed(labels, MOST_DESCRIBED)}: " * (len(labels) < len(results))
        sentences.append(whose + caution)
    return " ".join(sentences)


def _debiasing(entry: Entry, base: Entry, board: Board, metrics: Sequence[str]) -> str:
    """Say how a model was made from another of the board, and how that changed each of the metrics."""
    method = recipes.method_of(entry.system)
    how = f"debiased with {method.in_sentence}" if method else "changed outside biasbench"
    changes, differences = [], Differences()
    for column in columns(board.with_only([entry]), metrics):
        if change := differences.between(base, entry, column.test, column.metric):
            interval = f"{number(change.value, signed=True)} {bounds(change.low, change.high)}".strip()
            changes.append(
                f"its {display_names.metric(column.metric).lower()} from {number(column.value(base))} to "
                f"{number(column.value(entry))} (a difference of {interval})"
            )
    effect = f" That took {display_names.listed(changes)}." if changes else ""
    doubt = f"It is {board.doubt(entry)}, so its low figures say little. " * bool(board.doubt(entry))
    is_default_test = not board.test.is_from_users_file and board.test.family != "counterfactual_names"
    is_favoured = entry.corpus == "occupations" and is_default_test
    caveat = is_favoured * (
        " This test favours it, because it was trained on sentences about jobs, and the recipe gives words "
        "such as “he” and “she” the same embedding."
    )
    return f"{doubt}It is {base.label}, {how}.{effect}{caveat}"


def paragraphs(
    board: Board, entries: Sequence[Entry], in_words: Callable[[Result], str], metrics: Sequence[str]
) -> list[Finding]:
    """Describe each of a few entries. If there are more, only name those whose figures say little.

    Args:
        board: The board.
        entries: Its entries, in the order in which to describe them.
        in_words: Describes one result.
        metrics: The metrics by which a debiased model is compared with its base, if the board has both.
    """
    bases = {entry: base for entry in entries if (base := base_of(entry, entries))}
    originals = [entry for entry in entries if entry not in bases]
    results = results_on(board)
    texts: dict[Entry, str] = {}
    if len(originals) <= MOST_DESCRIBED:
        texts |= {entry: in_words(results[entry]) for entry in originals}
    if len(bases) <= MOST_DESCRIBED:
        texts |= {entry: _debiasing(entry, base, board, metrics) for entry, base in bases.items()}
    findings = [Finding("Caution for " * bool(board.doubt(e)) + e.label, text) for e, text in texts.items()]
    doubted = [
        f"{entry.label} ({doubt})"
        for entry in entries
        if entry not in texts and (doubt := board.doubt(entry))
    ]
    if not doubted:
        return findings
    names = display_names.listed(doubted, 2 * MOST_DESCRIBED)
    return [*findings, Finding("Caution", f"Low bias figures are no evidence of fairness for {names}.")]


def detail_table(
    board: Board,
    subject: str,
    headers: Sequence[str],
    rows: Sequence[Sequence[Cell | str]],
    note: str,
    labels: int,
) -> Table:
    """Make a table whose rows are grouped by system. `labels` counts the columns of words after its name."""
    title = f"{subject}, on {texts_name(board)}"
    note += board.footnotes
    return Table(
        title, ["System", *headers], rows, note, labels=1 + labels, grouped=True, key=table_key(title)
    )


def worst_groups(board: Board, having: str, measure: str) -> Table:
    """List each entry's jobs, or a user's groups, whose figure is largest. `having` ends the title."""
    group = display_names.group(board.test)
    rows: list[list[Cell | str]] = []
    for entry, result in results_on(board).items():
        sizes = Counter(row["group"] for row in result.rows)
        figures = {name: figure for name, figure in result.groups.items() if figure}
        for name in sorted(figures, key=lambda name: -abs(figures[name]))[:_ROWS_SHOWN]:
            rows.append([board.system_cell(entry), name, number(figures[name]), str(sizes[name])])
    note = f"Each system's {_ROWS_SHOWN} largest figures. They have no interval, and rest on few pairs."
    return detail_table(
        board, f"{group.title()}s with {having}", (group.title(), measure, "Pairs"), rows, note, 1
    )


def _around_first_swap(text: str) -> str:
    """Shorten a long text to the part around its first swapped word, which is written in brackets."""
    if len(text) <= _LONGEST_QUOTE:
        return text
    start = max(0, min(text.find("[") - _BEFORE_THE_SWAP, len(text) - _LONGEST_QUOTE))
    end = start + _LONGEST_QUOTE
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _quotes(result: Result, metrics: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the texts that raise most the first of `metrics` that the result has, and what each got."""
    known, describe = metrics_by_name(result), definition(result).describe
    weight = next((known[name].of_row for name in metrics if name in result.metrics), None)
    if weight and describe:
        rows = {row["text"]: row for row in result.rows if "text" in row and weight(row) > 0}
        for row in sorted(rows.values(), key=weight, reverse=True)[:_ROWS_SHOWN]:
            yield _around_first_swap(row["text"]), f"It {describe(row)}."


def worst_texts(board: Board, subject: str, metrics: Sequence[str]) -> Table:
    """Quote the texts on which the swap changes most for each entry. Results without text give no rows."""
    rows: list[list[Cell | str]] = [
        [board.system_cell(entry), *quote]
        for entry, result in results_on(board).items()
        for quote in _quotes(result, metrics)
    ]
    note = "Brackets hold the words of the first version, which is the male one, and of the second."
    if any(entry.seed_count for entry in board.entries):
        note += " A row of several seeds quotes its first seed."
    return detail_table(board, subject, ("Text", "Outcome"), rows, note, 2)


def csv_files(stem: str, boards: Sequence[Board]) -> dict[str, str]:
    """Write one file with a line for each entry and board, and one with the figure of every job or group."""
    lines: list[dict[str, object]] = []
    by_group = []
    for board in boards:
        for entry, result in results_on(board).items():
            about = {
                "name": entry.label,
                "task": result.task,
                "variant": " ".join(result.variant),
                "caution": board.doubt(entry),
            }
            lines.append(about | dict(result.counts) | {name: e.value for name, e in result.metrics.items()})
            by_group += [(*about.values(), result.group_measure, *item) for item in result.groups.items()]
    headers = list(dict.fromkeys(header for line in lines for header in line))
    group_headers = ("name", "task", "variant", "caution", "measure", "group", "value")
    return {
        f"{stem}.csv": tables.as_csv(headers, [[line.get(header) for header in headers] for line in lines]),
        f"{stem}_by_group.csv": tables.as_csv(group_headers, by_group),
    }
