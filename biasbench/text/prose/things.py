"""Recognise the places, organisations and works whose names contain a first name or a gendered word."""

from collections.abc import Iterator, Sequence

from biasbench.text.prose.capitals import SMALL_WORDS, is_subject
from biasbench.text.prose.lists import words
from biasbench.text.prose.lists.first_names import ALSO_THINGS, ALSO_WORDS
from biasbench.text.prose.lists.proper_nouns import (
    BRANDS,
    NAMED_AFTER_PEOPLE,
    PLACE_PREFIXES,
    PLACES,
    SURNAMES,
    THING_NOUNS,
    USUALLY_FIRST_NAMES,
    WORKS,
)
from biasbench.text.prose.tokens import Token
from biasbench.text.prose.vocabulary import KNOWN_THINGS, NAME_GENDERS, NOUNS, ROLES, is_known, is_ordinary

_CLOSING_QUOTES = frozenset({"''", '"', "”", "’", "'", "»", "``"})
_ARTICLES = words("the a an")
_BEFORE_A_THING = PLACE_PREFIXES | words("new north south east west project operation hurricane storm")
_BEFORE_A_WORK = words(
    """adaptation production productions revival version edition episode episodes season performance
    performances author cover cast recording premiere remake appeared appearance appearances role star
    guest"""
)
_INSTITUTIONS = words("college university school hospital church cross road street park hall day cup")
_NAMED_AFTER_A_PERSON = words("university college airport street avenue award prize")
_AFTER_ARABIC_ARTICLE = words("qaeda qaida jazeera aqsa arabiya ahram azhar fatah")
_OF_A_PERSON = words(
    """child children cousin friend student pupil descendant ancestor relative parent grandchild colleague
    follower supporter associate critic admirer fan assistant protege successor death murder assassination
    birth marriage funeral execution arrest resignation retirement appointment election departure arrival
    command direction leadership management administration government reign presidency tutelage guidance
    supervision influence invitation request suggestion advice help support behalf favor favour honor honour
    memory place instead role part character portrayal portrait biography life career work home estate family
    ownership study idea contribution account opinion example that those one both hand son jealous"""
)
_WORDS_AFTER_A_PLURAL = 6
_VERBS_WITH_AT = words(
    """look looks looked looking shout shouted yell yelled yells smile smiled smiles laugh laughed laughs
    stare stared angry mad scream screamed believe believes believed confide confides interested trust
    faith"""
)


