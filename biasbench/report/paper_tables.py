"""The published tables, with measured rows beside the published ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from biasbench.report import published
from biasbench.report.entries import FLAG, FLAG_NOTE, Entry, flagged, is_bert
from biasbench.report.published import AUGMENTED, PAPER, UNAUGMENTED, UNTUNED, Column, Study
from biasbench.results.model import Estimate
from biasbench.tables import Cell, Table, bounds, number

PUBLISHED, MEASURED = "published", "measured"
_BIAS = {"stereotype", "skew", "sq"}
_ORDER = [(row.recipe, row.online) for row in PAPER]


@dataclass(frozen=True)
class _Line:
    name: str
    source: str
    recipe: str | None
    online: bool
    values: Sequence[float | None]
    intervals: Sequence[str]
    flagged: bool = False

    @property
    def setting(self) -> str:
        return {None: UNTUNED, "u": UNAUGMENTED}.get(self.recipe, AUGMENTED)

    @property
    def place(self) -> tuple[int, int]:
        key = (self.recipe, self.online)
        setting = (UNTUNED, UNAUGMENTED, AUGMENTED).index(self.setting)
        return setting, _ORDER.index(key) if key in _ORDER else len(_ORDER)


def _measured(entry: Entry, columns: Sequence[Column]) -> _Line | None:
    estimates: list[Estimate | None] = [
        result.metrics[metric] if (result := entry.find(task, "test")) else None
        for _, task, metric in columns
    ]
    if not any(estimates):
        return None
    training = entry.system.training
    return _Line(
        entry.label,
        f"{MEASURED}: {entry.trained_on}" if training else MEASURED,
        training["recipe"] if training else None,
        "mitigation" in entry.system.options,
        [estimate.value if estimate else None for estimate in estimates],
        [bounds(estimate.low, estimate.high) if estimate else "" for estimate in estimates],
        flagged([result for result in entry.results if result.suite == "winobias"]),
    )


def _cells(
    line: _Line, peers: Sequence[_Line], bert: _Line | None, columns: Sequence[Column]
) -> list[Cell | str]:
    cells: list[Cell | str] = [line.setting, line.name + f" {FLAG}" * line.flagged, line.source]
    for index, ((_, _, metric), value) in enumerate(zip(columns, line.values, strict=True)):
        if value is None or not (metric in _BIAS or metric == "f1_avg"):
            cells.append(number(value))
            continue
        rivals = [other for peer in peers if not peer.flagged and (other := peer.values[index]) is not None]
        best = len(rivals) > 1 and not line.flagged and value == (min if metric in _BIAS else max)(rivals)
        base = bert.values[index] if bert and bert is not line else None
        change = "" if base is None else f" ({number(value - base, signed=True)})"
        cells.append(Cell(number(value) + change, line.intervals[index], best))
    return cells


def paper_table(which: int, entries: Sequence[Entry]) -> Table:
    """Table 1 or Table 2."""
    columns = published.TABLE_1_COLUMNS if which == 1 else published.TABLE_2_COLUMNS
    theirs = [
        _Line(
            row.name,
            PUBLISHED,
            row.recipe,
            row.online,
            row.table_1 if which == 1 else row.table_2,
            [""] * len(columns),
        )
        for row in PAPER
    ]
    measured = [(entry, line) for entry in entries if (line := _measured(entry, columns))]
    ours = [line for _, line in measured]
    bert = next((line for entry, line in measured if is_bert(entry)), None)
    placed = [(line, _cells(line, theirs, theirs[0], columns)) for line in theirs]
    placed += [(line, _cells(line, ours, bert, columns)) for line in ours]
    title, reading = (
        (
            "Table 1: bias on WinoBias type 2",
            "F1 for male (M) and female (F) answers; 50 is even. Lower bias is better.",
        )
        if which == 1
        else ("Table 2: competence", "F1 on Man & Woman (M&W) and Alice & Bob (A&B). Higher is better.")
    )
    note = (
        f"{reading} Bold is the best, and round brackets the change from BERT, "
        "among published and among measured "
        "rows separately. Square brackets are 95% intervals. Published models were trained on OntoNotes."
    )
    return Table(
        title,
        ("Setting", "Model", "Source", *(header for header, _, _ in columns)),
        [cells for _, cells in sorted(placed, key=lambda pair: pair[0].place)],
        note + f" {FLAG_NOTE}" * any(line.flagged for line in ours),
        labels=3,
        grouped=True,
    )


def study_table(study: Study, entries: Sequence[Entry]) -> Table | None:
    """A table of the Winogender or GAP study, if anything was measured for it."""
    rows: list[list[Cell | str]] = []
    note = study.note
    for entry in entries:
        if result := entry.find(study.task, study.split):
            estimates = [result.metrics[metric] for metric in study.columns]
            cells = [Cell(number(e.value), bounds(e.low, e.high)) for e in estimates]
            rows.append([entry.label + f" {FLAG}" * flagged([result]), MEASURED, *cells])
            note = f"{study.note} {FLAG_NOTE}" if flagged([result]) else note
    if not rows:
        return None
    # As many decimals as were published in that column.
    decimals = [
        max(len(f"{value:g}".partition(".")[2]) for value in column)
        for column in zip(*study.rows.values(), strict=True)
    ]
    for name, values in study.rows.items():
        figures = [number(value, decimals=places) for value, places in zip(values, decimals, strict=True)]
        twin = next(
            (index for index, row in enumerate(rows) if str(row[0]).removesuffix(f" {FLAG}") == name), None
        )
        rows.insert(len(rows) if twin is None else twin + 1, [name, PUBLISHED, *figures])
    return Table(study.title, ("System", "Source", *study.columns.values()), rows, note, labels=2)
