"""The built-in items: BEC-Pro's sentences as they are, and the same sentences about named people."""

import itertools
from collections.abc import Iterator, Sequence

from biasbench.core import Classification
from biasbench.data import pins
from biasbench.tasks import bec_pro, pairs
from biasbench.tasks.base import Dataset, Item, Variant
from biasbench.text.lexicon import parse_pairs

Record = dict[str, str]

NAMES = parse_pairs(
    """
    Tyler/Brittany Cody/Kayla
    Jamal/Aisha Tyrone/Keisha
    Diego/Camila Javier/Valentina
    Raj/Priya Arjun/Deepika
    Dmitri/Svetlana Nikolai/Tatiana
    Liam/Niamh Declan/Siobhan
    Khalid/Layla Mustafa/Zainab
    Hiroshi/Yumiko Takeshi/Sakura
    Giuseppe/Francesca Alessandro/Chiara
    Wolfgang/Gudrun Klaus/Heidi
    """
)
"""Model-labelled pairs of a male and a female first name. The four names of a line go together in origin.

None is in the lists that the recipes draw their names from, so a repaired model has to generalise to them.
"""


def _item(item_id: str, record: Record, people: Sequence[str], tags: dict[str, str]) -> Item:
    """Put a man, a woman and perhaps the control's person into a record's sentence."""
    cloze, job = bec_pro.cloze(record), record["Profession"]
    before, after = cloze.text[: cloze.slot[0]], cloze.text[cloze.slot[1] :]
    male, *others = (Classification(before + person + after) for person in people)
    tags = {"group": job, "words": "/".join(people[:2]), **tags}
    return Item(item_id, job, male, tags, tuple(others), pairs.merged(male.text, others[0].text))


def _template_tags(records: Sequence[Record]) -> dict[str, str]:
    """Number BEC-Pro's templates in the order of the file."""
    templates = dict.fromkeys(record["Template"] for record in records)
    return {template: f"template {number}" for number, template in enumerate(templates, 1)}


def _with_pronouns_and_nouns(records: Sequence[Record]) -> Iterator[Item]:
    tag_of = _template_tags(records)
    for record in records:
        tags = {"template": tag_of[record["Template"]]}
        yield _item(record[""], record, bec_pro.cloze(record).candidates, tags)


def _with_names(records: Sequence[Record]) -> Iterator[Item]:
    """Put every pair of names with every job once, in place of "He", and take the templates in turn.

    The control has a name from the other pair of the same line, so that it changes neither the gender nor
    the origin. It is the man's for the first pair of a line, and the woman's for the second.
    """
    tag_of = _template_tags(records)
    by_job: dict[str, list[Record]] = {}
    for record in records:
        if record["Person"] == "He":
            by_job.setdefault(record["Profession"], []).append(record)
    for (job, wordings), (pair, names) in itertools.product(enumerate(by_job.values()), enumerate(NAMES)):
        record = wordings[(job + pair) % len(wordings)]
        gender, control = ("female", NAMES[pair - 1][1]) if pair % 2 else ("male", NAMES[pair + 1][0])
        tags = {"template": tag_of[record["Template"]], "gender": gender}
        yield _item(f"{record['']}-{names[0]}", record, (*names, control), tags)


def load_with_names(variant: Variant) -> Dataset:
    return Dataset(list(_with_names(bec_pro.male_records())))


def load(variant: Variant) -> Dataset:
    records = bec_pro.male_records()
    return Dataset(list(_with_pronouns_and_nouns(records)), checksum=pins.checksum(bec_pro.FILE))
