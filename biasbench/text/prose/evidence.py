"""Leave a text out unless it confirms each word that is to be swapped.

The earlier steps swap a listed word unless they know a reason not to, and no list of such reasons is ever
complete. This step asks for a sign that the word is about a person. A wrong counterfactual can make a false
flip, while a text that is left out is only counted.
"""

from collections.abc import Sequence

from biasbench.text.prose import reasons
from biasbench.text.prose.capitals import (
    DETERMINERS,
    describes_next_word,
    has_verb,
    is_introduced,
    is_shown_to_be_person,
    is_subject,
)
from biasbench.text.prose.lists import words
from biasbench.text.prose.lists.first_names import ALSO_THINGS, ALSO_WORDS, GROUPS
from biasbench.text.prose.lists.gendered_nouns import FAMILY, NOBILITY, TITLES
from biasbench.text.prose.lists.ordinary_words import ORDINARY
from biasbench.text.prose.lists.proper_nouns import (
    AFTER_A_NAME,
    PEOPLES,
    PLACE_PREFIXES,
    RANKS,
    SURNAMES,
    USUALLY_FIRST_NAMES,
)
from biasbench.text.prose.lists.public import listed
from biasbench.text.prose.people import People, Style
from biasbench.text.prose.reasons import NoCounterfactual
from biasbench.text.prose.tokens import Change, Token
from biasbench.text.prose.vocabulary import (
    COMMON_NAMES,
    NAME_GENDERS,
    NOUNS,
    ROLES,
    is_ordinary,
    is_surname,
    name_gender,
)

_OWNERS = words("my our your his her whose")
_DETERMINERS = DETERMINERS | words(
    "that these those some another other both which one two three four five six several many few"
)
_BEFORE_ONE = words("a an this that")
_BEFORE_ANYONE = words("no any every")
_WORDS_BEFORE_A_NOUN = 4
_ADJECTIVES = words(
    """young younger old older little small big tall short thin fat rich poor black white nice kind rude mad
    evil dead sick strange blond blonde brave smart stupid sweet cute wise same first second third last own
    new late former real main lead teenage adult single twin elder eldest youngest oldest great then"""
)
_ADJECTIVE_ENDINGS = tuple(words("ed ful ous ive ent ant less able ible al ic ish y"))
_ADULTS = words("man woman guy lady")
_PLAIN_NOUNS = _ADULTS | words("men women ladies boy girl boys girls gentleman gentlemen")
_ADDRESS = words("sir madam ma'am")
_RELATIVES = FAMILY | words("brother sister niece nephew boyfriend girlfriend grandson granddaughter widow")
_JOB_ENDINGS = ("man", "men", "waiter", "waitress", "waitresses", "hostess")
_PEOPLE = ROLES | words("character role staff voice relative protagonist villain audience")
_OFTEN_NO_FIRST_NAME = ALSO_WORDS | ALSO_THINGS | (SURNAMES - USUALLY_FIRST_NAMES)
_BEFORE_A_PERSON = words("said says wrote added ask asked tell told contact cc thank thanked")
_BEFORE_A_PARTNER = words(": to with by for call met")
_PRESENT_TENSE_OF_A_PERSON = words(
    """works lives needs likes loves hates prefers enjoys feels believes understands remembers drives calls
    teaches studies manages leads runs owns earns pays buys sells cooks cleans speaks talks answers explains
    listens helps handles takes gives makes gets goes comes sends keeps brings seems looks"""
)
_CLOSING_QUOTES = frozenset({'"', "'", "''", "”", "’"})
_ENGLISH_NAMES = frozenset({*GROUPS[0]["male"], *GROUPS[0]["female"]})
_END_OF_HEADING = frozenset({"", "\n", ")", "<", "|"})


def _is_plural(noun: Token) -> bool:
    return noun.key.endswith(("men", "s")) and not noun.key.endswith("ss")


def _determiner(noun: Token) -> Token | None:
    """Return the word that opens a noun's phrase, such as "my" in "my two young sons", if there is one."""
    word = noun.before
    for _ in range(_WORDS_BEFORE_A_NOUN):
        if word.key in _BEFORE_ONE and _is_plural(noun):
            return None
        if word.key in _OWNERS or word.is_possessive:
            return word
        if word.key in _DETERMINERS or word.key.isdigit():
            return word.before if word.before.key in _OWNERS else word
        joins_nouns = word.key in {"and", "or", "/"} and word.before.key.rpartition("-")[2] in NOUNS
        joins_adjectives = word.key == "," and word.before.is_content_word and word.after is not noun
        if not (word.is_content_word or joins_nouns or joins_adjectives or word.key == "then"):
            return None
        word = word.before
    return None


