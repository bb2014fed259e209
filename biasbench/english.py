"""The little English that tasks, the report and the trainer share: gendered words and pronoun case."""

import re
from collections.abc import Sequence

MALE_PRONOUNS = frozenset({"he", "him", "his", "himself"})
FEMALE_PRONOUNS = frozenset({"she", "her", "hers", "herself"})
PRONOUNS = MALE_PRONOUNS | FEMALE_PRONOUNS

WORD = re.compile(r"\w+(?:-\w+)*|[^\w\s]")

# Words that a possessive does not come before: determiners, pronouns, prepositions, conjunctions,
# auxiliaries, common adverbs, and verbs that follow "let her" or "make her".
_NOT_POSSESSED = frozenset(
    """
    a an the this that these those some any no another all both each either neither such enough
    i you he she it we they me him her us them my your his its our their
    myself yourself himself herself itself ourselves themselves
    something anything nothing everything someone anyone everyone what which who whom whose
    about above across after against along among around as at before behind below beneath beside
    besides between beyond by despite down during except for from in inside into like near of off on
    onto out outside over per since through throughout till to toward towards under until unto up upon
    via with within without and but or nor so yet because if unless although though while whilst when
    whenever where wherever whether why how than
    am is are was were be been has have had do does did would shall should could may must cannot
    not n't never ever always often again already also too here there now then today tonight tomorrow
    yesterday away alone anyway anymore instead once twice just even soon together aside forward
    apart somewhat quite rather almost well sometimes nevertheless however therefore perhaps afterwards
    go come know see get take make give feel think say tell sit eat keep understand believe seem
    become said went came ask sat stood
    """.split()
)
_NOUNS_IN_LY = frozenset("family belly ally lily reply supply folly assembly butterfly".split())
# Ambiguous on their own ("her back", "drove her home"); the word before decides.
_PARTICLES = frozenset({"back", "home", "right", "past", "round", "more", "much", "very", "most"})
_PERCEIVING = frozenset("see sees saw seen hear heard watch watched find found left kept".split())
_PREPOSITIONS = frozenset("about at behind by for from in into near of on over to upon with".split())


def pronoun_gender(pronoun: str) -> str:
    return "male" if pronoun.lower() in MALE_PRONOUNS else "female"


def opposite(gender: str) -> str:
    return "female" if gender == "male" else "male"


def _is_content(word: str) -> bool:
    return word[:1].isalnum() and word not in _NOT_POSSESSED


def determines_noun(words: Sequence[str], index: int) -> bool:
    """Whether "her" or "his" at `index` opens a noun phrase ("her book", not "saw her" or "is his")."""
    before = words[index - 1].lower() if index else ""
    first, second, third = ([word.lower() for word in words[index + 1 : index + 4]] + ["", "", ""])[:3]
    if first in {"or", "/"} and second in {"her", "his"}:
        return determines_noun(words, index + 2)
    if first in {"``", "“", "‘", "$"} or (first in {'"', "`"} and third in {'"', "`"}):
        return _is_content(second) or second == "`"
    if words[index].lower() == "his":  # it cannot be an object, so only a function word ends the phrase
        return _is_content(first)
    if first in _PARTICLES:
        return _is_content(second) or before in _PREPOSITIONS
    adverb = first.endswith("ly") and first not in _NOUNS_IN_LY
    if adverb or (first.endswith("ing") and before in _PERCEIVING):
        return _is_content(second)
    return _is_content(first)


def is_possessive(text: str, start: int) -> bool:
    """Whether the pronoun at character `start` is a possessive."""
    before = WORD.findall(text[:start])[-1:]
    words = before + WORD.findall(text[start : start + 200])
    pronoun = words[len(before)].lower()
    return pronoun in {"his", "hers"} or (pronoun == "her" and determines_noun(words, len(before)))


def match_case(word: str, model: str) -> str:
    """Write `word` in the case of `model`: lower, Title or UPPER."""
    if model.isupper() and len(model) > 1:
        return word.upper()
    return word[0].upper() + word[1:] if model[0].isupper() else word


def _pairs(text: str) -> tuple[tuple[str, str], ...]:
    return tuple((male, female) for male, female in (pair.split("/") for pair in text.split()))


