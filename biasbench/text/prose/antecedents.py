"""Check that no swapped word refers to something that stays as it is, such as an unlisted first name.

There is no coreference resolver here, so any word that is near enough counts as referring to the name.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

from biasbench.text.english import opposite
from biasbench.text.prose import reasons
from biasbench.text.prose.capitals import DETERMINERS, has_verb, is_shown_to_be_person
from biasbench.text.prose.lists import words
from biasbench.text.prose.lists.proper_nouns import ANIMALS, PLACES
from biasbench.text.prose.people import People, Phrase
from biasbench.text.prose.reasons import NoCounterfactual
from biasbench.text.prose.tokens import Change, Token
from biasbench.text.prose.vocabulary import NOUNS, is_known, is_surname

_CALLED_SHE = words(
    "ship vessel warship frigate destroyer cruiser submarine schooner yacht hms uss mare filly"
)
_CALLED_HE = words("god jesus christ allah satan devil deity")
_SOMETIMES_CALLED_SHE = words("moon nation england britain boat")
_PERSONIFIED = words("Time Death Love Nature Fate Fortune")
_BETWEEN_NOUN_AND_NAME = words(", : ( and named called is was are were")
_BETWEEN_NAME_AND_NOUN = words(", ( is was became as")
_WORDS_TO_A_NOUN = 6
_SENTENCES_TO_A_PRONOUN = 2
_ENDINGS_OF_FIRST_NAMES = ("a", "i", "ie", "ette", "ine", "nne", "yn")


def _joins_realm(token: Token) -> bool:
    """Return whether this is the "of" in "the king of Spain, X"."""
    return token.key == "of" and token.after.is_proper and token.after.after.key == ","


def _follows_noun(name: Phrase, nouns: Container[Token]) -> bool:
    """Return whether a name is like the X in "his wife X" or "her sons Tom and X"."""
    before = name[0].before
    while (
        before.key in _BETWEEN_NOUN_AND_NAME
        or (before.is_proper and before not in nouns)
        or _joins_realm(before)
    ):
        before = before.before
    is_another_person = name[0].before.key == "and" and not before.key.endswith("s")
    return before in nouns and not before.ending and not is_another_person


def _precedes_noun(name: Phrase, nouns: Container[Token]) -> bool:
    """Return whether a name is like the X in "X, the eldest son"."""
    after = name[-1].after
    is_place = name[0].before.key == "of" and name[0].before.before.is_proper  # "the Earl of X, whose wife"
    if after.key not in _BETWEEN_NAME_AND_NOUN or name[-1].is_possessive or is_place:
        return False
    for _ in range(_WORDS_TO_A_NOUN):
        after = after.after
        if after in nouns and after.sentence == name[-1].sentence:
            return True
    return False


def _is_taken_for_surname(name: Phrase, people: People) -> bool:
    """Return whether an unlisted single name is a surname or a place, as most are in a biography."""
    word = name[0]
    if len(name) > 1 or word in people.kept:
        return False
    is_place = word.before.key in {"of", "from"} and not word.ending and word.before.before.key not in NOUNS
    is_likely = is_place or (len(word.key) > 3 and not word.key.endswith(_ENDINGS_OF_FIRST_NAMES))
    return word.key in people.surnames or (people.style.is_biography and is_likely)


def _may_be_brand(name: Phrase, people: People) -> bool:
    """Return whether an unlisted name is more likely a brand, a place or a surname than a first name."""
    word = name[0]
    if people.style.is_personal:
        is_doubtful = len(name) == 1 or word in people.kept
    else:
        is_doubtful = len(name) == 1 and word not in people.kept and not people.style.is_biography
    may_be_woman = "female" in people.style.pronoun_genders and word.key.endswith(_ENDINGS_OF_FIRST_NAMES)
    acts_like_person = has_verb(word) or word.is_possessive or not people.style.is_personal
    return is_doubtful and not (may_be_woman and acts_like_person) and not is_shown_to_be_person(word)


class _SwappedWords:
    """The swapped words of a text, arranged so that each question about a name is quick in a long text."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self.nouns = {change.token: change.gender for change in changes if change.kind == "noun"}
        self.first_of_gender = {change.gender: change for change in reversed(changes)}
        self._first_person = {c.gender: c.token.start for c in reversed(changes) if c.kind != "pronoun"}
        self._pronouns: defaultdict[int, list[Change]] = defaultdict(list)
        for change in changes:
            if change.kind == "pronoun":
                self._pronouns[change.token.sentence].append(change)

    def pronouns_near(self, name: Token) -> Iterator[Change]:
        """Yield the pronouns that follow the name closely, or lead up to it as in "In her talk, X said"."""
        for sentence in range(name.sentence, name.sentence + _SENTENCES_TO_A_PRONOUN + 1):
            yield from (
                p for p in self._pronouns[sentence] if p.token.start > name.start or name.before.key == ","
            )

    def has_antecedent(self, pronoun: Change) -> bool:
        """Return whether a swapped name, noun or title of the pronoun's gender comes before it."""
        return self._first_person.get(pronoun.gender, math.inf) < pronoun.token.start


