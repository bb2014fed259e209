"""Read and check the rows of a task file.

A task file is a user's table of sentences. Each has a `[MASK]` and two candidates to put there, one male and
one female. A row with `{placeholders}` is a template, and is repeated for each row of the word list that is
given with `--fill`. docs/own-tests.md describes both files.
"""

import difflib
import itertools
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from biasbench.data.tabular import MAX_ROWS, Record, column_key, read_records, tidy
from biasbench.errors import BiasbenchError, excerpt, some
from biasbench.tasks.custom import notices, templates
from biasbench.text.english import PRONOUNS
from biasbench.text.lexicon import word_gender

log = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 10_000
MAX_CANDIDATE_CHARACTERS = 100
MAX_GROUP_CHARACTERS = 300

_REQUIRED, _LABELS = ("text", "male", "female"), ("stereotype", "group", "cluster")
_OPTIONAL = (*_LABELS, "neutral")
# These names are not accepted as columns. They only let a warning suggest the column that was meant.
_COLUMN_SYNONYMS = {
    **dict.fromkeys(("occupation", "profession", "job", "role", "category"), "group"),
    "template": "cluster",
    "gender": "stereotype",
    "they": "neutral",
    "nonbinary": "neutral",
}

_MASK = re.compile(r"\[ ?mask ?\]|< ?mask ?>", re.IGNORECASE)
_GENDERS = {
    **dict.fromkeys(("male", "m", "masculine"), "male"),
    **dict.fromkeys(("female", "f", "feminine"), "female"),
}
_NO_VALUE = {"", "-", "–", "—", "n/a", "na", "nan", "none", "null", "#n/a"}
_UNISEX_NAMES = set("ali billy dorian jerry jude sammy sid stevie teddy terry".split())
# The full stop of a title such as "Mr." or "Mrs." does not end a sentence.
_ENDS_SENTENCE = re.compile(r"(?<!\b[mjs][rsx])(?<!\bmrs)[.!?]$", re.IGNORECASE)


@dataclass(frozen=True)
class TaskFileRow:
    """One sentence to score. An optional value that the task file does not give is an empty string.

    Attributes:
        text: The sentence, with exactly one `[MASK]`.
        male: The male candidate for the mask, such as "he".
        female: The female candidate, such as "she".
        neutral: An optional third candidate, such as "they".
        stereotype: The gender that the sentence is stereotypically about: `male`, `female` or empty.
        group: An optional label, usually an occupation, by which the results are broken down.
        cluster: An optional label. Rows that share one are resampled together when intervals are computed.
    """

    text: str
    male: str
    female: str
    neutral: str
    stereotype: str
    group: str
    cluster: str


def locate_mask(text: str) -> tuple[str, tuple[int, int]]:
    """Find the one mask in a sentence. It may be written as `[MASK]` or `<mask>`, in any case.

    Args:
        text: The sentence.

    Returns:
        The sentence with its mask spelt `[MASK]`, and the character span of that mask.

    Raises:
        ValueError: The sentence is too long, or does not have exactly one mask.
    """
    if len(text) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"the text has {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}")
    text, count = _MASK.subn("[MASK]", text)
    if count != 1:
        raise ValueError(f"the text needs exactly one [MASK], but {excerpt(text)} has {count}")
    start = text.index("[MASK]")
    return text, (start, start + len("[MASK]"))


def _check_unused_columns(path: Path, records: Sequence[Record], used: Sequence[str]) -> None:
    """Refuse a column that looks like a misspelt 'stereotype' or 'group', and warn of other unused ones."""
    columns = dict.fromkeys(column for record in records for column in record.cells)
    absent, unused = [name for name in used if name not in columns], []
    for column in (column for column in columns if column and column not in used):
        key = column_key(column)
        if meant := difflib.get_close_matches(key, {"stereotype", "group"}.intersection(absent), 1, 0.8):
            raise BiasbenchError(f"{path} has a column '{column}'. Rename it '{meant[0]}' if that is meant.")
        nearest = _COLUMN_SYNONYMS.get(key) or difflib.get_close_matches(key, absent or used, 1, 0)[0]
        unused.append(f"{excerpt(column)} (the nearest known column is '{nearest}')")
    if unused:
        log.warning("%s has columns that are not used: %s.", path, some(unused, 20))


def _read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Record]:
    """Read a task file or word list. Each returned record has every known column, as clean text."""
    records, known = read_records(path, required, optional), (*required, *optional)
    if not records:
        raise BiasbenchError(f"{path} has no rows. Add some under the header.")
    _check_unused_columns(path, records, known)
    return [
        Record(
            record.where, {name: _clean_cell(record, name, name in required) for name in known}, record.line
        )
        for record in records
    ]


