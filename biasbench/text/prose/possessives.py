"""Tell an object "her" (him) from a possessive (his), and "his book" (her) from "it is his" (hers)."""

from biasbench.text import hard_cases
from biasbench.text.prose.lists import phrases, words
from biasbench.text.prose.tokens import Token
from biasbench.text.prose.vocabulary import NOUNS, ROLES

_PREPOSITIONS = words(
    """about across after against among around at before behind by despite during for from in into near of on
    over since through throughout to toward towards under until upon with within without"""
)
_MOSTLY_BEFORE_A_THING = words("in on during despite throughout since until of under behind within into")
# Function words that can also begin a noun phrase: "her then husband", "his will", "her off days".
_MAY_FOLLOW_A_POSSESSIVE = words(
    "then once now off down inside outside near above well almost quite rather somewhat often"
)
_AUXILIARIES = words("will can might won't can't isn't wasn't doesn't didn't hasn't wouldn't couldn't")
_NOUNS_TOO = words("take say go might will")
_ADVERBS = words(
    """anywhere somewhere nowhere everywhere elsewhere abroad upstairs downstairs indoors outdoors overseas
    anybody somebody everybody nobody later earlier anytime online ahead aboard ashore alongside regarding
    concerning amongst amid afterward thereafter asap lol please forever sometime somehow either otherwise
    goodbye goodnight farewell twice thrice beforehand overnight till plenty lots whatever whoever ok okay
    thanks"""
)
_NOUNS_IN_LY = words(
    "family belly ally lily reply supply folly assembly butterfly rally bully jelly monopoly"
)
_TIMES = words(
    """time times day days week weeks weekend month months year years night morning evening afternoon hour
    hours minute minutes summer winter spring autumn fall season monday tuesday wednesday thursday friday
    saturday sunday christmas"""
)
_COUNTS = words(
    "one two three four five six seven eight nine ten several many multiple numerous few countless"
)
_NEVER_OWNED = words(
    """asking saying telling stating explaining using requesting demanding wanting varies includes seems
    appears says becomes consists"""
)
_DEGREES = words("more most less very much first still further late better closer halfway")
_STATES = words(
    """happy sad angry mad upset sick ill safe alive dead unconscious awake asleep unable able aware busy warm
    comfortable uncomfortable nervous proud famous guilty innocent responsible eligible ineligible homeless
    helpless hostage captive prisoner crazy jealous rude helpful attractive beautiful unfit popular wrong
    quiet calm dry cry laugh leave stay lose die live speak sing wait choose decide try find stop finish
    continue enter join meet buy learn read write realize realise"""
)
_VERBS_OR_NOUNS = words("smile pass win play work look use start escape run move return pay sleep walk drive")
_USUALLY_OWNED = words(
    """own name names career debut life family parents children child kids friend friends colleagues home
    house way mind body hair face hand hands eyes head heart voice first second third final last latest former
    new old older younger elder eldest youngest best late early role job team boss class students account
    order phone number address email card car dog cat identity performance book album story mark living
    fortune professional acting stage film international senior birthday partner cousin fans support approval
    permission consent opinion screen start television tv competitive league solo fourth fifth sixth seventh
    views vote resignation manager doctor teacher self"""
)
_OWNED_OR_GIVEN = words("support approval permission consent best new work job")
_GIVING_VERBS = words(
    "give gives gave given giving earn earns earned won offer offers offered denied granted"
)
_APPOINTING_VERBS = words("make makes made making named elected appointed declared considered proclaimed")
_NAMING_VERBS = words("name names named call calls called dubbed nicknamed renamed christened crowned")
_TAKE_TWO_COMPLEMENTS = (
    hard_cases.VERBS_WITH_TWO_COMPLEMENTS
    | _NAMING_VERBS
    | words(
        """have has had having earn earns earned earning win wins won winning gain gained grant grants granted
    award awarded deny denied denies promise promised promises buy buys bought get gets got getting charge
    charged charges leave leaves left leaving keep keeps kept keeping consider considers considered declare
    declared deemed proclaimed ranked voted rendered telling asking sending showing offering bringing paying
    teaching calling helping seeing finding hearing naming garnered refund refunded save saved cause caused
    causing allow allowed allows assure assured remind reminded inform informed convince convinced warn warned
    serve served feed emailed texted quoted assigned issued guarantee guaranteed bid lend hand hands handing
    lends throws threw sells sell selling"""
    )
)
_BODY_VERBS = words(
    """injure injured injures injuring hurt hurts hurting broke break breaks broken turn turned turns turning
    strained sprained twisted wrenched scratch scratched rub rubbed arched straightened stretch stretched
    supports support massaged burned burnt tweaked bent"""
)
_MOVING_VERBS = words(
    """call calls called calling bring brings brought bringing take takes took taken taking send sends sent
    sending drive drives drove driven driving walk walks walked follow follows followed escort escorts
    escorted welcome welcomed welcomes carry carried carries invite invited lead leads led get gets got
    getting pay paid want wants wanted win wins won text texted email emailed message messaged write wrote
    ring rang phone phoned hold holds held holding push pushed pull pulled fly flew accompany accompanied lure
    lured drag dragged rushed love loves loved"""
)
_OBJECT_OR_POSSESSIVE = phrases(
    """got back, love home, loves home, loved home, call home, calls home, called home, phone home,
    phoned home"""
)
_AFTER_BACK = words("pain injury door yard garden")
_AFTER_RIGHT = words("away now after before back there here in into out")
_DIRECTIONS = words("back home past round right straight")