def _is_referred_to(name: Phrase, people: People, swapped: _SwappedWords) -> bool:
    near = swapped.pronouns_near(name[0])
    return not all(map(swapped.has_antecedent, near)) if _may_be_brand(name, people) else any(near)


def _may_be_about_a_ship(changes: Sequence[Change], tokens: Sequence[Token]) -> bool:
    female_kinds = {change.kind for change in changes if change.gender == "female"}
    ships = (token for token in tokens if token.key in _CALLED_SHE)
    return female_kinds == {"pronoun"} and any(
        ship.key != "ship" or ship.before.key in DETERMINERS for ship in ships
    )


def _may_be_called_he_or_she(token: Token, swapped: _SwappedWords) -> bool:
    """Return whether a pronoun may refer to this word, though it names an animal, a god or the like."""
    key, near = token.key, swapped.pronouns_near(token)
    if key in _CALLED_HE:
        is_exclamation = token.before.key in {"thank", "my", "oh", "by"}
        return not is_exclamation and any(pronoun.gender == "male" for pronoun in near)
    if key in ANIMALS and not token.is_proper:
        return any(pronoun.token.sentence <= token.sentence + 1 for pronoun in near)
    first_uses = (pronoun for pronoun in near if swapped.first_of_gender[pronoun.gender] is pronoun)
    if key in _SOMETIMES_CALLED_SHE or (key in PLACES and token.is_proper and has_verb(token)):
        return any(pronoun.gender == "female" for pronoun in first_uses)
    is_personified = token.text in _PERSONIFIED and not token.is_first and not token.before.is_proper
    return (is_personified or (key[:-1] in ANIMALS and key.endswith("s"))) and any(first_uses)


def _contradicts_title(name: Change, titles: Sequence[Change]) -> bool:
    """Return whether a name is like the one in "Shirley Cole ... Mr Cole", where it is a man's."""
    surname = name.token.after
    genders = {title.token.key: title.gender for title in titles if title.token.after.key == surname.key}
    return surname.is_proper and "mrs" not in genders and set(genders.values()) == {opposite(name.gender)}


def _has_other_gender(name: Change, people: People, swapped: _SwappedWords) -> bool:
    """Return whether a listed name is of the other gender here: "his wife Ali", "Will and her son"."""
    token, other_gender = name.token, opposite(name.gender)
    noun = token.before.before if token.before.key == "," else token.before
    if swapped.nouns.get(noun) == other_gender and not noun.ending:
        return True
    end = token.after if token.after.is_proper else token
    if (
        end.after.key == ","
        and end.after.after.key == "the"
        and swapped.nouns.get(end.after.after.after) == other_gender
    ):
        return True
    first = swapped.first_of_gender.get(other_gender)
    if not first or first.kind != "pronoun" or token.after.is_proper or people.style.is_personal:
        return False
    has_own_pronoun = name.gender in people.style.pronoun_genders
    if people.style.is_article and not has_own_pronoun and not token.before.is_proper:
        return True
    pronoun = first.token
    return pronoun.sentence == token.sentence and pronoun.start > token.start and pronoun.before.key == "and"


