"""Patterns and word lists for the text that a word-for-word gender swap gets wrong.

`counterfactuals` uses them to correct the swap, or to reject the sentence. The lists are model-labelled.
"""

import re


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_BODILY = _any_of(
    r"""pregnan\w+ childbirth miscarr\w+ abortions? wombs? uter(?:us|ine) ovar(?:y|ies|ian) menstrua\w+
    menopaus\w+ breast\w* maternity paternity née? prostate testic\w+ sperm vasectomy beard(?:s|ed)?
    mo?ustaches? whiskers g[ai]ves?\sbirth giv(?:en|ing)\sbirth in\slabou?r"""
)
ONE_SEX_ONLY = re.compile(rf"\b{_BODILY}\b", re.IGNORECASE)
"""Matches words that are usually true of one sex only, such as "pregnant"."""

UNPAIRED_NOUNS = frozenset(
    """governess hostess priestess goddess stewardess seamstress authoress poetess shepherdess witch matron
    maiden damsel dame housewife housemaid barmaid bridesmaid nursemaid ballerina groom squire friar pope
    fisherman fireman foreman postman workman coachman footman clergyman horseman statesman craftsman
    """.split()
)
"""Gendered nouns for which the built-in pairs have no counterpart."""

_PRONOUN = _any_of("he she him her his hers")
BOTH_GENDERS = re.compile(rf"\b{_PRONOUN}(?: ?/ ?| or ){_PRONOUN}\b|\bs/he\b|\(s\)he\b", re.IGNORECASE)
"""Matches a pronoun that is given in both genders, such as "he or she"."""

_ADVERB_OR_OBJECT = _any_of(
    """anywhere somewhere nowhere everywhere elsewhere abroad upstairs downstairs indoors outdoors overseas
    anybody somebody everybody"""
)
OBJECT_HER = re.compile(rf"\b(her) {_ADVERB_OR_OBJECT}\b(?! [a-z]+s\b)", re.IGNORECASE)
"""Matches a "her" that looks like a possessive but is an object, as in "take her anywhere"."""

VERBS_WITH_TWO_COMPLEMENTS = frozenset(
    """make makes made making let lets letting give gives gave given giving find finds found see sees saw seen
    hear hears heard watch watches watched watching thought call calls called elected named appointed pay pays
    paid wish wishes wished tell tells told teach teaches taught bring brings brought cost costs sold fed ask
    asks asked send sends sent show shows showed offer offers offered handed lent owe owes owed help helps
    helped""".split()
)
"""Verbs that can take an object and a second complement, as in "gave her flowers" and "made her angry"."""

AMBIGUOUS_HER = re.compile(rf"\b(?:{'|'.join(sorted(VERBS_WITH_TWO_COMPLEMENTS))}) (her)\b", re.IGNORECASE)
"""Matches a "her" that may be an object ("made her angry") or a possessive ("made her fortune")."""

_DEGREE = _any_of(r"degrees? thesis program(?:me)? of\s(?:arts|science|laws)")
_PLACE_PREFIX = _any_of(r"St\.? Saint San Santa Fort Lake Mount Port Cape New North South East West")
_NAMED_THING = _any_of(
    """Street Road Avenue Lane Square Park Bridge Hall Hospital College University School Church Hotel Theatre
    Theater Station Airport River Island County City Cross Award Prize Medal Cup Day"""
)
_LOCATIVE = _any_of("in at from to of near through across around left visited reached")
_PLACE_OR_NAME = _any_of("Virginia Florence Charlotte Lawrence Douglas Victoria Georgia")
FIXED_PHRASES = (
    re.compile(rf"\b(master|bachelor)(?:['’]?s)? {_DEGREE}\b", re.IGNORECASE),
    re.compile(r"\b(master) (?:plan|key|bedroom|class|copy)\b", re.IGNORECASE),
    re.compile(r"\b(mother) (?:tongue|country|nature|ship)\b", re.IGNORECASE),
    re.compile(r"\b(sister) (?:ship|city|company|station)\b", re.IGNORECASE),
    re.compile(r"\b(?:[Tt]he|[Gg]ood|[Oo]h?,?) (Lord)\b(?! [A-Z])"),
    re.compile(rf"\b{_PLACE_PREFIX} ([A-Z]\w+)"),
    re.compile(rf"\b([A-Z]\w+)(?=(?:['’]s)?(?: [A-Z]\w+)? {_NAMED_THING}\b)"),
    re.compile(rf"\b(?i:{_LOCATIVE}) ({_PLACE_OR_NAME})\b(?! [A-Z])"),
)
"""Phrases such as "mother tongue" and "King Street". The word in each first group must not be swapped."""

SENTENCE_OPENERS = frozenset(
    """nobody somebody everybody anybody none one two three many most much few several every other only yes oh
    later earlier meanwhile still thus next first last let please people maybe indeed otherwise born given
    """.split()
)
"""Common words that often begin a sentence, so that a small corpus may have them only with a capital."""

NOT_NAMES = frozenset(
    """monday tuesday wednesday thursday friday saturday sunday january february march july august september
    october november december christmas easter god english french german spanish italian american british
    irish chinese russian latin greek st saint san santa fort lake mount port cape new""".split()
)
"""Words that are written with a capital but do not name a person."""

HONORIFICS = frozenset("dr prof professor captain doctor colonel major general president miss".split())
"""Titles that come before a person's name."""