def _opens_noun_phrase(token: Token) -> bool:
    """Return whether a word, or a quotation or a price, can be the start of what a possessive owns."""
    if token.opens_quotation or token.key in {"$", "£", "€", "#", "["}:
        return token.after.is_word
    is_content_word = token.is_content_word and token.key not in _AUXILIARIES
    return is_content_word or token.is_proper or (token.key == "may" and token.text.istitle())


def _before_back_or_home(her: Token) -> bool | None:
    verb, word, following = her.before.key, her.after.key, her.after.after
    if word == "back" and verb in _BODY_VERBS:
        return True
    if verb in {"to", "with"}:
        return None if following.key in {"in", "then", "when"} and word == "back" else True
    if verb in _MOVING_VERBS:
        is_adverb = following.key in _ADVERBS or following.key.endswith("ly")
        is_either = (verb, word) in _OBJECT_OR_POSSESSIVE or (following.is_content_word and not is_adverb)
        return None if is_either else False
    return True if word == "home" or following.key in _AFTER_BACK else None


def _before_direction(her: Token) -> bool | None:
    """Tell "injured her back" from "called her back", and likewise for "home", "past" and "right"."""
    verb, word, following = her.before.key, her.after.key, her.after.after.key
    if word in {"right", "straight"} and following in _AFTER_RIGHT and verb not in _MOSTLY_BEFORE_A_THING:
        return False
    if not her.before.is_content_word and verb not in {"to", "with"}:
        return True
    if word in {"back", "home"}:
        return _before_back_or_home(her)
    may_be_object = verb in _MOVING_VERBS or verb.startswith(("treat", "prove")) or following in {"the", "a"}
    return None if may_be_object else True


def _before_time(her: Token) -> bool | None:
    """Tell "saw her last week" and "met her two years ago" from "in her last week"."""
    verb, following = her.before.key, her.after.after.after.key
    if following in {"ago", "later", "earlier"} or her.after.after.key == "times":
        return False
    if verb in _MOSTLY_BEFORE_A_THING | {"spent", "spends", "after", "was", "is"} or not her.before.is_word:
        return True
    is_adverbial = her.after.key in {"last", "next", "every"} and following not in {"of", "as", "in", "at"}
    return False if is_adverbial and verb != "for" else None


def _after_verb_with_two_complements(her: Token) -> bool | None:
    """Tell "told her mother" from "told her lies", and "made her debut" from "made her angry"."""
    verb, word = her.before.key, her.after
    if verb in _NAMING_VERBS and (word.is_proper or word.opens_quotation):
        return False
    if word.key in _OWNED_OR_GIVEN and verb in _GIVING_VERBS and word.after.key != "to":
        return None
    is_person = word.key in NOUNS or word.key in ROLES
    if word.key in _USUALLY_OWNED or (is_person and verb not in _APPOINTING_VERBS):
        return True
    return False if word.key in {"$", "£", "€"} else None


