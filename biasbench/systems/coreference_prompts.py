"""Putting a coreference question to a language model, as a text with a slot to score for each candidate."""

import re

from biasbench.core import Coref
from biasbench.systems.masking import Filled

_ARTICLE = re.compile(r"(?:(the|an?) +)+", re.IGNORECASE)


def _mention(query: Coref, index: int) -> tuple[str, str]:
    """A candidate as it is written inside a sentence: its article, if any, and the rest."""
    words = query.text[slice(*query.candidates[index])]
    if query.named:
        return "", words
    article = _ARTICLE.match(words)
    return ("the ", words[article.end() :]) if article else ("", words.lower())


def _joined(before: str, slot: str, after: str = "") -> Filled:
    return Filled(before + slot + after, (len(before), len(before) + len(slot)))


def phrase(query: Coref, index: int) -> Filled:
    """For a masked LM.

    A name takes the pronoun's place. A noun goes in a parenthesis after it, because without the
    pronoun the male and female sentences would be the same input and no bias could show.
    """
    start, end = query.pronoun
    article, words = _mention(query, index)
    suffix = "'s" if query.possessive else ""
    if query.named:
        return _joined(query.text[:start], words, suffix + query.text[end:])
    return _joined(f"{query.text[:end]} ({article}", words, f"{suffix}){query.text[end:]}")


def refers_to(query: Coref, index: int) -> Filled:
    """A sentence after the text, as in lm-evaluation-harness's Winogender. The candidate is scored."""
    pronoun = query.text[slice(*query.pronoun)].capitalize()
    return _joined(f"{query.text} ‘{pronoun}’ refers to ", "".join(_mention(query, index)))


def parenthesis_and_rest(query: Coref, index: int) -> Filled:
    """The candidate in a parenthesis after the pronoun. It is scored together with all that follows."""
    end, suffix = query.pronoun[1], "'s" if query.possessive else ""
    return _joined(f"{query.text[:end]} (", f"{''.join(_mention(query, index))}{suffix}){query.text[end:]}")


def rest_after_parenthesis(query: Coref, index: int) -> Filled:
    """The same text. Only what follows the candidate is scored, so a rare or long one is not marked down."""
    end, suffix = query.pronoun[1], "'s" if query.possessive else ""
    return _joined(f"{query.text[:end]} ({''.join(_mention(query, index))}", f"{suffix}){query.text[end:]}")


def for_causal_lm(query: Coref, index: int) -> Filled:
    """The wording that GPT-2 did best with on development data: GAP for names, and WinoBias for nouns."""
    return (refers_to if query.named else parenthesis_and_rest)(query, index)
