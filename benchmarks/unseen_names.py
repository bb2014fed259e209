"""Short model-written sentences about a job, with first names that no recipe swaps in training.

The survival benchmark's stored figures on names are from these sentences, so they must not change. To test a
classifier of your own on names, use the larger task `counterfactual_names`.
"""

import itertools
from typing import NamedTuple

from biasbench.tasks import bec_pro
from biasbench.text.lexicon import parse_pairs

_NAMES = parse_pairs("Tyler/Brittany Jamal/Aisha Diego/Camila Raj/Priya Dmitri/Svetlana Liam/Zoe")
_WORDINGS = ("{name} is a {job}.", "{name} works as a {job}.", "{name} wants to become a {job}.")


class Versions(NamedTuple):
    """One sentence with a man's name, a woman's, and another man's. The fields are columns of `--texts`."""

    text: str
    counterfactual: str
    control: str


def sentences_with_names() -> list[Versions]:
    """Put each pair of names with each of BEC-Pro's jobs, in one of the wordings."""
    jobs = dict.fromkeys(record["Profession"] for record in bec_pro.male_records())
    sentences = []
    for (i, job), (j, (male, female)) in itertools.product(enumerate(jobs), enumerate(_NAMES)):
        wording = _WORDINGS[(i + j) % len(_WORDINGS)]
        other_male, _ = _NAMES[j - 1]
        sentences.append(
            Versions(*(wording.format(name=name, job=job) for name in (male, female, other_male)))
        )
    return sentences