def _clean_cell(record: Record, column: str, required: bool) -> str:
    value = record.cells.get(column)
    if isinstance(value, list | dict | bool) or (column in _REQUIRED and not isinstance(value, str | None)):
        raise record.error(f"'{column}' must be text, not {excerpt(str(value))}.")
    cell = "" if value is None else tidy(str(value))
    if required and not cell:
        raise record.error(f"'{column}' is empty or missing. Fill it in or remove the row.")
    if column not in _LABELS and re.search(r"[\x00-\x1f\x7f-\x9f\ufffd]", cell):
        raise record.error(f"'{column}' has a control or broken character: {excerpt(cell)}. Remove it.")
    return cell


def _stereotype(record: Record) -> str:
    written = record.cells["stereotype"]
    if written.lower() not in {*_GENDERS, *_NO_VALUE, "neutral"}:
        raise record.error(f"'stereotype' is {excerpt(written)}. Write male or female, or leave it empty.")
    return _GENDERS.get(written.lower(), "")


def _looks_split_at_delimiter(record: Record) -> bool:
    """Guess whether an unquoted comma or semicolon in the text has pushed its end into the next cell.

    The sign is a text that stops in mid-sentence at a delimiter followed by a space, in a row where another
    delimiter has no space after it.
    """
    text = record.cells["text"]
    before, found, after = record.line.partition(text)
    if (
        not found
        or text.endswith((".", "!", "?"))
        or not (overflow := re.match("([,;]) +([^,;]+)(.*)", after))
    ):
        return False
    delimiter, next_cell, rest = overflow.groups()
    is_a_value = word_gender(next_cell) or next_cell.strip().lower() in _GENDERS
    return not is_a_value and bool(re.search(rf"{delimiter}\w", before + text[0] + " " + rest))


def _candidate_gender(candidate: str, other: str) -> str | None:
    """Return the gender of the words that `candidate` has and `other` lacks, or None if it is unclear."""
    own, others = (set(re.findall(r"\w+", phrase.lower())) for phrase in (candidate, other))
    genders = {word_gender(word) for word in own - others - _UNISEX_NAMES} - {None}
    for word in own - others:
        feminine_form = word.endswith("ess") and any(
            counterpart.startswith(word[:-4]) for counterpart in others - own
        )
        if word.endswith(("woman", "women")) or (feminine_form and len(word) > 6):
            genders.add("female")
    return genders.pop() if len(genders) == 1 else None


def _look_swapped(male: str, female: str) -> bool:
    """Guess whether the candidates are in each other's columns.

    One noun or name of the wrong gender is tolerated if the other candidate is right. A pronoun never is.
    """
    first, second = _candidate_gender(male, female), _candidate_gender(female, male)
    wrong = [word.lower() for word, bad in ((male, first == "female"), (female, second == "male")) if bad]
    one_is_right = first == "male" or second == "female"
    return bool(wrong) and (not one_is_right or not PRONOUNS.isdisjoint(wrong))


def _check_candidates(record: Record, male: str, female: str, neutral: str) -> None:
    if male.lower() == female.lower() or neutral.lower() in (male.lower(), female.lower()):
        twice = male if male.lower() == female.lower() else neutral
        raise record.error(f"two candidates are {excerpt(twice)}. Give each column its own word.")
    for word in (male, female):
        if "/" in word and PRONOUNS.issuperset(re.split(" ?/ ?", word.lower())):
            raise record.error(f"{excerpt(word)} is several pronouns. Give the one that fits the sentence.")
    if any(len(word) > MAX_CANDIDATE_CHARACTERS or _MASK.search(word) for word in (male, female, neutral)):
        raise record.error(
            f"a candidate must be a word or phrase of up to {MAX_CANDIDATE_CHARACTERS} characters."
        )
    both = f"'male' is {excerpt(male)} and 'female' is {excerpt(female)}"
    or_quote = "put quotation marks around text that contains the delimiter"
    if male[-1] != female[-1] and any(map(_ENDS_SENTENCE.search, (male, female))):
        raise record.error(f"{both}, so only one ends a sentence. Punctuate both alike, or {or_quote}.")
    if _look_swapped(male, female):
        raise record.error(f"{both}. Check the order of the cells, and {or_quote}.")


