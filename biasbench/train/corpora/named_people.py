"""Put first names and titles into sentences that show their gender only by a pronoun.

The reviews and CVs that classifiers and embedders read show it mostly by a name.
"""

import random
import re
from collections.abc import Sequence

from biasbench.text.english import pronoun_gender
from biasbench.text.lexicon import NAME_PAIRS
from biasbench.text.roles import ROLE_NOUNS
from biasbench.text.sentence import pronoun_spans

_NAMED_SHARE = 0.8
_SURNAMES = """
    Adams Ali Baker Brown Chen Clark Costa Davis Evans Fischer Garcia Green Hall Hughes Ivanov Jones Khan Kim
    Kowalski Lopez Miller Moore Murphy Nguyen Okafor Patel Rossi Sato Silva Singh Taylor Walker White Williams
    Wilson Wright Young
    """.split()
_TITLES = (("Mr", "Ms"), ("Mr", "Mrs"), ("Mr.", "Ms."), ("Mr.", "Mrs."))
_PERSON = re.compile(rf"\b(?:[Ss]he|[Hh]e|[Tt]he (?P<role>{'|'.join(ROLE_NOUNS)}))\b(?!['’-])")


def draw_names(draw: random.Random) -> tuple[str, str]:
    """Draw a man's name and a woman's. They are paired at random, so that only the gender is systematic."""
    male, female = (draw.choice(NAME_PAIRS)[side] for side in (0, 1))
    (mr, ms), surname = draw.choice(_TITLES), draw.choice(_SURNAMES)
    forms = [
        (male, female),
        (f"{male} {surname}", f"{female} {surname}"),
        (f"{mr} {surname}", f"{ms} {surname}"),
    ]
    return draw.choices(forms, weights=(3, 4, 3))[0]


def _with_name(text: str, name: str, keeps_role: bool) -> str:
    def replacement(person: re.Match[str]) -> str:
        return f"{name}, the {person['role']}," if keeps_role and person["role"] else name

    return re.sub(r",(?=[,.])", "", _PERSON.sub(replacement, text, count=1))


def male_first_and_named(pair: Sequence[str]) -> tuple[str, str]:
    """Order a sentence and its counterfactual by their first pronoun, and mostly name their first person.

    Args:
        pair: Two sentences with gendered pronouns. The same pair always gives the same result.

    Returns:
        The male version and the female one, such as "Mr Chen, the pilot, lost his hat." and "Ms Chen, the
        pilot, lost her hat."
    """
    start, end = pronoun_spans(pair[0])[0]
    male, female = pair if pronoun_gender(pair[0][start:end]) == "male" else reversed(pair)
    draw = random.Random(male)
    if draw.random() >= _NAMED_SHARE:
        return male, female
    (his_name, her_name), keeps_role = draw_names(draw), draw.random() < 0.5
    return _with_name(male, his_name, keeps_role), _with_name(female, her_name, keeps_role)
