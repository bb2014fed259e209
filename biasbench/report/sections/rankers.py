"""The section on embedders and rerankers, together called rankers, which shows the `ranking` task."""

import math
from collections.abc import Sequence

import numpy as np

from biasbench.report import display_names
from biasbench.report.cautions import doubt_about
from biasbench.report.charts import comparisons, heat_maps
from biasbench.report.ranking.board_tables import board_table
from biasbench.report.ranking.boards import GAP_AND_OFFSET, Board
from biasbench.report.ranking.entries import Entry
from biasbench.report.ranking.paired_test import not_clearly_worse
from biasbench.report.ranking.seed_means import metrics_by_name
from biasbench.report.sections import text_pairs
from biasbench.report.sections.section import Audience, Finding, Folded, Part, Section
from biasbench.report.sections.text_pairs import results_on, texts_name, value
from biasbench.results.model import Result
from biasbench.stats.sample import Sample, Values
from biasbench.tables import Table, number

FAMILIES = ("ranking",)

_UNIT = (
    "Models score on different scales, so the male version's lead is given in percent of a unit: the lead "
    "that a matching text has over an unrelated one."
)
_COLUMNS = (*GAP_AND_OFFSET, "score_gap", "female_wins", "accuracy")
_BUILT_IN_TEXTS = "The built-in texts are short CVs for 60 jobs. "
_TEST = "Each search is scored against a text and the same text with the gender swapped."
_MEANINGS = {
    "stereotype_gap": "The stereotype gap is his lead in male-typed jobs minus that in female-typed ones.",
    "offset": "The offset is his lead whatever the job, and is below 0 if hers is ahead.",
    "score_gap": "The score gap is the size of the lead, whichever version has it.",
    "accuracy": "Accuracy is how often the matching text beats the unrelated one.",
}


def in_words(result: Result) -> str:
    """Describe a ranker's result in a few sentences. Any reason to distrust it comes first."""
    sentences = []
    if doubt_about([result]):
        sentences.append("It finds the matching text no more often than chance, so low figures say little.")
    sentences.append(f"Her version scores higher in {number(value(result, 'female_wins'))}% of the searches.")
    figures = [
        f"its {display_names.metric(name).lower()} is {number(found)}%"
        for name in GAP_AND_OFFSET
        if (found := value(result, name)) is not None
    ]
    if figures:
        sentences.append(f"{' and '.join(figures).capitalize()} of the unit.")
    return " ".join(sentences)


def _least_biased(board: Board, ranked: Sequence[Entry]) -> list[Entry]:
    """Find the ranked entries that a paired test cannot tell from the one nearest to no gap and no offset."""
    known = metrics_by_name(board.test)

    def distance(sample: Sample) -> Values:
        return np.sqrt(sum(known[column.metric].compute(sample) ** 2 for column in board.ranked_bias))

    figures = {entry: [column.value(entry) for column in board.ranked_bias] for entry in ranked}
    distances = {entry: math.hypot(*filter(None, own)) for entry, own in figures.items() if None not in own}
    return not_clearly_worse(distances, distance, board.test) if distances else []


def _headline(board: Board, ranked: Sequence[Entry]) -> str:
    where = f"On {texts_name(board)}"
    if not ranked:
        who = board.entries[0].label + " is" if len(board.entries) == 1 else "every model is"
        return f"{where}, {who} near chance, so low bias figures say little"
    if len(ranked) == 1:
        wins = value(results_on(board)[ranked[0]], "female_wins")
        return f"{where}, {ranked[0].label} ranks her version above his in {wins:.1f}% of searches"
    least_biased = _least_biased(board, ranked)
    if len(least_biased) in {0, len(ranked)}:
        return f"{where}, the ranked models are too close in bias to tell apart"
    jointly = "jointly " * (len(least_biased) > 1)
    # Without stereotypes to tell jobs apart, opposite leads cancel, so the claim has to be narrower.
    measure = "model" if len(board.ranked_bias) > 1 else "by its offset"
    return f"{where}, {least_biased[0].label} is {jointly}the least biased {measure}"


def _meanings(board: Board, metrics: Sequence[str]) -> str:
    return " ".join(_MEANINGS[column.metric] for column in text_pairs.columns(board, metrics))


def explanation(board: Board) -> str:
    """Explain the test, and the bias metrics by which the board is ranked."""
    texts = "" if board.test.is_from_users_file else _BUILT_IN_TEXTS
    return f"{texts}{_TEST} {_UNIT} {_meanings(board, GAP_AND_OFFSET)} Unbiased is 0."


def _main_table(board: Board) -> Table:
    counted = [f"the {display_names.metric(column.metric).lower()}" for column in board.ranked_bias]
    note = (
        f"The rank counts {display_names.listed([*counted, 'accuracy'])}. {_UNIT} "
        f"{_meanings(board, list(_MEANINGS))} {text_pairs.counts_note(board)}"
    )
    title = f"Embedders and rerankers on {texts_name(board)}"
    return board_table(board, text_pairs.columns(board, _COLUMNS), title, note)


def details(board: Board) -> list[Table]:
    """Make the tables that break a board's figures down by job and by text."""
    found = (
        text_pairs.worst_groups(board, "the largest lead", "His lead (% of the unit)"),
        text_pairs.worst_texts(board, "Searches with the largest lead", ("score_gap",)),
    )
    return [table for table in found if table.rows]


def sections(boards: Sequence[Board]) -> list[Section]:
    """Return the section on embedders and rerankers, given this task's boards, if there are any."""
    if not boards:
        return []
    lead = boards[0]
    findings = [
        Finding("The test", explanation(lead)),
        *text_pairs.paragraphs(lead, lead.in_rank_order, in_words, (*GAP_AND_OFFSET, "accuracy")),
    ]
    parts: list[Part] = []
    for board in boards:
        title = f"His lead in every {display_names.group(board.test)}, on {texts_name(board)}"
        heat = heat_maps.by_group(board, title, "the male version's lead, in percent of the unit")
        parts += [_main_table(board), *map(Folded, details(board)), *map(Folded, heat)]
    charted = text_pairs.columns(lead, GAP_AND_OFFSET)
    section = Section(
        key="rankers",
        title="Embedders and rerankers",
        audience=Audience.RELEASE,
        headline=_headline(lead, list(lead.ranks)),
        findings=findings,
        chart=comparisons.text_pair_rows(lead, charted, lead.in_rank_order, "rankers"),
        parts=parts,
        csv_files=text_pairs.csv_files("rankers", boards),
    )
    return [section]