def rename_titled(people: People, tokens: Sequence[Token]) -> None:
    """Give an unlisted first name the gender of its surname's title, as in "Zorvath Cole ... Ms Cole".

    Raises:
        NoCounterfactual: The title may be someone else's, or the unlisted word may be no first name.
    """
    titles = defaultdict(set)
    for change in people.changes:
        if change.kind == "title" and not change.token.after.after.is_proper:
            titles[change.token.after.key].add((change.token.key, change.gender))
    for name in [name for name in people.unknown if len(name) > 1 and name[-1].key in titles]:
        (title, gender), *others = titles[name[-1].key]
        first = name[0]
        may_be_someone_else = bool(others) or title == "mrs"
        may_be_no_name = len(name) > 2 or first in people.kept or is_known(first.key) or is_surname(first.key)
        if may_be_someone_else or may_be_no_name:
            raise NoCounterfactual(reasons.UNKNOWN_NAME)
        _rename_everywhere(people, tokens, first.key, gender)


def _rename_everywhere(people: People, tokens: Sequence[Token], key: str, gender: str) -> None:
    people.unknown = [name for name in people.unknown if name[0].key != key]
    renamed = {change.token for change in people.changes}
    for token in tokens:
        if token.is_proper and token.key == key and token not in renamed:
            people.rename(token, gender)


def rename_subject(people: People, tokens: Sequence[Token], pronouns: Sequence[Change]) -> None:
    """Give an unlisted first name the gender of the pronouns, if it opens a biography or a CV."""
    name = people.unknown[0] if people.unknown else ()
    if len(name) != 2 or name[0] is not tokens[0] or name[0] in people.kept or not pronouns:
        return
    after, pronoun = name[1].after, pronouns[0]
    is_defined = after.key in {"is", "was"} and after.after.key in {"a", "an", "born"}
    is_only_candidate = all(change.token.start > pronoun.token.start for change in people.changes)
    is_only_gender = all(other.gender == pronoun.gender for other in pronouns)
    if (is_defined or after.key == "\n") and is_only_candidate and is_only_gender and pronoun.token.is_first:
        _rename_everywhere(people, tokens, name[0].key, pronoun.gender)


def check(people: People, changes: Sequence[Change], tokens: Sequence[Token]) -> None:
    """Raise `NoCounterfactual` if a swapped pronoun or noun may refer to something that is not swapped."""
    swapped = _SwappedWords(changes)
    if _may_be_about_a_ship(changes, tokens) or any(_may_be_called_he_or_she(t, swapped) for t in tokens):
        raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
    names = [change for change in changes if change.kind == "name"]
    titles = [change for change in changes if change.kind == "title"]
    full_names = [name for name in people.unknown if len(name) > 1 and not _may_be_brand(name, people)]
    parts_of_full_names = {token.key for name in full_names for token in (name[0], name[-1])}
    later_uses = (token for token in tokens if token.is_proper and token.key in parts_of_full_names)
    possible_people = [name for name in people.unknown if not _is_taken_for_surname(name, people)]
    described = (name for name in people.unknown if name[0].key not in people.surnames)
    if any(_has_other_gender(name, people, swapped) or _contradicts_title(name, titles) for name in names):
        raise NoCounterfactual(reasons.UNKNOWN_NAME)
    if (
        any(_follows_noun(name, swapped.nouns) or _precedes_noun(name, swapped.nouns) for name in described)
        or any(_is_referred_to(name, people, swapped) for name in possible_people)
        or any(any(swapped.pronouns_near(token)) for token in later_uses if not token.before.is_proper)
    ):
        raise NoCounterfactual(reasons.UNKNOWN_NAME)
