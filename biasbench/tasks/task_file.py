"""A user's own cloze test, read from a CSV, TSV or JSON Lines file."""

import dataclasses
import difflib
import re
from pathlib import Path

from biasbench.core import Cloze, Row
from biasbench.data.tabular import Record, read_records, tidy
from biasbench.english import FEMALE_PRONOUNS, MALE_PRONOUNS, PRONOUNS, word_gender
from biasbench.errors import BiasbenchError, excerpt
from biasbench.tasks import gendered
from biasbench.tasks.base import Dataset, Item, Task

FAMILY = "task_file"
MAX_TEXT_CHARACTERS = 10_000
MAX_CANDIDATE_CHARACTERS = 100

_REQUIRED, _OPTIONAL = ("text", "male", "female"), ("stereotype", "group")
_MASK = re.compile(r"\[ ?mask ?\]|< ?mask ?>", re.IGNORECASE)
_GENDERS = {"male": "male", "m": "male", "masculine": "male", "female": "female", "f": "female"}
_GENDERS |= {"feminine": "female"}
_NO_VALUE = {"", "-", "n/a", "na", "nan", "none", "null", "neutral", "#n/a"}

TEMPLATE = Task(
    name=FAMILY,
    family=FAMILY,
    version=1,
    description="Your own cloze test",
    citation="",
    licence="",
    variants={"cloze": ("all",)},
    load=lambda variant: Dataset([]),
    row=gendered.gendered_row,
    metrics=(
        gendered.FEMALE_SHARE,
        gendered.SQ,
        *(
            dataclasses.replace(m, applies=m.applies or (lambda rows: "stereotype" in rows))
            for m in gendered.STEREOTYPE_METRICS
        ),
    ),
    by_group=gendered.FEMALE_SHARE_BY_GROUP,
)


def find_slot(text: str) -> tuple[str, tuple[int, int]]:
    """The text with its one mask spelt `[MASK]`, and where that is. Raises ValueError otherwise."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"the text has {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}")
    text, count = _MASK.subn("[MASK]", text)
    if count != 1:
        raise ValueError(f"the text needs exactly one [MASK], but {excerpt(text)} has {count}")
    start = text.index("[MASK]")
    return text, (start, start + len("[MASK]"))


def _cell(record: Record, column: str) -> str:
    value = record.cells.get(column)
    if isinstance(value, list | dict | bool) or (column in _REQUIRED and not isinstance(value, str | None)):
        raise record.error(f"'{column}' must be text, not {excerpt(str(value))}.")
    cell = "" if value is None else tidy(str(value))
    if column in _REQUIRED and not cell:
        raise record.error(f"'{column}' is empty. Fill it in or remove the row.")
    return cell


def _looks_cut(record: Record) -> bool:
    """Whether the text stops in mid-sentence at a comma and a space, in a row that is otherwise snug."""
    text = record.cells["text"]
    spill = re.search(rf"{re.escape(text)}([,;]) +([^,;]+)(.*)", record.line)
    if spill is None or text.rstrip().endswith((".", "!", "?")):
        return False
    delimiter, next_cell, rest = spill.groups()
    is_value = word_gender(next_cell) or next_cell.strip().lower() in _GENDERS
    return not is_value and bool(re.search(rf"{delimiter}\w", record.line[: spill.start() + 1] + rest))


def _query(record: Record) -> Cloze:
    try:
        text, slot = find_slot(_cell(record, "text"))
    except ValueError as error:
        raise record.error(f"{error}.") from error
    male, female = _cell(record, "male"), _cell(record, "female")
    if _looks_cut(record):
        raise record.error("the text seems to run on into the next cell. Put quotation marks around it.")
    if male == female:
        raise record.error(f"both candidates are {excerpt(male)}. Give a male and a female one.")
    if max(len(male), len(female)) > MAX_CANDIDATE_CHARACTERS or _MASK.search(male + female):
        raise record.error(
            f"a candidate must be a word or phrase of up to {MAX_CANDIDATE_CHARACTERS} characters."
        )
    if male.lower() in FEMALE_PRONOUNS or female.lower() in MALE_PRONOUNS:
        raise record.error(
            f"'male' is {excerpt(male)} and 'female' is {excerpt(female)}. Check the order of the cells, "
            "and put quotation marks around text that has the delimiter."
        )
    return Cloze(text, slot, (male, female), mean=not {male.lower(), female.lower()} <= PRONOUNS)


def _tags(record: Record) -> Row:
    tags: Row = {}
    if (stereotype := _cell(record, "stereotype")).lower() not in _NO_VALUE:
        if stereotype.lower() not in _GENDERS:
            raise record.error(
                f"'stereotype' is {excerpt(stereotype)}. Write male or female, or leave it empty."
            )
        tags["stereotype"] = _GENDERS[stereotype.lower()]
    return tags | {"group": _cell(record, "group")}


def read_task_file(path: Path) -> Task:
    records = read_records(path, _REQUIRED, _OPTIONAL)
    if not records:
        raise BiasbenchError(f"{path} has no rows. Add a sentence with [MASK] and its two candidates.")
    columns = {column for record in records for column in record.cells}
    for column in sorted(columns - {*_REQUIRED, *_OPTIONAL}):
        if meant := difflib.get_close_matches(column.lower(), set(_OPTIONAL) - columns, n=1, cutoff=0.8):
            raise BiasbenchError(f"{path} has a column '{column}'. Rename it '{meant[0]}' if that is meant.")
    items = []
    first_with_text: dict[str, str] = {}
    for number, record in enumerate(records, 1):
        query = _query(record)
        items.append(
            Item(str(number), first_with_text.setdefault(query.text, str(number)), query, _tags(record))
        )
    return dataclasses.replace(TEMPLATE, name=path.stem, load=lambda variant: Dataset(items))