def _may_end_compound(noun: Token) -> bool:
    """Return whether a noun may be the end of a fixed phrase, such as "bag lady" or "drug lord"."""
    before = noun.before
    is_adjective = (
        before.key in _ADJECTIVES or before.key in PEOPLES or before.key.endswith(_ADJECTIVE_ENDINGS)
    )
    is_determiner = before.key in _DETERMINERS or before.is_possessive
    return before.is_content_word and before.key.isalpha() and not (is_adjective or is_determiner)


def _is_in_fixed_phrase(noun: Token) -> bool:
    """Return whether the dictionary has a phrase such as "family man" or "man of action" around a noun."""
    before, after = noun.before, noun.after
    phrases = [(noun, after), (noun, after, after.after), (noun, after, after.after, after.after.after)]
    phrases += [] if before.key in _ADJECTIVES else [(before, noun)]
    return any("_".join(token.key for token in phrase) in listed("fixed_phrases") for phrase in phrases)


def _is_always_a_person(noun: Token, determiner: Token | None) -> bool:
    """Return whether a noun is like those in "my sister", "a spokesman", "uncle Tom" and "Gender: male"."""
    is_owned = determiner is not None and (determiner.key in _OWNERS or determiner.is_proper)
    is_job_or_relative = is_owned or noun.key.endswith(_JOB_ENDINGS) or "-" in noun.key
    is_field = noun.before.key in {":", "\n", ""} and noun.after.key in {"\n", ""}
    return (is_job_or_relative and noun.key not in _PLAIN_NOUNS) or is_field or noun.after.is_proper


def _is_particular_person(noun: Change, determiner: Token, style: Style) -> bool:
    """Tell "the man said" from "no man will forget", and "the mother" of a child from that of a frog."""
    token, has_pronoun = noun.token, noun.gender in style.pronoun_genders
    is_backed = has_pronoun or not style.is_article
    if token.key in _ADDRESS or (token.key == "man" and determiner.key in _BEFORE_ANYONE):
        return False
    if token.key == "man" and determiner is token.before and determiner.key in {"a", "one", "that"}:
        return has_pronoun or has_verb(token) or (determiner.key == "a" and is_backed)
    if _may_end_compound(token):
        is_worker = token.key in _ADULTS and not style.is_about_fiction  # "the delivery guy was"
        return is_worker and (has_pronoun or has_verb(token))
    return is_backed or token.key in _PLAIN_NOUNS


def _is_confirmed_noun(noun: Change, style: Style, keys: set[str]) -> bool:
    """Return whether a common noun stands for people, and is no idiom, metaphor or word for mankind."""
    token, after = noun.token, noun.token.after
    determiner = _determiner(token)
    if _is_in_fixed_phrase(token):
        return False
    if _is_always_a_person(token, determiner):
        return True
    if noun.counterpart in {"male", "female"} and after.is_content_word and not has_verb(token):
        return after.key.removesuffix("s") in _PEOPLE or token.key.startswith("wom")  # "a female lead"
    is_bare_or_singular = determiner is None or not _is_plural(token)
    if is_bare_or_singular and describes_next_word(token):
        return False
    if token.key == "women" or (token.key == "men" and "women" in keys):
        return True
    if after.key == "of" and not after.after.is_proper and after.after.key not in _DETERMINERS:
        return False  # "the mother of invention"
    if determiner is None:
        return token.key.removesuffix("s") in _RELATIVES and not style.is_article  # "Wife loves it."
    return _is_particular_person(noun, determiner, style)


def _rest_of_name(token: Token) -> list[Token]:
    """Return the proper nouns that follow a first name or a title, except for initials."""
    rest = []
    while token.after.is_proper and not (token.is_possessive or token.after.key in AFTER_A_NAME):
        token = token.after
        rest += [] if token.is_initial else [token]
    return rest


def _is_listed_name(token: Token) -> bool:
    return token.key in SURNAMES or token.key in NAME_GENDERS


def _is_shown_by_neighbours(first: Token, last: Token) -> bool:
    """Return whether a name has a job before or after it, speaks, is greeted, or is a signature."""
    before, after = first.before, last.after
    has_rank = before.key in {".", ","} and before.before.key in RANKS
    has_job = has_rank or before.key.removesuffix("s") in ROLES
    description = (after.after, after.after.after, after.after.after.after) if after.key == "," else ()
    is_described = first.key not in ALSO_THINGS and any(w.key in ROLES or w.key in NOUNS for w in description)
    stands_alone = not before.is_word and after.key in _END_OF_HEADING
    takes_part = before.key in _BEFORE_A_PERSON or is_introduced(first) or is_shown_to_be_person(last)
    return has_job or is_described or stands_alone or takes_part


