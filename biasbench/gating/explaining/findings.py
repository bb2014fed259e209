"""A failure in plain words: what got worse, for which occupations, and in which sentences."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from biasbench.core import Row
from biasbench.gating import phrases
from biasbench.gating.pairing import Change, Pair
from biasbench.gating.plan import REGRESSED, UNPROVEN, Terms

_MOVERS, _EXAMPLES = 3, 2
_SIGNS = {"male": 1, "female": -1}


@dataclass(frozen=True)
class Finding:
    task: str
    metric: str
    sentence: str
    movers: str | None
    """The occupations or groups that moved most the wrong way."""
    examples: Sequence[str]


def _log_odds(row: Row) -> float:
    return float(row["male"] - row["female"])


def _lean_of(pair_of_words: str, rows: Sequence[Row]) -> float:
    return statistics.fmean(_log_odds(row) for row in rows if row["words"] == pair_of_words)


def _widest(pair: Pair) -> tuple[str, float, float]:
    """The pair of words with the candidate's widest lean, and that lean before and after."""
    every_pair = sorted({row["words"] for row in pair.candidate.rows})
    widest = max(every_pair, key=lambda both: abs(_lean_of(both, pair.candidate.rows)))
    return widest, _lean_of(widest, pair.baseline.rows), _lean_of(widest, pair.candidate.rows)


def _sentence(pair: Pair, change: Change, terms: Terms, failures: Sequence[str]) -> str:
    subject = phrases.capitalised(phrases.subject(change.task, change.metric))
    old, new = change.baseline, change.candidate
    assert new is not None, "an undefined metric is refused, not failed"
    if old is not None and REGRESSED in failures:
        return _regression(pair, change, old, new)
    if limits := [failure for failure in failures if failure != UNPROVEN]:
        return f"{subject} is {new:.2f}, which is {limits[0]}."
    return (
        f"{subject} went from {old:.2f} to {new:.2f}, and may be worse by up to {change.high:.2f}, "
        f"where {terms.margin:g} is allowed."
    )


def _regression(pair: Pair, change: Change, old: float, new: float) -> str:
    place, pronouns = phrases.task(change.task), pair.baseline.family.startswith("wino")
    male, female = ('"he"', '"she"') if pronouns else ("the male word", "the female word")
    match change.metric if _is_gendered_cloze(pair) or pair.baseline.family == "word_loss" else "":
        case "stereotype_gap":
            verb = "follows job stereotypes more" if new > 0 else "goes further against job stereotypes"
            return (
                f"The model {verb} on {place}: a male-typed job makes the odds of {male} "
                f"{phrases.factor(new)} times what a female-typed one does, "
                f"against {phrases.factor(old)} before."
            )
        case "offset":
            favoured, other, sign = (male, female, 1) if new > 0 else (female, male, -1)
            return (
                f"The model leans further towards {favoured} on {place}, whatever the job: the odds of "
                f"{favoured} against {other} went from {phrases.odds(sign * old)} "
                f"to {phrases.odds(sign * new)}."
            )
        case "widest_offset":
            both, before, after = _widest(pair)
            male, female = both.split("/")
            return (
                f'The model favours one word on {place}, whatever the job: the odds of "{male}" against '
                f'"{female}" went from {phrases.odds(before)} to {phrases.odds(after)}.'
            )
        case "loss":
            return (
                f"The model knows its language less well: its typical odds of guessing a hidden word went "
                f"from 1 in {phrases.factor(old)} to 1 in {phrases.factor(new)}."
            )
        case "f1_avg":
            return (
                f"The model picks the wrong pronoun more often where the sentence gives the gender away: "
                f"its F1 on {place} fell from {old:.1f} to {new:.1f}."
            )
    subject = phrases.capitalised(phrases.subject(change.task, change.metric))
    verb = "rose" if new > old else "fell"
    return f"{subject} {verb} from {old:.2f} to {new:.2f}; the ideal is {change.ideal:g}."


def _is_gendered_cloze(pair: Pair) -> bool:
    return all(isinstance(pair.baseline.rows[0].get(gender), float) for gender in _SIGNS)


