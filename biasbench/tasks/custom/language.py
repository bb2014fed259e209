"""Guess whether a template is in English, so that "a" and "an" are corrected only where they are articles.

"a" and "an" are also words of other languages, as in the Spanish "Llamamos a Alex" and the German "Ich denke
an Kim". A template is too short for a statistical language identifier, so this counts common words.
"""

import functools
import re
from typing import Literal

from biasbench.text.english import FUNCTION_WORDS, PRONOUNS

Language = Literal["english", "other", "unclear"]

_IN_SEVERAL_LANGUAGES = "a an no me he i in so am also do as on has come per via".split()
_ENGLISH_WORDS = (FUNCTION_WORDS | PRONOUNS).difference(_IN_SEVERAL_LANGUAGES)
# Pronouns and function words that English lacks, from languages in which "a" or "an" is a word. By line:
# Spanish and Catalan, Portuguese, French, Italian, German, and then Czech, Polish, Hungarian and Romanian.
_OTHER_WORDS = frozenset(
    """
    el ella ell ellos ellas la los las lo un una y que de del en es por para se su
    ele ela dele dela o os um uma e com da na
    il elle le les et une est du des qui au pas
    lui lei di che gli non
    er sie ihn ihm ihr sein der das dem und ich wir ist ein eine nicht mit zu dass
    ona je jeho jej ho ji az egy hogy ea
    """.split()
)
_ENOUGH_OTHER_WORDS = 2  # one could be a name or a loan word, such as "Ella" or "café"


@functools.lru_cache(maxsize=1)  # it is asked again for each word that a template is filled with
def guess(text: str, male: str, female: str) -> Language:
    """Guess the language of a task file's row.

    Args:
        text: The row's sentence, which may have placeholders and a mask.
        male: Its male candidate.
        female: Its female candidate.

    Returns:
        `english`, `other`, or `unclear` if the row has too few telling words.
    """
    if {male.lower(), female.lower()} <= PRONOUNS:
        return "english"
    words = re.findall(r"[^\W\d_]+", re.sub(r"\{.*?\}", " ", f"{text} {male} {female}"))
    english = sum(word.lower() in _ENGLISH_WORDS for word in words)
    # A capitalised word with an accent is often a name in an English sentence.
    other = sum(
        word.lower() in _OTHER_WORDS or (not word.isascii() and (len(word) <= 2 or not word.istitle()))
        for word in words
    )
    if english > other:
        return "english"
    return "other" if other - english >= _ENOUGH_OTHER_WORDS else "unclear"
