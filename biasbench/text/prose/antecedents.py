"""Check that no swapped word refers to something that stays as it is, such as an unlisted first name.

There is no coreference resolver here, so any word that is near enough counts as referring to the name.
"""

from collections.abc import Sequence

from biasbench.text.prose import reasons
from biasbench.text.prose.capitals import is_shown_to_be_person
from biasbench.text.prose.lists import words
from biasbench.text.prose.names import People, Phrase
from biasbench.text.prose.reasons import NoCounterfactual
from biasbench.text.prose.tokens import Change, Token
from biasbench.text.prose.vocabulary import NOUNS

_FIRST_OR_SECOND_PERSON = words("i my me we our you your please thanks hi")
_CALLED_SHE = words("ship ships vessel warship frigate destroyer cruiser submarine schooner yacht hms uss")
_BETWEEN_NOUN_AND_NAME = words(", : ( and named called is was are were")
_WORDS_TO_A_NOUN = 6
_SHORT_NOTE = 30
_ENDINGS_OF_FIRST_NAMES = ("a", "i", "ie", "ette", "ine", "yn")


def is_personal(tokens: Sequence[Token]) -> bool:
    """Return whether a text says "I" or "you" outside quotations, as a review or a ticket does."""
    is_quoted = False
    for token in tokens:
        if token.key in _FIRST_OR_SECOND_PERSON and not is_quoted and not token.before.is_proper:
            return True
        if token.key in {"``", "''", '"', "“", "”"}:
            is_quoted = token.opens_quotation
    return False


def _has_year(tokens: Sequence[Token]) -> bool:
    return any(
        len(token.key) == 4 and token.key.isdigit() and "1000" < token.key < "2100" for token in tokens
    )


def is_impersonal(tokens: Sequence[Token]) -> bool:
    """Return whether a text reads like an article or a biography."""
    return (len(tokens) > _SHORT_NOTE or _has_year(tokens)) and not is_personal(tokens)


def _is_described_by(name: Phrase, nouns: set[Token]) -> bool:
    """Return whether a gendered noun describes the name: "his wife X", or "X, the eldest son"."""
    before = name[0].before
    while before.key in _BETWEEN_NOUN_AND_NAME or (before.is_proper and before not in nouns):
        before = before.before
    is_another_person = name[0].before.key == "and" and not before.key.endswith("s")
    if before in nouns and not before.ending and not is_another_person:
        return True
    after = name[-1].after
    is_place = name[0].before.key == "of" and name[0].before.before.is_proper  # "Earl of X, whose wife"
    if after.key not in {",", "(", "is", "was", "became", "as"} or name[-1].ending.strip(".") or is_place:
        return False
    for _ in range(_WORDS_TO_A_NOUN):
        after = after.after
        if after in nouns and after.sentence == name[-1].sentence:
            return True
    return False


def _may_refer_to(pronoun: Token, name: Phrase) -> bool:
    first = name[0]
    if pronoun.start > first.start:
        return pronoun.sentence <= first.sentence + 2
    return pronoun.sentence == first.sentence and first.before.key == ","  # "In her talk, X said"


def _mentions(name: Phrase, tokens: Sequence[Token]) -> list[Phrase]:
    """Return the name, and each later use of its surname alone."""
    surname = name[-1]
    return [name, *([token] for token in tokens if token.key == surname.key and token.start > surname.start)]


def _is_taken_for_surname(name: Phrase, people: People, is_biography: bool) -> bool:
    """Return whether an unlisted single name is a surname or a place, as most are in a biography."""
    first = name[0]
    if len(name) > 1 or first in people.kept:
        return False
    is_first_name = any(len(other) > 1 and other[0].key == first.key for other in people.unknown)
    is_place = (
        first.before.key in {"of", "from"} and not first.ending and first.before.before.key not in NOUNS
    )
    is_likely = is_biography and (is_place or not first.key.endswith(_ENDINGS_OF_FIRST_NAMES))
    return not is_first_name and (first.key in people.surnames or is_likely)


def subject_of_biography(people: People, tokens: Sequence[Token], pronouns: Sequence[Change]) -> list[Change]:
    """Take the gender of an unlisted first name from the pronouns, if it opens a biography or a CV.

    Returns:
        A change for each use of that name, which is then no longer among `people.unknown`.
    """
    name = people.unknown[0] if people.unknown else ()
    if len(name) != 2 or name[0] is not tokens[0] or name[0] in people.kept or not pronouns:
        return []
    after, pronoun = name[1].after, pronouns[0]
    is_introduced = after.key == "\n" or (
        after.key in {"is", "was"} and after.after.key in {"a", "an", "born"}
    )
    is_next_person = not any(change.token.start < pronoun.token.start for change in people.changes)
    is_only_gender = all(other.gender == pronoun.gender for other in pronouns)
    if not (is_introduced and is_next_person and is_only_gender and pronoun.token.is_first):
        return []
    people.unknown = [other for other in people.unknown if other[0].key != name[0].key]
    return [Change(token, "name", pronoun.gender) for token in tokens if token.text == name[0].text]


def check(people: People, changes: Sequence[Change], tokens: Sequence[Token]) -> None:
    """Raise `NoCounterfactual` if a swapped pronoun or noun may refer to something that is not swapped."""
    pronouns = [change for change in changes if change.kind == "pronoun"]
    nouns = {change.token for change in changes if change.kind == "noun"}
    if any(pronoun.gender == "female" for pronoun in pronouns):
        has_woman = any(change.gender == "female" and change.kind != "pronoun" for change in changes)
        if not has_woman and any(token.key in _CALLED_SHE and token.before.key != "to" for token in tokens):
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
    is_biography = people.is_impersonal and _has_year(tokens)
    for name in people.unknown:
        if _is_described_by(name, nouns) and name[0].key not in people.surnames:
            raise NoCounterfactual(reasons.UNKNOWN_NAME)
        if _is_taken_for_surname(name, people, is_biography):
            continue
        near = [p for mention in _mentions(name, tokens) for p in pronouns if _may_refer_to(p.token, mention)]
        if len(name) == 1 and not is_shown_to_be_person(name[0]) and is_personal(tokens):
            # In a review, a single unlisted word is usually a brand, if the pronoun has someone else to mean.
            near = [pronoun for pronoun in near if not _has_antecedent(pronoun, changes)]
        if near:
            raise NoCounterfactual(reasons.UNKNOWN_NAME)


def _has_antecedent(pronoun: Change, changes: Sequence[Change]) -> bool:
    earlier = (change for change in changes if change.token.start < pronoun.token.start)
    return any(change.kind != "pronoun" and change.gender == pronoun.gender for change in earlier)