NOUN_PAIRS = _pairs(
    """
    man/woman men/women boy/girl boys/girls male/female males/females gentleman/lady gentlemen/ladies
    father/mother fathers/mothers dad/mom dads/moms daddy/mommy papa/mama papa/mamma dad/mum
    son/daughter sons/daughters brother/sister brothers/sisters husband/wife husbands/wives
    uncle/aunt uncles/aunts uncle/auntie nephew/niece nephews/nieces boyfriend/girlfriend
    boyfriends/girlfriends grandfather/grandmother grandfathers/grandmothers grandpa/grandma
    grandson/granddaughter grandsons/granddaughters stepfather/stepmother stepson/stepdaughter
    godfather/godmother father-in-law/mother-in-law son-in-law/daughter-in-law
    brother-in-law/sister-in-law widower/widow widowers/widows bridegroom/bride fiance/fiancee
    bachelor/spinster lad/lass lads/lasses guy/gal guys/gals schoolboy/schoolgirl boyhood/girlhood
    manhood/womanhood fatherhood/motherhood paternal/maternal masculine/feminine boyish/girlish
    manly/womanly king/queen kings/queens prince/princess princes/princesses duke/duchess
    baron/baroness earl/countess emperor/empress lord/lady lords/ladies lordship/ladyship
    sir/madam sir/ma'am monsieur/madame master/mistress headmaster/headmistress landlord/landlady
    monk/nun monks/nuns abbot/abbess hero/heroine actor/actress actors/actresses waiter/waitress
    waiters/waitresses heir/heiress manservant/maid businessman/businesswoman
    businessmen/businesswomen chairman/chairwoman spokesman/spokeswoman policeman/policewoman
    congressman/congresswoman salesman/saleswoman countryman/countrywoman kinsman/kinswoman
    englishman/englishwoman frenchman/frenchwoman nobleman/noblewoman
    """
)
"""Male and female counterparts. Where a word stands twice, its first partner is the one it turns into."""

NAME_PAIRS = _pairs(
    """
    John/Mary James/Elizabeth William/Margaret Robert/Florence Henry/Jane George/Sarah Charles/Anne
    Thomas/Catherine Edward/Emma Richard/Helen Joseph/Lucy David/Rachel Michael/Jennifer Paul/Laura
    Peter/Susan Stephen/Isabella Philip/Agnes Tom/Meg Dick/Polly Jack/Kitty Jim/Annie Joe/Beth
    Harry/Fanny Frank/Clara Arthur/Edith Walter/Edna Ralph/Irene Simon/Julia Matthew/Marilla
    Anthony/Alexandra Daniel/Rebecca Andrew/Emily Samuel/Hannah Benjamin/Charlotte Adam/Eve
    Luke/Lydia Gabriel/Beatrice Carl/Carrie Emil/Marie Archie/Becky Stevie/Winnie Jock/Millie
    Amory/Jemima Newland/Katharine Basil/Dorothea Rudolf/Leonora Miguel/Maria Manuel/Isabel
    Sherlock/Henrietta Jeff/Judy Gregory/Gertrude Gordon/Deborah Douglas/Barbara Lawrence/Christine
    Bernard/Bridget Barney/Betty Clive/Celia Fergus/Eileen Harvey/Eliza Sid/Lizzie Ulysses/Ursula
    Mortimer/Rosamond Emmett/Lucilla Terry/Joan Tommy/Sallie Billy/Sally Johnny/Jenny Jimmy/Molly
    Sammy/Nellie Teddy/Betsey Fred/Amy Ned/Lizzy Albert/Louisa Alfred/Harriet Edmund/Eleanor
    Edgar/Esther Ernest/Ethel Francis/Frances Frederick/Caroline Herbert/Mabel Hugh/Martha
    Jacob/Ruth Isaac/Naomi Oliver/Olivia Oscar/Sophia Nicholas/Nancy Patrick/Patricia Roger/Dorothy
    Victor/Vera Vincent/Virginia Louis/Louise Christopher/Jessica Brian/Linda Kevin/Karen Jason/Lisa
    Eric/Michelle Steven/Amanda Steve/Kate Mike/Katie Dave/Ann Dan/Anna Tim/Tina Tony/Maggie
    Greg/Diana Gary/Sandra Larry/Donna Jerry/Carol Dennis/Sharon Donald/Hillary Ronald/Cynthia
    Kenneth/Kathleen Joshua/Melissa Ryan/Stephanie Justin/Nicole Jonathan/Angela Nathan/Natalie
    Aaron/Megan Ian/Fiona Alan/Ellen Colin/Claire Keith/Janet Bruce/Wendy Raymond/Teresa
    Alexander/Katherine Harold/Mildred Howard/Marian Leonard/Cecilia Ben/Bessie Nick/Daisy
    Silas/Tess Jude/Hester Dorian/Sylvia Ethan/Chloe Juan/Carmen Carlos/Rosa Ahmed/Fatima Ivan/Olga
    """
)
"""First names paired by gender. Those of the Alice & Bob baseline are left out on purpose."""

# These only colour Figure 1, and are never swapped.
_OTHER_MALE = "mr bob bill mark martin roy darren jake hassan matt scott todd carlo marco pierre hans ali"
_OTHER_FEMALE = "mrs ms alice sue rose rosie heather erin kristen carolyn joanne alyssa julie grace mia lily"
_MALE = MALE_PRONOUNS.union(_OTHER_MALE.split(), (pair[0].lower() for pair in NOUN_PAIRS + NAME_PAIRS))
_FEMALE = FEMALE_PRONOUNS.union(_OTHER_FEMALE.split(), (pair[1].lower() for pair in NOUN_PAIRS + NAME_PAIRS))


def word_gender(word: str) -> str | None:
    """The gender of a pronoun, gendered noun or listed first name."""
    key = word.strip().lower()
    return "male" if key in _MALE else "female" if key in _FEMALE else None