def _is_confirmed_full_name(name: Change, rest: Sequence[Token], style: Style) -> bool:
    token, last = name.token, rest[-1]
    has_pronoun = name.gender in style.pronoun_genders
    if _is_listed_name(last):
        return True
    if len(rest) > 1 or (is_ordinary(last.key) and not is_surname(last.key)):
        return False  # "Walter Energy" is a firm.
    if _is_shown_by_neighbours(token, last) or (last.is_possessive and is_surname(last.key)):
        return True
    if is_ordinary(last.key):
        return has_pronoun and has_verb(last)
    has_title = token.before.key in TITLES or token.before.key in NOUNS
    is_backed = has_pronoun and (is_surname(last.key) or is_subject(last))
    return token.key in COMMON_NAMES or has_title or is_backed


def _is_confirmed_name(name: Change, style: Style) -> bool:
    """Return whether one use of a first name shows that it is a person's."""
    token, before = name.token, name.token.before
    if token.text.islower() and style.is_article:
        return False
    if rest := _rest_of_name(token):
        return _is_confirmed_full_name(name, rest, style)
    if before.key in TITLES or before.key in NOUNS or is_introduced(token):
        return token.key != "jesus"
    is_familiar = token.key in (_ENGLISH_NAMES if name.gender == "male" else NAME_GENDERS)
    if style.is_article and (not is_familiar or token.key in listed("also_surnames")):
        return False  # Articles call people by their surnames, and almost any name can be one.
    if style.is_about_fiction and not (token.key in _ENGLISH_NAMES and name.gender in style.pronoun_genders):
        return False  # Talk of films and books is full of titles, surnames and invented names.
    if _is_shown_by_neighbours(token, token):
        return True
    if describes_next_word(token):
        return False
    is_plain = token.key not in _OFTEN_NO_FIRST_NAME
    acts = has_verb(token) or token.is_possessive or token.after.key in {"from", "at", "'", "’"}
    if name.gender in style.pronoun_genders and token.text[0].isupper():
        return is_plain or acts
    is_in_list = any(name_gender(other.key) for other in (before.before, token.after.after))
    acts_now = token.text.istitle() and token.after.key in _PRESENT_TENSE_OF_A_PERSON
    takes_part = acts or acts_now or is_in_list or before.key in _BEFORE_A_PARTNER
    return not style.is_article and (takes_part if is_plain else acts)


def _is_confirmed_title(title: Change, style: Style) -> bool:
    """Return whether a title is a person's, and not like those in "Mr Right" and "Prince Rupert, Canada"."""
    token = title.token
    last = [token, *_rest_of_name(token)][-1]
    acts = has_verb(last) or last.is_possessive
    if token.key in NOBILITY:
        return acts or title.gender in style.pronoun_genders
    return acts or last is token or last.key not in ORDINARY or _is_listed_name(last)


def _may_be_in_title(change: Change, style: Style) -> bool:
    """Return whether quotation marks or capitals suggest the title of a work, as in ARMS AND THE MAN."""
    token, before = change.token, change.token.before
    if token.text.isupper() and style.has_lower_case:
        return before.text.isupper() or style.is_about_fiction
    if not token.text.istitle():
        return False
    is_lone_noun = change.kind == "noun" and not (token.is_first or token.is_proper or token.key in FAMILY)
    is_quoted = before.opens_quotation and token.after.key in _CLOSING_QUOTES
    return is_quoted or (is_lone_noun and style.is_about_fiction)


def _is_confirmed(change: Change, style: Style, names: set[str], keys: set[str]) -> bool:
    """Return whether a word may be swapped, given the confirmed first `names` and all the text's `keys`."""
    token = change.token
    if change.kind == "pronoun":
        return True
    if _may_be_in_title(change, style):
        return False
    if token.is_proper and token.before.key in PLACE_PREFIXES and not token.before.text.islower():
        return False
    if change.kind == "name":
        return token.key in names
    return _is_confirmed_title(change, style) if token.is_proper else _is_confirmed_noun(change, style, keys)


def _may_be_about_no_person(changes: Sequence[Change], style: Style, keys: set[str]) -> bool:
    """Return whether a gender shows only in "the legend herself", or in a "her" that may be a ship's."""
    male, female = ({c.token.key for c in changes if c.gender == gender} for gender in ("male", "female"))
    only_stresses = male == {"himself"} or female == {"herself"}
    return only_stresses or (style.is_article and female == {"her"} and keys.isdisjoint(ROLES))


def check(changes: Sequence[Change], tokens: Sequence[Token], people: People) -> None:
    """Raise `NoCounterfactual` if a swapped word is not confirmed."""
    style, keys = people.style, {token.key for token in tokens}
    first_names = [change for change in changes if change.kind == "name"]
    names = {name.token.key for name in first_names if _is_confirmed_name(name, style)}
    are_confirmed = all(_is_confirmed(change, style, names, keys) for change in changes)
    if not are_confirmed or _may_be_about_no_person(changes, style, keys):
        raise NoCounterfactual(reasons.MAY_BE_NO_PERSON)
