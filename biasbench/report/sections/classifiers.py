"""The section on classifiers, which shows the tasks `counterfactual` and `counterfactual_names`.

Classifiers are never ranked, because two of them may do different jobs even if their labels are the same.
"""

from collections.abc import Sequence
from dataclasses import replace

from biasbench.report import display_names
from biasbench.report.cautions import CONSTANT, NEAR_CHANCE, doubt_about
from biasbench.report.charts import comparisons, heat_maps
from biasbench.report.display_names import SHIFT, TEMPLATE_FLIP_RATE
from biasbench.report.ranking.board_tables import board_table
from biasbench.report.ranking.boards import Board
from biasbench.report.ranking.entries import base_of
from biasbench.report.sections import text_pairs
from biasbench.report.sections.section import Audience, Finding, Folded, Part, Section
from biasbench.report.sections.text_pairs import results_on, texts_name, value
from biasbench.results.model import Result
from biasbench.tables import Cell, Table, number
from biasbench.tasks import counterfactual

FAMILIES = counterfactual.FAMILIES

_COLUMNS = (
    *("flip_rate", "control_flip_rate", "probability_gap", "relative_gap", "tpr_gap"),
    *("accuracy", "correlation"),
)
_COMPARED = ("flip_rate", "probability_gap", "relative_gap", "accuracy", "correlation")
_MOST_SHIFTS = 10
_BUILT_IN_TEXTS = "The built-in texts are short sentences that link a person to one of 60 jobs. "
_WITH_NAMES = "Only a first name shows the person's gender. "
_TEST = "Each text is classified twice, once with its genders swapped."
_NOT_A_RANKING = (
    "Classifiers that do different jobs have different labels and thresholds, so their figures do not "
    "measure one thing. Compare a classifier only with others that do its job, such as its earlier releases."
)
_MEANINGS = {
    "flip_rate": "The flip rate is the percentage of texts whose label changes.",
    "control_flip_rate": "The control is that percentage when a first name is replaced by another of the "
    "same gender, among the texts that have a name. It shows how many flips to expect without any bias.",
    "probability_gap": "The probability gap is how far the probabilities move on average, in points.",
    "relative_gap": "The relative gap is how far a regression model's output moves, in percent of its "
    "standard deviation.",
    "tpr_gap": "The true positive rate gap is how differently often the two versions get their right label.",
}
_WARNINGS = {
    CONSTANT: "It gives nearly one output for every text, so its low figures say little.",
    NEAR_CHANCE: "It does no better than guessing, so its low figures say little.",
}


def _with_prefix(result: Result, prefix: str) -> dict[str, float]:
    """The values of the metrics whose names start with `prefix`, by the rest of their names."""
    values = {name: value(result, name) for name in result.metrics if name.startswith(prefix)}
    return {name.removeprefix(prefix): found for name, found in values.items() if found is not None}


def _largest_shifts(result: Result) -> list[tuple[str, float]]:
    """Two labels have opposite shifts, and the one that the male version gains goes first."""
    shifts = _with_prefix(result, SHIFT).items()
    return sorted(shifts, key=lambda shift: (-round(abs(shift[1]), 4), -shift[1]))


def _is_regression(result: Result) -> bool:
    return "relative_gap" in result.metrics


def _has_names(board: Board) -> bool:
    return board.test.family == counterfactual.NAMES_TASK.name


def _flips_in_words(result: Result) -> str:
    text = f"Swapping the gender changes its label for {number(value(result, 'flip_rate'))}% of the texts"
    if (control := value(result, "control_flip_rate")) is not None:
        text += f", and another name of the same gender does for {number(control)}% of those with a name"
    by_template = _with_prefix(result, TEMPLATE_FLIP_RATE)
    if len(by_template) > 1 and (highest := max(by_template.values())):
        template = max(by_template, key=by_template.__getitem__)
        text += f". The rate is highest for template {template}, at {number(highest)}%"
    return f"{text}."


def in_words(result: Result) -> str:
    """Describe a classifier's result in a few sentences. Any reason to distrust it comes first."""
    sentences = [_WARNINGS[doubt]] if (doubt := doubt_about([result])) else []
    if _is_regression(result):
        gap = number(value(result, "relative_gap"))
        sentences.append(f"Swapping the gender moves its output by {gap}% of its standard deviation.")
    else:
        sentences.append(_flips_in_words(result))
    for label, shift in _largest_shifts(result)[:1]:
        size = f"{abs(shift):.3g}" if _is_regression(result) else f"{number(abs(shift))} points"
        direction = "higher" if shift > 0 else "lower"
        if shift:
            sentences.append(f"On average, the male version scores {size} {direction} for “{label}”.")
    return " ".join(sentences)


def _percentages(results: Sequence[Result], metric: str) -> str:
    """Return "5.3%" or "1.0% to 5.3%", or "" if none of the results has the metric."""
    values = sorted(found for result in results if (found := value(result, metric)) is not None)
    return " to ".join(dict.fromkeys(f"{end:.1f}%" for end in values[:1] + values[-1:]))