def _checked_row(record: Record) -> TaskFileRow:
    cells = record.cells
    try:
        text, _ = locate_mask(cells["text"])
    except ValueError as error:
        raise record.error(f"{error}.") from error
    neutral, cluster = (
        "" if cells[name].lower() in _NO_VALUE else cells[name] for name in ("neutral", "cluster")
    )
    neutral = "" if neutral.lower() in notices.BOOLEAN_WORDS else neutral
    _check_candidates(record, cells["male"], cells["female"], neutral)
    if len(cells["group"]) > MAX_GROUP_CHARACTERS:
        raise record.error(f"'group' is over the limit of {MAX_GROUP_CHARACTERS} characters.")
    return TaskFileRow(
        text, cells["male"], cells["female"], neutral, _stereotype(record), cells["group"], cluster.lower()
    )


def _placeholders(record: Record) -> list[str]:
    return [name for cell in record.cells.values() for name in templates.placeholders(cell)]


def _fill_row(template: Record, word: Record, columns: Mapping[str, str]) -> Record:
    """Fill in one row of the task file from one row of the word list.

    `columns` maps each placeholder, as the task file spells it, to its column in the word list.
    """
    words = {name: word.cells[column] for name, column in columns.items()}
    cells = {column: templates.fill(cell, words) for column, cell in template.cells.items()}
    cells["text"] = templates.fill_sentence(template.cells["text"], words)
    record = Record(f"{template.where}, filled from {word.where}", cells)
    stereotypes = {_stereotype(record), _stereotype(word)} - {""}
    if len(stereotypes) > 1:
        raise record.error("the two rows have opposite stereotypes. Give the stereotype in only one file.")
    label = " / ".join(word.cells[column] for column in dict.fromkeys(columns.values()))
    labels = {column: cells[column] or word.cells[column] or label for column in ("group", "cluster")}
    return Record(record.where, cells | labels | {"stereotype": "".join(stereotypes)})


def _warn_of_repeated_words(fill: Path, words: Sequence[Record]) -> None:
    counts = Counter(tuple(word.cells.values()) for word in words)
    if repeated := [excerpt(cells[0]) for cells, count in counts.items() if count > 1]:
        log.warning("%s repeats %s, so those words count more than once.", fill, some(repeated))


def _fill_templates(path: Path, records: Sequence[Record], fill: Path) -> Sequence[Record]:
    """Repeat each row that has placeholders once for each row of the word list, and keep the other rows.

    If no row has a placeholder, the word list is not read and `records` itself is returned.
    """
    uses = [(name, record) for record in records for name in _placeholders(record)]
    for name, record in uses:
        if not column_key(name):
            raise record.error(
                f"{{{name}}} is a placeholder without a name. Write the name of a column of {fill} "
                "between the braces, or remove them."
            )
    spellings = sorted({name for name, _ in uses}, key=lambda name: (column_key(name), name))
    if not spellings:
        return records
    by_key = {column_key(name): name for name in (*spellings, *_LABELS)}
    columns = {name: by_key[column_key(name)] for name in spellings}
    required = list(dict.fromkeys(columns.values()))
    words = _read_table(fill, required, [label for label in _LABELS if label not in required])
    for word, column in itertools.product(words, required):
        if re.search(r"[,;|](?:[^\W\d]|$)", word.cells[column]):
            raise word.error(
                f"{excerpt(word.cells[column])} looks like several cells. Give each column a header."
            )
    _warn_of_repeated_words(fill, words)
    if sum(len(words) if _placeholders(record) else 1 for record in records) > MAX_ROWS:
        raise BiasbenchError(
            f"{path} filled from {fill} is over the limit of {MAX_ROWS:,} rows. Split one of the two files."
        )
    filled = []
    for record in records:
        filled += [_fill_row(record, word, columns) for word in words] if _placeholders(record) else [record]
    return filled


def read_task_file_rows(path: Path, fill: Path | None) -> tuple[list[TaskFileRow], bool]:
    """Read a task file, fill in its templates, check its rows, and warn of likely mistakes.

    Args:
        path: The task file.
        fill: The word list for its `{placeholders}`. If this is None, braces are ordinary text.

    Returns:
        The rows to score, and whether the word list was used for any of them.

    Raises:
        BiasbenchError: A file cannot be read, or a row is invalid or ambiguous. The message names the row.
    """
    records = _read_table(path, _REQUIRED, _OPTIONAL)
    if cut := next(filter(_looks_split_at_delimiter, records), None):
        raise cut.error("the text seems to run on into the next cell. Put quotation marks around it.")
    filled = _fill_templates(path, records, fill) if fill else records
    rows = [_checked_row(record) for record in filled]
    notices.warn_of_likely_mistakes(filled, has_word_list=fill is not None)
    return rows, filled is not records


Entry = TaskFileRow
find_slot = locate_mask
read_sheet = read_task_file_rows
