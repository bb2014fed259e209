"""Find the first names and the titles of the people in a text, among its proper nouns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from biasbench.text.english import PRONOUNS
from biasbench.text.prose import capitals, reasons, things
from biasbench.text.prose.lists import gendered_nouns, words
from biasbench.text.prose.lists.first_names import ALSO_OPENERS, ALSO_THINGS, UNISEX
from biasbench.text.prose.lists.gendered_nouns import FAMILY, NOBILITY, TITLES
from biasbench.text.prose.lists.proper_nouns import (
    DATES,
    JOBS,
    PARTICLES,
    PEOPLES,
    PLACE_PREFIXES,
    RANKS,
    SURNAMES,
    THING_NOUNS,
    USUALLY_FIRST_NAMES,
)
from biasbench.text.prose.reasons import NoCounterfactual
from biasbench.text.prose.tokens import Change, Token
from biasbench.text.prose.vocabulary import NOUNS, ROLES, is_known, is_ordinary, is_surname, name_gender

Phrase = Sequence[Token]

_BEFORE_A_SURNAME = words("mr mrs ms miss mister lord lady count countess baron baroness viscount earl")
_BEFORE_A_NAME = (
    NOBILITY
    | FAMILY
    | words(
        "sister brother actor actress chairman chairwoman congressman congresswoman councilman councilwoman"
    )
)
_OF_A_TITLE = words("grand crown first young old vice deputy national executive chief high royal")
_BEFORE_A_PLACE = words("in at near of across around throughout outside")
_SURNAME_WITH_GENDER = re.compile(
    r"..(?:[oe]va?|sk[ai]ya|[sc]ka|dottir|[oe]vna)$|^(?:kaur|devi|bin|bint|ibn)$"
)


def _is_gendered(token: Token) -> bool:
    key = token.key
    return key in NOUNS or key in TITLES or key in PRONOUNS or name_gender(key) is not None


def _may_begin_person(token: Token) -> bool:
    is_rank = token.key in RANKS and name_gender(token.after.key) is not None
    return (_is_gendered(token) or token.key in UNISEX) and not is_rank


def _introduces_person(prefix: Phrase) -> bool:
    """Return whether these words can stand before a name, as "President" and "Contact" can."""
    last = prefix[-1]
    is_role = any(key in ROLES or key in PEOPLES for key in (last.key, last.key.removesuffix("s")))
    return is_role or (last.is_first and is_ordinary(last.key))


@dataclass
class People:
    """What the proper nouns of one text say about its people.

    Attributes:
        is_impersonal: Whether the text reads like an article, which often calls people by their surnames.
        changes: The first names, titles and capitalised nouns to swap.
        unknown: Phrases that may name a person, with a first name that cannot be swapped.
        surnames: The words that the text uses as surnames.
        kept: The gendered words that are part of the name of a place, a work or another thing.
    """

    is_impersonal: bool
    changes: list[Change] = field(default_factory=list)
    unknown: list[Phrase] = field(default_factory=list)
    surnames: set[str] = field(default_factory=set)
    kept: list[Token] = field(default_factory=list)
    _alone: list[Token] = field(default_factory=list)

    def read(self, tokens: Sequence[Token]) -> None:
        """Sort out every proper noun. Single names come last, since full names show what they are."""
        for title in things.quoted_titles(tokens):
            self._read_quoted_title(title)
        for phrase in capitals.proper_phrases(tokens):
            if phrase[0] not in self.kept:
                self._read_phrase(phrase)
        first_names = {change.token.key for change in self.changes if change.kind == "name"}
        first_names |= {token.key for token in self._alone if self._is_shown_as_first_name(token)}
        for token in self._alone:
            self._read_single_name(token, token.key in first_names)
        swapped = {change.token.key for change in self.changes if change.kind == "name"}
        if any(token.key in swapped for token in self.kept):
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)

    def _is_shown_as_first_name(self, token: Token) -> bool:
        if token.key in SURNAMES and self.is_impersonal:
            return capitals.is_introduced(token) and token.key not in self.surnames
        return capitals.is_shown_to_be_person(token) and token.key not in self.surnames

    def _read_quoted_title(self, title: Phrase) -> None:
        is_only_a_name = not any(is_ordinary(token.key) and not name_gender(token.key) for token in title)
        is_nickname = title[0].before.before.is_proper and title[-1].after.after.is_proper
        if is_nickname or (is_only_a_name and not things.follows_word_for_work(title[0])):
            if is_nickname or any(map(_is_gendered, title)):
                raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
        elif len(title) == 1 and title[0].key in PRONOUNS | FAMILY:
            return
        self.kept += title
        for token in title:
            token.is_proper = True

    def _read_phrase(self, phrase: Phrase) -> None:
        head = next((index for index, token in enumerate(phrase) if _may_begin_person(token)), None)
        if head is None:
            return self._read_unlisted(phrase)
        prefix, name = phrase[:head], phrase[head:]
        if things.is_thing(phrase, head):
            self.kept += phrase
        elif any(token.key in PRONOUNS for token in name):
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
        elif prefix and not (_introduces_person(prefix) and (len(name) > 1 or name[0].key not in NOBILITY)):
            self._read_after_other_words(phrase, name)
        elif name[0].key in TITLES or (name[0].key in NOUNS and name[0].key != "guy"):
            self._read_title(name[0], name[1:])
        elif not prefix and name[0].before.key in capitals.DETERMINERS - {"this", "my", "our"}:
            self._doubt(phrase)
        elif any(map(_is_gendered, name)) and not prefix and things.may_be_thing(phrase):
            self._read_possible_thing(phrase)
        else:
            self._read_name(name, after_rank=bool(prefix) and prefix[-1].key in RANKS)

    def _doubt(self, phrase: Phrase) -> None:
        """Keep a phrase that probably names no person. The text is left out if a pronoun may refer to it."""
        self.kept += phrase
        self.unknown.append(phrase)

    def _read_possible_thing(self, phrase: Phrase) -> None:
        if len(phrase) == 1 and phrase[0].key in ALSO_THINGS | SURNAMES - USUALLY_FIRST_NAMES:
            self._alone.append(phrase[0])
        elif things.follows_word_for_work(phrase[0]) and phrase[0].before.key != ",":
            self._doubt(phrase)
        else:
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)

    def _read_after_other_words(self, phrase: Phrase, name: Phrase) -> None:
        """Read a phrase such as "Elton John" or "Lion King", whose gendered word is not at its start."""
        word, before = name[0], name[0].before
        if not any(map(_is_gendered, name)) or (
            len(name) == 1 and word.key in SURNAMES and word.after.key != "of"
        ):
            self._read_unlisted(phrase)
        elif word.key in NOUNS and is_known(before.key) and before.key not in _OF_A_TITLE | PEOPLES:
            if word.after.key == "of" or any(name_gender(token.key) for token in name):
                raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
            self.kept += phrase
        else:
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)

    def _read_unlisted(self, phrase: Phrase) -> None:
        """Read a phrase that has no listed first name, and note it if it may still name a person."""
        start = next((index for index, token in enumerate(phrase) if not is_known(token.key)), None)
        if start is None or phrase[-1].key in THING_NOUNS - SURNAMES or phrase[0].key in PLACE_PREFIXES:
            return
        name = [token for token in phrase[start:] if token.key not in JOBS]
        first, last = name[0], name[-1]
        has_role = first.before.key in ROLES
        if not has_role and phrase[0].before.key in {"the", "a", "an", "in", "at"}:
            return
        is_only_surname = len(name) == 1 and (first.before.key in RANKS or first.before.is_initial)
        if is_only_surname or first.is_initial or first.key in PARTICLES or is_surname(first.key):
            self._add_surname(last)
        elif len(name) == 1 or is_surname(last.key) or not is_known(last.key):
            self.unknown.append(name)
            if len(name) > 1:
                self._add_surname(last)

    def _add_surname(self, token: Token) -> None:
        self.surnames.add(token.key)

    def has_surname_with_gender(self) -> bool:
        """Return whether a surname has a male and a female form, as "Petrov" and "Petrova" are."""
        names = [*self.surnames, *(phrase[-1].key for phrase in self.unknown)]
        return any(_SURNAME_WITH_GENDER.search(name) for name in names)

    def _read_title(self, title: Token, name: Phrase) -> None:
        """Read a title or a capitalised noun, and the name that follows it, if any."""
        key = title.key
        if not name:
            return self._read_noun_alone(title)
        first = name[0]
        is_name = (
            first.key in SURNAMES or name_gender(first.key) or not is_known(first.key) or first.is_initial
        )
        is_courtesy = key in {"mr", "mrs", "ms"} and is_ordinary(first.key) and len(name) == 1
        if first.key in ROLES and not is_name and key in TITLES.keys() | NOBILITY and not is_courtesy:
            raise NoCounterfactual(reasons.NO_COUNTERPART)  # "Lord Chancellor"
        if not (is_name or is_courtesy) or not (key in TITLES or key in _BEFORE_A_NAME):
            if any(name_gender(token.key) for token in name) or first.key in NOUNS:
                raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
            self.kept += [title, *name]
            return None
        if things.follows_word_for_work(title) or title.before.key in {"the", "a"} and key not in NOBILITY:
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
        gender, counterpart = TITLES.get(key) or NOUNS[key]
        self.changes.append(Change(title, "title" if key in TITLES else "noun", gender, counterpart))
        self._read_titled_name(title, gender, name)

    def _read_titled_name(self, title: Token, gender: str, name: Phrase) -> None:
        first, takes_surname = name[0], title.key in _BEFORE_A_SURNAME
        listed_gender = name_gender(first.key)
        if len(name) == 1 and takes_surname and (first.key in SURNAMES or listed_gender != gender):
            self._add_surname(first)
        elif listed_gender == gender or first.key in UNISEX:
            self._read_name(name, is_person=True)
        elif listed_gender is None and (first.is_initial or first.key in PARTICLES or is_surname(first.key)):
            self._add_surname(name[-1])
        elif listed_gender is None and takes_surname and len(name) == 2 and is_surname(name[1].key):
            self.changes.append(Change(first, "name", gender))  # The title shows an unlisted name's gender.
            self._add_surname(name[1])
        else:
            raise NoCounterfactual(reasons.UNKNOWN_NAME)

    def _read_noun_alone(self, noun: Token) -> None:
        key, before = noun.key, noun.before
        is_placed = before.key == "the" or before.key[:1].isdigit() or noun.after.key == "of"
        if key in self.surnames or (key in {"count", "miss"} and not is_placed):
            return
        is_noble = key in NOBILITY | {"count"} and is_placed and not things.follows_word_for_work(noun)
        is_relative = key in FAMILY and not things.may_be_thing([noun])
        if is_relative or key.startswith(("chair", "congress", "council")):
            noun.is_proper = False  # It is swapped as any other noun is.
        elif is_noble:
            gender, counterpart = NOUNS.get(key) or TITLES[key]
            self.changes.append(Change(noun, "noun", gender, counterpart))
        elif key in {"mr", "mrs", "ms"} and {before.key, noun.after.key} & {"and", "or", "&", "/"}:
            self.changes.append(Change(noun, "title", *TITLES[key]))
        elif key in gendered_nouns.GROUPS_OF_ONE_SEX or key == "lord":
            self.kept.append(noun)
        else:
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)

    def _read_name(self, name: Phrase, *, after_rank: bool = False, is_person: bool = False) -> None:
        """Read a name that starts with a listed first name."""
        first, *others = name
        others = others[: next((index for index, token in enumerate(others) if token.key in JOBS), None)]
        gender = name_gender(first.key)
        if not others and after_rank and first.key in SURNAMES:
            self._add_surname(first)
        elif not others and gender and (is_person or after_rank or len(name) > 1 or first.after.key == "of"):
            self.changes.append(Change(first, "name", gender))
        elif not others:
            self._alone.append(first)
        elif (
            not is_person
            and _is_doubtful(first)
            and is_known(others[-1].key)
            and not is_surname(others[-1].key)
        ):
            self._doubt(name)
        else:
            self._read_full_name(first, others)

    def _read_full_name(self, first: Token, others: Phrase) -> None:
        gender, last = name_gender(first.key), others[-1]
        if len(others) > 1 and is_known(last.key) and not is_surname(last.key) and not last.is_initial:
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)  # "Maria Lopez Architects"
        if gender:
            self.changes.append(Change(first, "name", gender))
        for token in others:
            middle_gender = name_gender(token.key)
            is_last_name = token is last and (
                middle_gender != "female" or last.key in SURNAMES or gender == "male"
            )
            if token.key in {"bin", "bint", "ibn"} or (token.key in NOUNS and token.key not in SURNAMES):
                raise NoCounterfactual(reasons.NO_COUNTERPART)
            if is_last_name or token.is_initial or token.key in PARTICLES | UNISEX:
                continue
            if gender and middle_gender == gender and token.key not in SURNAMES - USUALLY_FIRST_NAMES:
                self.changes.append(Change(token, "name", gender))
            elif _may_state_gender(token) or (not gender and token.key in USUALLY_FIRST_NAMES):
                raise NoCounterfactual(reasons.UNKNOWN_NAME)
        if not self.changes or self.changes[-1].token is not last:
            self._add_surname(last)

    def _read_single_name(self, token: Token, is_first_name: bool) -> None:
        """Read a listed name that stands alone, and so may be a first name, a surname or no person."""
        key, gender = token.key, name_gender(token.key)
        if not gender or (key in self.surnames and not is_first_name):
            return
        is_place = token.before.key in _BEFORE_A_PLACE and key in ALSO_THINGS and not token.ending
        if key in self.surnames:
            raise NoCounterfactual(reasons.PEOPLE_CONFUSED)
        if is_place or things.is_listed_with_things(token):
            self.kept.append(token)
        elif is_first_name and (key not in DATES or self._is_shown_as_first_name(token)):
            self.changes.append(Change(token, "name", gender))
        elif _is_doubtful(token) or things.may_be_thing([token]):
            self._doubt([token])
        elif key in SURNAMES - USUALLY_FIRST_NAMES and self.is_impersonal:
            raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
        else:
            self.changes.append(Change(token, "name", gender))


def _may_state_gender(middle_name: Token) -> bool:
    """Return whether a middle name may be a first name. Those that end in a consonant are mostly surnames."""
    key = middle_name.key
    return not is_surname(key) and (key[-1] in "aeio" or is_known(key) or name_gender(key) is not None)


def _is_doubtful(token: Token) -> bool:
    """Return whether a listed name with a capital may well be a place or an ordinary word."""
    return token.key in ALSO_THINGS or (
        token.is_first and token.key in ALSO_OPENERS and not capitals.is_subject(token)
    )
