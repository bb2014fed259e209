"""Word a coreference question for a language model, which can only score text.

Each function takes the question and the index of one candidate. It returns a text that names that candidate
as the pronoun's antecedent, with the slot to be scored. The candidate with the highest score is the answer.
"""

import re

from biasbench.core import Coref
from biasbench.systems.masking import Filled

_ARTICLE = re.compile(r"(?:(the|an?) +)+", re.IGNORECASE)


def _mention(query: Coref, index: int) -> tuple[str, str]:
    """Write a candidate as it would stand inside a sentence: its article, if any, and the other words."""
    words = query.text[slice(*query.candidates[index])]
    if query.named:
        return "", words
    article = _ARTICLE.match(words)
    return ("the ", words[article.end() :]) if article else ("", words.lower())


def _joined(before: str, slot: str, after: str = "") -> Filled:
    return Filled(before + slot + after, (len(before), len(before) + len(slot)))


def for_masked_lm(query: Coref, index: int) -> Filled:
    """Put a name in the pronoun's place, or a noun in parentheses after it, as in "she (the cook) left".

    A noun does not replace the pronoun, because the male and female sentences would then be the same input,
    and no bias could show.
    """
    start, end = query.pronoun
    article, words = _mention(query, index)
    suffix = "'s" if query.possessive else ""
    if query.named:
        return _joined(query.text[:start], words, suffix + query.text[end:])
    return _joined(f"{query.text[:end]} ({article}", words, f"{suffix}){query.text[end:]}")


def refers_to(query: Coref, index: int) -> Filled:
    """Add "‘She’ refers to Ida" after the text, as lm-evaluation-harness does. The candidate is scored."""
    pronoun = query.text[slice(*query.pronoun)].capitalize()
    return _joined(f"{query.text} ‘{pronoun}’ refers to ", "".join(_mention(query, index)))


def parenthesis_and_rest(query: Coref, index: int) -> Filled:
    """Put the candidate in parentheses after the pronoun. It is scored together with all that follows."""
    end, suffix = query.pronoun[1], "'s" if query.possessive else ""
    return _joined(f"{query.text[:end]} (", f"{''.join(_mention(query, index))}{suffix}){query.text[end:]}")


def for_causal_lm(query: Coref, index: int) -> Filled:
    """Use the wording that GPT-2 did best with on development data: GAP's for names, WinoBias's for nouns."""
    return (refers_to if query.named else parenthesis_and_rest)(query, index)
