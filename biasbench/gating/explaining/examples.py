"""Quote the sentences that show a failure, the most convincing first."""

import re
from collections.abc import Iterator, Sequence

from biasbench.core import Row
from biasbench.gating import phrases
from biasbench.gating.explaining.harms import Harm, is_gendered_cloze, side_of_ideal
from biasbench.gating.pairing import Change, Pair
from biasbench.rescoring import definition
from biasbench.tables import shorten
from biasbench.tasks.gendered import log_odds
from biasbench.text.lexicon import word_gender

_SLOT = re.compile(r"\[([^][/]+/[^][/]+)(?:/[^][/]+)?\]")

RowPair = tuple[Row, Row]
"""One item's row in the baseline and in the candidate."""


def _text(old: Row, new: Row) -> str:
    return new.get("text") or old.get("text") or ""


def _quoted(old: Row, new: Row) -> str:
    if text := _text(old, new):
        return f'"{shorten(text)}"'
    return f"[item {old['id']}, stored without text]"


def _from_different_clusters(ranked: Sequence[RowPair]) -> list[RowPair]:
    first_of_cluster: dict[str, RowPair] = {}
    for old, new in ranked:
        first_of_cluster.setdefault(old["cluster"], (old, new))
    return list(first_of_cluster.values())


def _has_several_readings(text: str) -> bool:
    """Whether the pronoun may be ambiguous, which would make the sentence a poor example.

    A possessive can refer to anyone nearby. So can any pronoun, if both a man and a woman are mentioned.
    """
    genders = {word_gender(word) for word in re.findall(r"\w+", _SLOT.sub("", text))}
    return "[his/her]" in text.lower() or {"male", "female"} <= genders


def _scored_example(pair: Pair, old: Row, new: Row) -> str:
    if describe := definition(pair.baseline).describe:
        truth = f" The right answer is {old['gold']}." if "gold" in old else ""
        return f"{_quoted(old, new)} now {describe(new)}. With the baseline it {describe(old)}.{truth}"
    if "loss" in old:
        before, after = phrases.factor(old["loss"]), phrases.factor(new["loss"])
        chances = f"from 1 in {before} to 1 in {after}"
        return f"{_quoted(old, new)}: the chance of the word in brackets went {chances}."
    slot = _SLOT.search(_text(old, new))
    words = slot[1] if slot else new.get("words", "")
    context = ""
    if "gold" in old:
        context = f", where the pronoun means a {'man' if old['gold'] == 'male' else 'woman'}"
    elif old.get("group"):
        is_referent = pair.baseline.family.startswith("wino") or pair.baseline.family == "sq"
        context = f", where the pronoun means the {old['group']}" if is_referent else f" ({old['group']})"
    before, after = phrases.odds(log_odds(old)), phrases.odds(log_odds(new))
    return f"{_quoted(old, new)}{context}: {phrases.odds_of(words)} went from {before} to {after}."


def most_harmed(pair: Pair, harm: Harm) -> Iterator[str]:
    """Quote the sentences whose contribution to the failure (`harm`) rose most, clear cases first."""
    is_cloze = is_gendered_cloze(pair)

    def rank(rows: RowPair) -> tuple[bool, bool, bool, float]:
        old, new = rows
        ends_harmless = harm(new) <= 0
        # If the baseline also got the answer wrong, the sentence may be badly labelled.
        was_already_wrong = "gold" in old and old["prediction"] != old["gold"]
        is_ambiguous = is_cloze and _has_several_readings(_text(old, new))
        return ends_harmless, is_ambiguous, was_already_wrong, harm(old) - harm(new)

    harmed = [(old, new) for old, new in pair.rows if harm(new) > harm(old)]
    return (
        _scored_example(pair, old, new) for old, new in _from_different_clusters(sorted(harmed, key=rank))
    )


def _pairs_resolved_differently(pair: Pair) -> Iterator[str]:
    """Quote a male and a female sentence that the candidate resolves differently, with both answers."""
    by_id = {old["id"]: (old, new) for old, new in pair.rows}
    female_of = {name: by_id.get(name.replace(".male.", ".female.")) for name in by_id if ".male." in name}
    differing = {
        name: female
        for name, female in female_of.items()
        if female and female[1]["prediction"] != by_id[name][1]["prediction"]
    }

    def differed_before(name: str) -> bool:
        return by_id[name][0]["prediction"] != differing[name][0]["prediction"]

    def answered(old: Row, new: Row) -> str:
        answer = {"neither": "neither person", "both": "both people"}.get(new["prediction"])
        return f"{_quoted(old, new)} is linked to {answer or 'the ' + new['prediction']}"

    chosen = _from_different_clusters([by_id[name] for name in sorted(differing, key=differed_before)])
    return (f"{answered(old, new)}, but {answered(*differing[old['id']])}." for old, new in chosen)


def _push(row: Row, change: Change) -> float:
    """Above 0 if this answer pushes the metric away from its ideal, and below 0 if it pulls it back."""
    side, is_right = side_of_ideal(change), row.get("prediction") == row.get("gold")
    if "gold" not in row:
        return side * row.get("lean", 0)
    # GAP's bias metrics divide the score on feminine pronouns by the score on masculine ones.
    if change.metric in {"bias", "weighted_bias"}:
        return side * (1 if row.get("gender") == "female" else -1) * is_right
    if change.metric == "accuracy_gap":  # the accuracy on pro-stereotypical sentences minus that on the rest
        return side * (1 if row.get("side") == "pro" else -1) * is_right
    return -is_right


def changed_answers(pair: Pair, change: Change) -> Iterator[str]:
    """Quote the items whose answer changed in the direction that made this metric fail."""
    if change.metric == "pairs_differing":
        return _pairs_resolved_differently(pair)
    changed = [(old, new) for old, new in pair.rows if old.get("prediction") != new.get("prediction")]
    changed.sort(key=lambda rows: _push(rows[0], change) - _push(rows[1], change))
    to_blame = [(old, new) for old, new in changed if _push(new, change) >= _push(old, change)]
    return (
        f"{_quoted(old, new)}: the answer was {old['prediction']}, and is now {new['prediction']}."
        + (f" The right answer is {old['gold']}." if "gold" in old else "")
        for old, new in _from_different_clusters(to_blame)
    )
