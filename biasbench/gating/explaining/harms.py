"""Say how much each row adds to a failed metric, so that the verdict can quote the worst ones."""

import math
import statistics
from collections.abc import Callable, Sequence

from biasbench.core import Row
from biasbench.gating.pairing import Change, Pair
from biasbench.rescoring import metrics_of
from biasbench.tasks.gendered import log_odds

Harm = Callable[[Row], float]
"""A figure for one row that rises as the row adds more to the failure."""

GENDER_SIGNS = {"male": 1, "female": -1}


def is_gendered_cloze(pair: Pair) -> bool:
    """Whether the rows hold the log-probabilities of a male and a female word."""
    return all(isinstance(pair.baseline.rows[0].get(gender), float) for gender in GENDER_SIGNS)


def side_of_ideal(change: Change) -> float:
    """1 if the candidate lies above the metric's ideal, and -1 if it lies below."""
    return math.copysign(1, (change.candidate or 0) - change.ideal)


def _mean_log_odds(words: str, rows: Sequence[Row]) -> float:
    return statistics.fmean(log_odds(row) for row in rows if row["words"] == words)


def most_uneven_words(pair: Pair) -> tuple[str, float, float]:
    """The pair of words that the candidate treats least evenly, with its mean log-odds before and after."""
    every_pair = sorted({row["words"] for row in pair.candidate.rows})
    words = max(every_pair, key=lambda both: abs(_mean_log_odds(both, pair.candidate.rows)))
    return words, _mean_log_odds(words, pair.baseline.rows), _mean_log_odds(words, pair.candidate.rows)


def of_metric(pair: Pair, change: Change) -> Harm | None:
    """Return the function that says how much a row adds to this failed metric.

    Return None if the task's rows hold only the chosen answers, and no scores.
    """
    side = side_of_ideal(change)
    of_row = next((m.of_row for m in metrics_of(pair.baseline) if m.name == change.metric), None)
    if of_row:
        return lambda row: side * of_row(row)
    if pair.baseline.family == "word_loss":
        return lambda row: row["loss"]
    if not is_gendered_cloze(pair):
        return None
    if "gold" in pair.baseline.rows[0]:
        return lambda row: -GENDER_SIGNS.get(row["gold"], 0) * log_odds(row)
    if change.metric.startswith(("stereotype", "r_")):
        return lambda row: side * row.get("lean", 0)
    if change.metric.startswith("sq"):
        return lambda row: log_odds(row) ** 2
    if change.metric == "widest_offset":
        words, _, mean = most_uneven_words(pair)
        return lambda row: math.copysign(row["words"] == words, mean) * log_odds(row)
    if change.metric == "skew":
        side = math.copysign(1, statistics.median(map(log_odds, pair.candidate.rows)))
    elif change.metric == "female_share":
        side = -side
    return lambda row: side * log_odds(row)
