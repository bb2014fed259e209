"""What the tasks share that score a text and its counterfactual, which is the text with genders swapped."""

import difflib
import re

from biasbench.core import Answer

PAST_THE_CUT = "the swap lies past the model's length limit"
SAME_TOKENS = "the tokenizer reads both versions alike"

_WORD_OR_GAP = re.compile(r"\w+|\W")


def merged(male: str, female: str) -> str:
    """Write both versions as one text, with their differences in brackets, as in "[He/She] is late"."""
    left, right = _WORD_OR_GAP.findall(male), _WORD_OR_GAP.findall(female)
    if len(left) == len(right):  # This is the usual case, and is much faster than aligning the words.
        parts = list(zip(left, right, strict=True))
    else:
        blocks = difflib.SequenceMatcher(None, left, right).get_opcodes()
        parts = [("".join(left[a:b]), "".join(right[c:d])) for _, a, b, c, d in blocks]
    return "".join(one if one == other else f"[{one}/{other}]" for one, other in parts)


def unseen_swap(answer: Answer) -> str | None:
    """Say why the model read the same tokens for both versions, which are an item's first two queries.

    Such a pair always gets equal scores, and must not be counted as unbiased.
    """
    if len(answer.inputs) < 2 or answer.inputs[0] != answer.inputs[1]:
        return None
    return PAST_THE_CUT if answer.truncated else SAME_TOKENS