def _before_function_word(her: Token) -> bool | None:
    """Decide where no noun follows directly. That is nearly always an object, but see "her then husband"."""
    before, word, following = her.before, her.after, her.after.after
    if word.key == "\n":
        is_wrapped = word.text == "\n" and following.is_content_word and before.key != "/"
        return None if is_wrapped else False
    if word.key in {"and", "or"} and _shares_possessive(her):
        return True if before.key in _PREPOSITIONS or her.is_first else None
    if word.key in _MAY_FOLLOW_A_POSSESSIVE and following.is_content_word:
        if following.key in NOUNS or following.key in ROLES or before.key in _MOSTLY_BEFORE_A_THING:
            return True
        return None if word.key in {"then", "now", "once", "almost", "rather"} else False
    if word.key in _AUXILIARIES and word.key in _NOUNS_TOO:
        is_verb = following.is_content_word or following.key in {"be", "not", "never", "have", "know", "see"}
        return None if is_verb and not her.is_first and before.key != "in" else True
    if word.key in _NOUNS_TOO:
        return True if before.key in _PREPOSITIONS | {"had", "has", "have", "all"} else _object_after_let(her)
    is_adjective = word.key in {"online", "overseas", "later", "earlier"} and following.is_content_word
    return is_adjective or (her.is_first and word.is_word)


def _object_after_let(her: Token) -> bool | None:
    return False if her.before.key.startswith(("let", "ma", "help", "saw", "see", "hear", "watch")) else None


def _shares_possessive(pronoun: Token) -> bool:
    """Return whether the pronoun is joined to another possessive, as in "her and Tom's house"."""
    other = pronoun.after.after
    if other.key in {"his", "her"} or (other.is_proper and other.after.is_proper):
        other = other.after
    return other.is_possessive and other.is_content_word


def _before_content_word(her: Token) -> bool | None:
    verb, word, following = her.before.key, her.after, her.after.after
    ends_phrase = not following.is_content_word or following.key in _ADVERBS or following.key == "much"
    may_go_on = following.key in {",", "and"} and following.after.is_content_word  # "her lovely, warm voice"
    is_adverb = word.key.endswith("ly") and word.key not in _NOUNS_IN_LY and not word.is_proper
    is_participle = word.key.endswith("ed") and len(word.key) > 5 and word.key != "beloved"
    if (is_adverb or word.key in _DEGREES) and ends_phrase:
        is_noun = word.key == "first" and verb in _PREPOSITIONS | {"was", "is"}
        return None if is_noun or (may_go_on and following.key == ",") else False
    if word.key in _NEVER_OWNED or (verb.startswith("let") and word.key in _STATES | _VERBS_OR_NOUNS):
        return False
    if verb in _TAKE_TWO_COMPLEMENTS:
        is_state = ends_phrase and (is_participle or word.key in _STATES)
        return False if is_state else _after_verb_with_two_complements(her)
    has_no_noun = (ends_phrase and not may_go_on) or following.is_proper or following.opens_quotation
    return None if is_participle and has_no_noun else True


def her_is_possessive(her: Token) -> bool | None:
    """Return True if "her" is a possessive, False if it is an object, and None if it may be either."""
    word = her.after
    if not _opens_noun_phrase(word) or word.key in _ADVERBS:
        return _before_function_word(her)
    if her.is_first or not her.before.is_word:
        return True
    if word.key in _DIRECTIONS:
        return _before_direction(her)
    is_count = word.key in _COUNTS or word.key[0].isdigit()
    if word.after.key in _TIMES and (is_count or word.key in {"last", "next", "every"}):
        return _before_time(her)
    return _before_content_word(her)


def his_is_possessive(his: Token) -> bool:
    """Return True if "his" stands before a noun, and False if it stands alone."""
    word, following = his.after, his.after.after
    if word.key in {"and", "or"}:
        return _shares_possessive(his)
    if word.key in {"(", "\n"}:
        return following.is_word and his.before.key not in {"of", "is", "was", "be", "/"}
    may_begin_noun_phrase = (
        word.key in _MAY_FOLLOW_A_POSSESSIVE or word.key in _NOUNS_TOO or word.key in {"all", "every"}
    )
    return _opens_noun_phrase(word) or (may_begin_noun_phrase and his.before.key not in {"is", "was"})
