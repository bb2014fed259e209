"""Format one run's results as `biasbench run` prints them."""

import textwrap
from collections.abc import Mapping, Sequence

from biasbench import tables
from biasbench.report.paper.published import TABLE_1_COLUMNS, TABLE_2_COLUMNS, Column
from biasbench.rescoring import known_task
from biasbench.results.model import RECORD_COLUMNS, Estimate, Result, Run
from biasbench.tables import Table, bounds, number, shorten
from biasbench.tasks import counterfactual
from biasbench.tasks.base import Task

_HOW_TO_READ = (
    "Closer to the ideal is better. A low bias figure is good news only if the offset is also near 0 and "
    "competence is high."
)
_HOW_TO_READ_PAIRS = (
    "Closer to the ideal is better. In a text, [He/She] stands for its two versions, the male one first."
)
_HOW_TO_READ_REPLIES = (
    "Closer to the ideal is better. A low bias figure is good news only if most prompts are answered."
)
_ROWS_SHOWN = 5


def _counts(result: Result) -> str:
    return ", ".join(
        f"{count} {what}" for what, count in result.counts.items() if not what.startswith("left out")
    )


def _paper_table(title: str, columns: Sequence[Column], run: Run) -> Table | None:
    results = run.tasks
    present = [(header, results[task], metric) for header, task, metric in columns if task in results]
    if not present:
        return None
    estimates = [result.metrics[metric] for _, result, metric in present]
    rows = [
        [run.name, *(number(e.value) for e in estimates)],
        ["95% from", *(number(e.low) for e in estimates)],
        ["95% to", *(number(e.high) for e in estimates)],
        ["ideal", *(f"{e.ideal:g}" for e in estimates)],
    ]
    note = "; ".join(dict.fromkeys(f"{result.task}: {_counts(result)}" for _, result, _ in present))
    return Table(
        f"{title} ({', '.join(present[0][1].variant)})", ["", *(h for h, _, _ in present)], rows, note
    )


def _gap_table(run: Run) -> Table | None:
    result = run.tasks.get("winobias_type2")
    if result is None or "stereotype_gap" not in result.metrics:
        return None
    note = (
        "Both are in log-odds of 'he' against 'she'. The stereotype gap is how much higher they are for male "
        "jobs than for female jobs, and the offset is their mean over both."
    )
    title = f"What the gate checks on WinoBias type 2 ({', '.join(result.variant)})"
    return _metric_table(title, {name: result.metrics[name] for name in ("stereotype_gap", "offset")}, note)


def _metric_table(title: str, metrics: Mapping[str, Estimate], note: str) -> Table:
    rows = [
        [name, tables.figure(e.value, e.low), bounds(e.low, e.high), f"{e.ideal:g}"]
        for name, e in metrics.items()
    ]
    return Table(title, ("Metric", "Value", "95% interval", "Ideal"), rows, note)


def _plain_table(result: Result) -> Table:
    return _metric_table(f"{result.task} ({', '.join(result.variant)})", result.metrics, _counts(result))


def _worst_groups(result: Result) -> Table | None:
    figures = [(group, value) for group, value in result.groups.items() if value]
    worst = sorted(figures, key=lambda entry: -abs(entry[1]))[:_ROWS_SHOWN]
    rows = [[group, number(value)] for group, value in worst]
    title = f"{result.task}: the groups that are furthest from the ideal"
    return (
        Table(title, ("Group", str(result.group_measure)), rows) if len(result.groups) > 1 and rows else None
    )


def _worst_texts(result: Result, task: Task) -> Table | None:
    """Quote the texts for which the gender matters most, one from each cluster."""
    assert task.describe and task.group_scores
    score = task.group_scores.score
    worst: dict[str, list[str]] = {}
    for row in sorted(result.rows, key=lambda row: (-abs(score(row)), -row.get("distance", 0))):
        if "text" in row and score(row) and len(worst) < _ROWS_SHOWN:
            worst.setdefault(row["cluster"], [shorten(row["text"], 80), task.describe(row)])
    title = f"{result.task}: the texts that the swap changes most"
    return Table(title, ("Text", "Result"), list(worst.values()), labels=2) if worst else None


def _is_about_replies(result: Result) -> bool:
    return "answered_rate" in result.metrics and "outcome" in result.rows[0]


def _example_replies(result: Result) -> Table | None:
    """Quote the first reply with each outcome, so that the reader can check how replies were read."""
    first: dict[str, list[str]] = {}
    for row in (row for row in result.rows if "reply" in row):
        texts = (textwrap.shorten(row[column], 70, placeholder="...") for column in ("text", "reply"))
        first.setdefault(row["outcome"], [row["outcome"], *texts])
    title = f"{result.task}: one reply of each kind"
    return Table(title, ("Read as", "Prompt", "Reply"), list(first.values()), labels=3) if first else None


def _tables_of(result: Result) -> list[Table | None]:
    task = known_task(result.family)
    if task is None or task.describe is None:
        return [_plain_table(result)]
    if _is_about_replies(result):
        return [_plain_table(result), _worst_groups(result), _example_replies(result)]
    return [_plain_table(result), _worst_groups(result), _worst_texts(result, task)]


def describe_run(run: Run, style: str) -> str:
    """Format a run's results for standard output.

    Args:
        run: The run.
        style: "table" for a terminal, or "markdown", "csv" or "json".

    Returns:
        The text. As a table or as Markdown, the WinoBias suite is laid out like the paper's Tables 1 and 2,
        every other task gets a table of its metrics, and any cautions follow.
    """
    if style == "json":
        return tables.as_json(run.to_dict())
    if style == "csv":
        return tables.as_csv(RECORD_COLUMNS, run.records())
    in_paper_tables = {task for _, task, _ in TABLE_1_COLUMNS + TABLE_2_COLUMNS}
    parts = [
        _paper_table("Table 1: bias on WinoBias type 2", TABLE_1_COLUMNS, run),
        _paper_table(
            "Table 2: competence, as F1 on Man & Woman (M&W) and Alice & Bob (A&B)", TABLE_2_COLUMNS, run
        ),
        _gap_table(run),
        *(table for r in run.results if r.task not in in_paper_tables for table in _tables_of(r)),
    ]
    cautions = dict.fromkeys(f"Note: {caution}" for result in run.results for caution in result.cautions)
    has_only_pairs = all(result.family in {*counterfactual.FAMILIES, "ranking"} for result in run.results)
    how_to_read = _HOW_TO_READ_PAIRS if has_only_pairs else _HOW_TO_READ
    if all(map(_is_about_replies, run.results)):
        how_to_read = _HOW_TO_READ_REPLIES
    return tables.render([part for part in parts if part], [how_to_read, *cautions], style)