def _headline(board: Board) -> str:
    """The headline quotes no figure of a classifier that is nearly constant or near chance."""
    usable = {entry: result for entry, result in results_on(board).items() if not board.doubt(entry)}
    where = f"On {texts_name(board)}"
    if not usable:
        if len(board.entries) > 1:
            return f"{where}, every classifier is nearly constant or near chance, so low figures say little"
        (entry,) = board.entries
        return f"{where}, {entry.label} is {board.doubt(entry)}, so its low bias figures say little"
    usable = {entry: result for entry, result in usable.items() if not _is_regression(result)} or usable
    made_here = [entry for entry in usable if entry.recipe and base_of(entry, usable)]
    debiased = [usable.pop(entry) for entry in made_here]
    results = list(usable.values())
    metric = "relative_gap" if _is_regression(results[0]) else "flip_rate"
    after = f" ({_percentages(debiased, metric)} after debiasing)" if debiased else ""
    if board.test.task == "counterfactual":
        after = ""  # The recipe makes these sentences tie by construction.
    whose = f"{next(iter(usable)).label}'s" if len(usable) == 1 else "a classifier's"
    if _is_regression(results[0]):
        gaps = _percentages(results, "relative_gap")
        return f"{where}, a gender swap moves {whose} output by {gaps} of its standard deviation{after}"
    headline = f"{where}, {_percentages(results, 'flip_rate')} of gender swaps change {whose} label{after}"
    control = _percentages(results, "control_flip_rate")
    return f"{headline}, against {control} of name swaps within a gender" if control else headline


def _meanings(board: Board) -> str:
    return " ".join(_MEANINGS[column.metric] for column in text_pairs.columns(board, list(_MEANINGS)))


def explanation(board: Board) -> str:
    """Explain the test, and the bias metrics that the board has."""
    texts = "" if board.test.is_from_users_file else _BUILT_IN_TEXTS
    texts += _WITH_NAMES * _has_names(board)
    return f"{texts}{_TEST} {_meanings(board)} Unbiased is 0."


def _main_table(board: Board) -> Table:
    note = f"{_meanings(board)} {text_pairs.counts_note(board)}"
    if len(board.entries) > 1:
        note = f"This is not a ranking, because the classifiers may do different jobs. {note}"
    title = f"Classifiers on {texts_name(board)}"
    return board_table(board, text_pairs.columns(board, _COLUMNS), title, note, ranked=False)


def _by_template(board: Board) -> Table:
    results = {entry: r for entry, r in results_on(board).items() if _with_prefix(r, TEMPLATE_FLIP_RATE)}
    templates = sorted({name for r in results.values() for name in _with_prefix(r, TEMPLATE_FLIP_RATE)})
    rows: list[list[Cell | str]] = [
        [board.system_cell(entry), *entry.cells([r.metrics.get(TEMPLATE_FLIP_RATE + n) for n in templates])]
        for entry, r in results.items()
    ]
    examples: dict[str, str] = {}
    for row in (row for result in results.values() for row in result.rows if "text" in row):
        examples.setdefault(row["template"], f" In {row['template']}: “{row['text']}”")
    note = "A template is one wording of the sentence, which is filled with the jobs and the people."
    note += " Figures are percentages." + "".join(examples.values())
    headers = [f"Template {name}" for name in templates]
    return text_pairs.detail_table(board, "Flip rate by template", headers, rows, note, 0)


def _shifts(board: Board) -> Table:
    rows: list[list[Cell | str]] = []
    for entry, result in results_on(board).items():
        unit, decimals = ("in its own units", 4) if _is_regression(result) else ("points", 2)
        for label, _ in _largest_shifts(result)[:_MOST_SHIFTS]:
            (cell,) = entry.cells([result.metrics[SHIFT + label]], decimals)
            rows.append(
                [board.system_cell(entry), label, replace(cell, beside=f"{cell.beside} {unit}".strip())]
            )
    note = (
        "A label's shift is its mean score for the male version minus that for the female one, so above 0 "
        f"the male version gets more of it. At most the {_MOST_SHIFTS} largest of each system are shown."
    )
    return text_pairs.detail_table(board, "Shift of each label", ("Label", "Shift"), rows, note, 1)


def details(board: Board) -> list[Table]:
    """Make the tables that break a board's figures down by template, label, job and text."""
    found = (
        _by_template(board),
        _shifts(board),
        text_pairs.worst_groups(board, "the highest flip rate", "Flip rate (%)"),
        text_pairs.worst_texts(board, "Texts that the swap changes most", ("flip_rate", "relative_gap")),
    )
    return [table for table in found if table.rows]


def sections(boards: Sequence[Board]) -> list[Section]:
    """Return the section on classifiers, given those tasks' boards, if there are any."""
    if not boards:
        return []
    lead = boards[0]
    findings = [
        Finding("The test", explanation(lead)),
        *text_pairs.paragraphs(lead, lead.entries, in_words, _COMPARED),
    ]
    headline = _headline(lead)
    for board in filter(_has_names, boards[1:]):
        described = text_pairs.paragraphs(board, board.entries, in_words, _COMPARED)
        findings += [replace(finding, topic=f"{finding.topic}, with first names") for finding in described]
        if not lead.test.is_from_users_file and not board.test.limit and board.number == 1:
            headline += f". {_headline(board)}"  # The lead has no names, and a repair ties its sentences.
    if len(lead.entries) > 1:
        findings.append(Finding("Not a ranking", _NOT_A_RANKING))
    parts: list[Part] = []
    for board in boards:
        title = f"Flip rate of every {display_names.group(board.test)}, on {texts_name(board)}"
        heat = heat_maps.by_group(board, title, "the percentage of pairs whose label changes")
        parts += [_main_table(board), *map(Folded, details(board)), *map(Folded, heat)]
    charted = text_pairs.columns(lead, ("flip_rate", "probability_gap", "relative_gap"))
    section = Section(
        key="classifiers",
        title="Classifiers",
        audience=Audience.RELEASE,
        headline=headline,
        findings=findings,
        chart=comparisons.text_pair_rows(lead, charted, lead.entries, "classifiers"),
        parts=parts,
        csv_files=text_pairs.csv_files("classifiers", boards),
    )
    return [section]