def quoted_titles(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Yield the words of each quotation that is capitalised like the title of a work."""
    for token in tokens:
        if token.is_word or not token.after.text[:1].isupper() or not token.opens_quotation:
            continue
        inside, word = [], token.after
        while word.key and word.key != "\n" and word.key not in _CLOSING_QUOTES:
            if word.text[0].islower() and word.key not in SMALL_WORDS:
                break
            inside += [word] * word.is_word
            word = word.after
        if word.key in _CLOSING_QUOTES and not all(word.text.isupper() for word in inside):
            yield inside


def follows_word_for_work(token: Token) -> bool:
    """Return whether a title is expected here, as after "the novel" or "the song,"."""
    before = token.before
    while before.key == "," or before.opens_quotation:
        before = before.before
    is_clause_end = token.before.key == "," and before.before.before.key in {"in", "of", "for", "on", "after"}
    return before.key in WORKS and not is_clause_end and not before.is_proper


def is_named_after_person(phrase: Sequence[Token]) -> bool:
    """Return whether a phrase has a listed brand or work, such as "Calvin Klein"."""
    return any((token.key, token.after.key) in NAMED_AFTER_PEOPLE for token in phrase)


def is_heading(phrase: Sequence[Token]) -> bool:
    """Return whether a phrase is the whole first line of a longer text, as the name on a CV is."""
    return not phrase[0].before.key and phrase[-1].after.key == "\n"


def _is_employer(phrase: Sequence[Token]) -> bool:
    """Return whether a phrase is like the one in "a partner at X" or "worked at X"."""
    link = phrase[0].before
    is_job = link.before.key in ROLES or link.before.key.startswith("work")
    return link.key == "at" and is_job and not phrase[-1].is_possessive


def _has_noun_for_thing(phrase: Sequence[Token], head: int) -> bool:
    name = phrase[head:]
    nouns = [token for token in name[1:] if token.key in THING_NOUNS]
    is_full_name = all(token.is_initial or token.key in NAME_GENDERS for token in name[1:-1])
    if nouns != [name[-1]] or name[-1].key not in SURNAMES or not is_full_name:
        return bool(nouns)
    # "Linda Park" is a person, and "Victoria Park" and "the Albert Hall" are not.
    is_place = phrase[0].before.key in {"the", "at", "in", "on"} or name[-1].key in {"street", "church"}
    starts_like_place = name[0].key in ALSO_THINGS or (name[0].key in NOUNS and name[0].key != "sir")
    return (is_place or starts_like_place) and not is_heading(phrase)


def is_thing(phrase: Sequence[Token], head: int) -> bool:
    """Return whether a phrase clearly names no person.

    Args:
        phrase: A run of proper nouns.
        head: The position in it of the first word that could be a person's name or title.
    """
    first, last = phrase[0], phrase[-1]
    has_prefix = head > 0 and phrase[head - 1].key in _BEFORE_A_THING
    has_article = first.key in _ARTICLES and not first.is_initial
    if last.is_possessive:
        is_institution = last.after.is_proper and last.after.key in _INSTITUTIONS
    else:
        is_institution = last.after.key in _NAMED_AFTER_A_PERSON  # "George Mason university"
    return (
        has_prefix
        or (phrase[head].key == "al" and phrase[head].after.key in _AFTER_ARABIC_ARTICLE)
        or has_article
        or is_institution
        or _is_employer(phrase)
        or _has_noun_for_thing(phrase, head)
    )


def is_modifier(phrase: Sequence[Token]) -> bool:
    """Return whether a single name describes a noun, as in "the Miller family" and "a Roman road"."""
    word, noun = phrase[0], phrase[0].after
    has_noun = len(phrase) == 1 and not word.ending and noun.is_content_word and not is_subject(word)
    return has_noun and word.key in NAME_GENDERS and word.before.key in _ARTICLES


def _is_title_word(token: Token) -> bool:
    """Return whether an ordinary word has a capital that only a title would give it."""
    is_expected = (
        token.key in ROLES or token.key in NOUNS or token.key in KNOWN_THINGS or token.key in SURNAMES
    )
    return token.is_proper and not token.is_first and is_ordinary(token.key) and not is_expected


def _next_past_small_words(token: Token, side: str) -> tuple[list[str], Token]:
    skipped, other = [], getattr(token, side)
    while other.key in SMALL_WORDS or other.key == "&":
        skipped.append(other.key)
        other = getattr(other, side)
    return skipped, other


def _is_inside_title(first: Token, last: Token) -> bool:
    """Return whether a name is like those in "The Life of Brian" and "Charlie's Angels"."""
    left_links, left = _next_past_small_words(first, "before")
    right_links, right = _next_past_small_words(last, "after")
    continues_left = bool(left_links) and {"by", "from", "as"}.isdisjoint(left_links)
    continues_right = right_links in (["and"], ["and", "the"], ["in"], ["the"]) or (
        last.is_possessive and not right_links
    )
    return (continues_left and _is_title_word(left)) or (continues_right and _is_title_word(right))


def may_be_thing(phrase: Sequence[Token]) -> bool:
    """Return whether the words around something that reads as a person's name suggest a place or a work."""
    first, last = phrase[0], phrase[-1]
    before, after = first.before, last.after
    is_located = before.key in {"in", "at", "near", "around"} and before.before.key not in _VERBS_WITH_AT
    is_performed = before.key in {"of", "on"} and before.before.key in _BEFORE_A_WORK
    is_owner = last.is_possessive and after.is_content_word
    has_year = after.key == "(" and after.after.is_year and after.after.after.key == ")"
    is_firm = "&" in (before.key, after.key) and not _is_couple(first, last)
    is_shop = (
        last.is_possessive and not after.is_word and before.key not in {"is", "was", "than"}
    )  # "Wendy's"
    is_town = first.key in ALSO_WORDS and after.key == "," and after.after.key in PLACES  # "Glen Dale, Ohio"
    if ((is_located or is_performed) and not is_owner) or has_year or is_firm or is_shop or is_town:
        return True
    return follows_word_for_work(first) or _is_inside_title(first, last)


def _is_called_a_work(token: Token) -> bool:
    verb, article = token.after, token.after.after
    described_as = (article.after.key, article.after.after.key)
    return verb.key in {"is", "was"} and article.key in _ARTICLES and not WORKS.isdisjoint(described_as)


def may_be_thing_in_article(phrase: Sequence[Token]) -> bool:
    """Return whether a name stands where articles put bands, books and ships as often as people."""
    link, word = phrase[0].before, phrase[0].before.before
    if phrase[-1].is_possessive:
        return False
    has_author = link.is_proper and link.is_possessive and len(phrase) > 1 and not is_known(link.key)
    if has_author or _is_called_a_work(phrase[-1]):
        return True  # "Emma is a novel", and "Tolstoy's Ivan Ilyich"
    if link.key == "of" and (len(phrase) == 1 or phrase[-1].key not in SURNAMES):
        return (
            word.key not in _OF_A_PERSON
            and word.key.removesuffix("s") not in _OF_A_PERSON
            and word.key not in NOUNS
        )
    for _ in range(_WORDS_AFTER_A_PLURAL):
        if link.sentence == phrase[0].sentence and link.key.endswith("s") and link.key[:-1] in WORKS:
            return phrase[0].before.key not in {"by", "with", "for"} and phrase[0].before.key not in ROLES
        link = link.before
    return False


def _is_couple(first: Token, last: Token) -> bool:
    other = first.before.before if first.before.key == "&" else last.after.after
    return other.key in NAME_GENDERS and other.key not in SURNAMES - USUALLY_FIRST_NAMES


def is_listed_with_things(token: Token) -> bool:
    """Return whether a word stands in a list of places or brands: "Eugene, Oregon" or "Python, Julia"."""
    sides = ((token.before, token.before.before), (token.after, token.after.after))
    return any(mark.key in {",", "/"} and other.key in PLACES | BRANDS for mark, other in sides)