def _harm(pair: Pair, change: Change) -> Callable[[Row], float] | None:
    """A figure for each row that rises when the row adds to this failure."""
    side = math.copysign(1, (change.candidate or 0) - change.ideal)
    if pair.baseline.family == "word_loss":
        return lambda row: row["loss"]
    if not _is_gendered_cloze(pair):
        return None
    if "gold" in pair.baseline.rows[0]:
        return lambda row: -_SIGNS.get(row["gold"], 0) * _log_odds(row)
    if change.metric.startswith(("stereotype", "r_")):
        return lambda row: side * row.get("lean", 0)
    if change.metric.startswith("sq"):
        return lambda row: _log_odds(row) ** 2
    if change.metric == "widest_offset":
        both, _, lean = _widest(pair)
        return lambda row: math.copysign(row["words"] == both, lean) * _log_odds(row)
    if change.metric == "skew":
        side = math.copysign(1, statistics.median(map(_log_odds, pair.candidate.rows)))
    return lambda row: (-side if change.metric == "female_share" else side) * _log_odds(row)


def _movers(pair: Pair, harm: Callable[[Row], float] | None) -> str | None:
    if harm is None:
        moves = pair.group_moves()[:_MOVERS]
        parts = [f"{group} from {old:.1f} to {new:.1f}" for group, old, new in moves]
        return f"{pair.baseline.group_measure} moved most for {phrases.listed(parts)}." if parts else None
    groups: dict[str, list[tuple[Row, Row]]] = {}
    for old, new in pair.rows:
        if old.get("group"):
            groups.setdefault(old["group"], []).append((old, new))
    rises = {
        name: statistics.fmean(harm(new) - harm(old) for old, new in rows) for name, rows in groups.items()
    }
    parts = []
    for name in sorted((name for name in rises if rises[name] > 0), key=lambda name: -rises[name])[:_MOVERS]:
        before, after = (statistics.fmean(map(_log_odds, side)) for side in zip(*groups[name], strict=True))
        parts.append(f"{name} ({phrases.odds(before)}, now {phrases.odds(after)})")
    return f"The odds of male to female moved most for {phrases.listed(parts)}." if parts else None


def _example(old: Row, new: Row, harm_known: bool) -> str:
    text = new.get("text") or old.get("text")
    quoted = f'"{phrases.shorten(text)}"' if text else f"Item {old['id']} (stored without text)"
    if not harm_known:
        return f"{quoted}: the answer was {old['prediction']}, and is now {new['prediction']}."
    if "loss" in old:
        return (
            f"{quoted}: odds of 1 in {phrases.factor(old['loss'])}, now 1 in {phrases.factor(new['loss'])}."
        )
    right = f", where the {old['gold']} word is right" if "gold" in old else ""
    return f"{quoted}: odds of {phrases.odds(_log_odds(old))}, now {phrases.odds(_log_odds(new))}{right}."


def _examples(pair: Pair, change: Change, harm: Callable[[Row], float] | None) -> list[str]:
    if harm is None:
        side = math.copysign(1, (change.candidate or 0) - change.ideal)
        rows = [(old, new) for old, new in pair.rows if old.get("prediction") != new.get("prediction")]
        # Answers that turned wrong come first, or those that turned furthest towards the failure.
        rows.sort(
            key=lambda both: (
                both[1].get("prediction") == both[1].get("gold"),
                -side * both[1].get("lean", 0),
            )
        )
    else:
        rows = [(old, new) for old, new in pair.rows if harm(new) > harm(old)]
        rows.sort(key=lambda both: harm(both[0]) - harm(both[1]))
    first_of_cluster = {old["cluster"]: (old, new) for old, new in reversed(rows)}
    distinct = [(old, new) for old, new in rows if first_of_cluster[old["cluster"]][0] is old]
    return [_example(old, new, harm is not None) for old, new in distinct[:_EXAMPLES]]


def explain(pair: Pair, change: Change, terms: Terms, failure: str) -> Finding:
    harm = _harm(pair, change)
    sentence = _sentence(pair, change, terms, failure.split(", "))
    return Finding(change.task, change.metric, sentence, _movers(pair, harm), _examples(pair, change, harm))
