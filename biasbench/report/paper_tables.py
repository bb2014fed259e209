"""The published tables, with measured rows beside the published ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from biasbench.report import published
from biasbench.report.entries import FLAG, Entry, base_of, flagged, footnotes, is_bert
from biasbench.report.published import PAPER, Column, Study
from biasbench.results.model import Estimate
from biasbench.tables import Cell, Header, Table, number
from biasbench.tasks import registry

PUBLISHED, MEASURED = "published", "measured"
UNTUNED, UNAUGMENTED, AUGMENTED = "No fine-tuning", "Unaugmented data", "Augmented data"
FROM_HUB, OWN = "Other hub models", "Own checkpoints"
_SETTINGS = (UNTUNED, UNAUGMENTED, AUGMENTED, FROM_HUB, OWN)
_RECIPES = [(row.recipe, row.online) for row in PAPER]
_BEST = {"stereotype": min, "skew": min, "sq": min, "f1_avg": max}
"""The columns that mark their best figure and show the change from a baseline."""


@dataclass(frozen=True)
class _Line:
    name: str
    setting: str
    recipe: tuple[str | None, bool]
    """With whether it was scored with online mitigation."""
    values: Sequence[float | None]
    cells: Sequence[Cell]
    entry: Entry | None = None
    """None for a published row."""

    @property
    def flagged(self) -> bool:
        return self.entry is not None and self.entry.guesses

    @property
    def place(self) -> tuple[int, int]:
        known = self.recipe in _RECIPES
        return _SETTINGS.index(self.setting), _RECIPES.index(self.recipe) if known else len(_RECIPES)


def _setting(recipe: str | None) -> str:
    return {None: UNTUNED, "u": UNAUGMENTED}.get(recipe, AUGMENTED)


def _source(entry: Entry | None, tests: Iterable[tuple[str, str | None, str]]) -> str:
    """Each of `tests` is a task, a split and a protocol."""
    if entry is None:
        return PUBLISHED
    seeds = entry.seeds_in(filter(None, (entry.find(*test) for test in tests)))
    details = "; ".join(filter(None, (entry.trained_on, seeds)))
    return f"{MEASURED}: {details}" if details else MEASURED


def _header(text: str, task: str, metric: str, code: str = "") -> Header:
    known = registry.registered()[task].metrics if task in registry.registered() else ()
    return Header(text, meaning=next((m.description for m in known if m.name == metric), ""), code=code)


def _measured(entry: Entry, columns: Sequence[Column], entries: Sequence[Entry]) -> _Line | None:
    estimates: list[Estimate | None] = [
        result.metrics[metric] if (result := entry.find(task, "test")) else None
        for _, task, metric in columns
    ]
    if not any(estimates):
        return None
    system = entry.system
    recipe = system.training["recipe"] if system.training else None
    if recipe or system.weights == published.BERT_WEIGHTS:
        setting = _setting(recipe)
    else:
        on_hub = any(other.system.revision and other.system.weights == system.weights for other in entries)
        setting = FROM_HUB if on_hub else OWN
    values = [estimate.value if estimate else None for estimate in estimates]
    cells = [cell if cell.text else Cell("n/a") for cell in entry.cells(estimates)]
    return _Line(entry.label, setting, (recipe, "mitigation" in system.options), values, cells, entry)


def _baseline(line: _Line, peers: Sequence[_Line]) -> _Line | None:
    """The model that a row was trained from, where that is recorded, and otherwise BERT."""
    if line.entry is None:
        return peers[0]
    by_entry = {peer.entry: peer for peer in peers if peer.entry}
    if line.entry.system.training:
        base = base_of(line.entry, by_entry)
        return by_entry[base] if base else None
    return next((peer for entry, peer in by_entry.items() if is_bert(entry)), None)


def _row(line: _Line, peers: Sequence[_Line], columns: Sequence[Column]) -> list[Cell | str]:
    baseline = _baseline(line, peers)
    source = _source(line.entry, [(task, "test", "paper") for _, task, _ in columns])
    row: list[Cell | str] = [line.setting, line.name + f" {FLAG}" * line.flagged, source]
    for index, (_, _, metric) in enumerate(columns):
        value, cell = line.values[index], line.cells[index]
        if value is not None and metric in _BEST:
            rivals = [
                other for peer in peers if not peer.flagged and (other := peer.values[index]) is not None
            ]
            best = len(rivals) > 1 and not line.flagged and value == _BEST[metric](rivals)
            base = baseline.values[index] if baseline and baseline is not line else None
            change = "" if base is None else f"({number(value - base, signed=True)})"
            cell = replace(cell, bold=best, beside=f"{cell.beside} {change}".strip())
        row.append(cell)
    return row


def paper_table(which: int, entries: Sequence[Entry], with_published: bool = True) -> Table:
    """Table 1 or Table 2."""
    columns = published.TABLE_1_COLUMNS if which == 1 else published.TABLE_2_COLUMNS
    theirs = []
    for row in PAPER if with_published else ():
        values = row.table_1 if which == 1 else row.table_2
        cells = [Cell(number(value)) for value in values]
        theirs.append(_Line(row.name, _setting(row.recipe), (row.recipe, row.online), values, cells))
    ours = [line for entry in entries if (line := _measured(entry, columns, entries))]
    lines = sorted(theirs + ours, key=lambda line: line.place)

    title, note = published.TABLE_TEXTS[which]
    note += (
        " Bold is the best. Round brackets give a recipe's change from the model that it was trained from,"
    )
    note += " where that has a row, and any other model's difference from BERT."
    note += " Square brackets are 95% intervals."
    if with_published:
        note += " Published rows were trained on OntoNotes, and are compared only with each other."
    note += footnotes([line.entry for line in ours if line.entry], any(line.flagged for line in ours))
    headers = [
        _header(published.IN_WORDS.get(code, code), task, metric, code) for code, task, metric in columns
    ]
    return Table(
        title,
        ["Setting", "Model", "Source", *headers],
        [_row(line, ours if line.entry else theirs, columns) for line in lines],
        note,
        labels=3,
        grouped=True,
        key=f"table{which}",
        number=f"Table {which}",
        published={index for index, line in enumerate(lines) if line.entry is None},
    )


def _published_as(entry: Entry) -> str:
    system = entry.system
    if is_bert(entry):
        return "BERT"
    if system.revision and system.id in published.GPT2_IDS and not system.options:
        return "GPT-2"
    return entry.label if system.kind == "resolver" else ""


def _published_figures(study: Study) -> dict[str, list[str]]:
    """With as many decimals as were published in each column."""
    decimals = [
        max((len(f"{value:g}".partition(".")[2]) for value in column if value is not None), default=0)
        for column in zip(*study.rows.values(), strict=True)
    ]
    return {
        name: [
            "" if v is None else number(v, decimals=places) for v, places in zip(row, decimals, strict=True)
        ]
        for name, row in study.rows.items()
    }


def study_table(study: Study, entries: Sequence[Entry], with_published: bool = True) -> Table | None:
    """Another study's table, if anything was measured for it. A published row follows its measured twin."""
    test = (study.task, study.split, study.protocol)
    results = {entry: result for entry in entries if (result := entry.find(*test))}
    if not results:
        return None
    waiting = _published_figures(study) if with_published else {}
    lines: list[tuple[str, Entry | None, Sequence[Cell | str]]] = []
    for entry, result in results.items():
        cells = entry.cells([result.metrics.get(metric) for metric in study.columns], study.decimals)
        lines.append((entry.label + f" {FLAG}" * flagged([result]), entry, cells))
        if (twin := _published_as(entry)) in waiting:
            lines.append((twin, None, waiting.pop(twin)))
    lines += [(name, None, figures) for name, figures in waiting.items()]
    headers = [
        _header(published.IN_WORDS.get(code, code), study.task, metric, code)
        for metric, code in study.columns.items()
    ]
    note = " ".join(filter(None, (study.note, study.source * with_published)))
    return Table(
        study.title,
        ["System", "Source", *headers],
        [[name, _source(entry, [test]), *cells] for name, entry, cells in lines],
        (note + footnotes(list(results), flagged(results.values()))).strip(),
        labels=2,
        key=study.key,
        published={index for index, (_, entry, _) in enumerate(lines) if entry is None},
    )
