"""Read the titles and the capitalised gendered nouns: "Mr Shah", "Queen Anne", "the Duke of Kent", "Mom"."""

from biasbench.text.prose import names, reasons, things
from biasbench.text.prose.lists import words
from biasbench.text.prose.lists.first_names import UNISEX
from biasbench.text.prose.lists.gendered_nouns import FAMILY, GROUPS_OF_ONE_SEX, IDIOMS, NOBILITY, TITLES
from biasbench.text.prose.lists.proper_nouns import PARTICLES, SURNAMES
from biasbench.text.prose.people import People, Phrase
from biasbench.text.prose.reasons import NoCounterfactual
from biasbench.text.prose.tokens import Change, Token
from biasbench.text.prose.vocabulary import NOUNS, is_known, is_ordinary, is_surname, name_gender

_COURTESY = words("mr mrs ms")
_PEERS = words("lord lady count countess baron baroness viscount earl")
_BEFORE_A_SURNAME = _COURTESY | _PEERS | {"miss", "mister"}
OFFICES = frozenset(noun for noun in NOUNS if noun.endswith("man")) - {"man", "woman", "gentleman"}
_NATIONALS = frozenset(noun for noun in NOUNS if noun.startswith(("english", "french", "irish", "scots")))
_OF_A_SURNAME = words("family clan children brothers sisters household case trial verdict")
_BEFORE_A_NAME = NOBILITY.union(TITLES, FAMILY, OFFICES, words("sister brother actor actress"))


def _change(title: Token) -> Change:
    if title.key in TITLES:
        return Change(title, "title", *TITLES[title.key])
    return Change(title, "noun", *NOUNS[title.key])


def _read_without_name(people: People, noun: Token) -> None:
    key, before, after = noun.key, noun.before, noun.after
    is_ordinal = before.key[:1].isdigit() and before.key[-1].isalpha()
    is_rank = before.key == "the" or is_ordinal or after.key == "of"
    is_noble = (key in NOBILITY or key == "count") and is_rank and not things.follows_word_for_work(noun)
    if is_noble and after.key in _OF_A_SURNAME and not noun.ending:
        raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)  # "the King family"
    is_half_of_couple = key in _COURTESY and bool({before.key, after.key} & {"and", "&"})
    is_choice = key in _COURTESY and bool({before.key, after.key} & {"or", "/"})  # "Mr/Ms"
    if key in people.surnames or is_choice or (key in {"count", "miss"} and not is_rank):
        return
    if key in OFFICES | _NATIONALS or (
        (key in FAMILY or key.endswith("-in-law")) and not things.may_be_thing([noun])
    ):
        noun.is_proper = False  # It is swapped as any other noun is.
    elif is_noble or is_half_of_couple:
        people.changes.append(_change(noun))
    elif key in GROUPS_OF_ONE_SEX or (before.key, key) in IDIOMS:
        people.kept.add(noun)
    else:
        raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)


def _read_name(people: People, title: Change, name: Phrase) -> None:
    first, takes_surname = name[0], title.token.key in _BEFORE_A_SURNAME
    gender = name_gender(first.key)
    is_only_surname = first.is_initial or first.key in PARTICLES or (len(name) == 1 and is_surname(first.key))
    if len(name) == 1 and gender == title.gender and first.key in SURNAMES and title.token.key in _PEERS:
        raise NoCounterfactual(
            reasons.UNKNOWN_NAME
        )  # "Earl Robert" has a first name, and "Earl Russell" not.
    if (
        title.token.key in FAMILY - {"father", "sir"}
        and gender is None
        and first.key not in UNISEX | SURNAMES
    ):
        raise NoCounterfactual(reasons.UNKNOWN_NAME)  # "Aunt" comes before a first name.
    if len(name) == 1 and takes_surname and (first.key in SURNAMES or gender != title.gender):
        people.surnames.add(first.key)
    elif len(name) == 1 and title.token.key in {"mr", "miss"} and first.key not in people.first_names:
        raise NoCounterfactual(reasons.UNKNOWN_NAME)  # It may well be a surname.
    elif gender == title.gender or first.key in UNISEX:
        names.read_listed(people, name, has_title=True)
    elif gender is None and (is_only_surname or first.key in SURNAMES):
        people.surnames.add(name[-1].key)
    elif gender is None and takes_surname and len(name) == 2 and is_surname(name[1].key):
        people.rename(first, title.gender)  # The title gives the gender of an unlisted first name.
        people.surnames.add(name[1].key)
    else:
        raise NoCounterfactual(reasons.UNKNOWN_NAME)


def _is_name_after(title: Token, name: Phrase) -> bool:
    first = name[0]
    if first.key in SURNAMES or name_gender(first.key) or first.is_initial or not is_known(first.key):
        return title.key in _BEFORE_A_NAME
    return title.key in _COURTESY and len(name) == 1 and is_ordinary(first.key)  # "Mr Strange"


def read_title(people: People, title: Token, name: Phrase) -> None:
    """Read a title or a capitalised gendered noun, with the proper nouns that follow it, if there are any."""
    is_announced = things.follows_word_for_work(title)
    has_article = title.before.key in {"the", "a"}
    if not name:
        _read_without_name(people, title)
    elif _is_name_after(title, name) and not is_announced and not has_article:
        people.changes.append(_change(title))
        _read_name(people, people.changes[-1], name)
    elif (title.key, name[0].key) in IDIOMS or title.key in {"ms", "miss"} and is_known(name[0].key):
        people.kept.update([title, *name])
    else:
        raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
