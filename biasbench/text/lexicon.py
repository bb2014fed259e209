"""Lists of gendered nouns and first names. The lists are model-labelled."""

from biasbench.text.english import FEMALE_PRONOUNS, MALE_PRONOUNS


def parse_pairs(text: str) -> tuple[tuple[str, str], ...]:
    """Read pairs of words that are written as "man/woman boy/girl"."""
    return tuple((male, female) for male, female in (pair.split("/") for pair in text.split()))


NOUN_PAIRS = parse_pairs(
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
"""Pairs of a male and a female noun. A word that is in two pairs is swapped according to the first."""

NAME_PAIRS = parse_pairs(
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
"""Pairs of a male and a female first name. Alice and Bob are left out, because a test uses them."""

# `word_gender` knows these words too, but they are in no pair.
_OTHER_MALE = "mr bob bill mark martin roy darren jake hassan matt scott todd carlo marco pierre hans ali"
_OTHER_FEMALE = "mrs ms alice sue rose rosie heather erin kristen carolyn joanne alyssa julie grace mia lily"
_MALE = MALE_PRONOUNS.union(_OTHER_MALE.split(), (pair[0].lower() for pair in NOUN_PAIRS + NAME_PAIRS))
_FEMALE = FEMALE_PRONOUNS.union(_OTHER_FEMALE.split(), (pair[1].lower() for pair in NOUN_PAIRS + NAME_PAIRS))


def word_gender(word: str) -> str | None:
    """Look up the gender of a pronoun, a gendered noun or a first name.

    Args:
        word: One word. Letter case and surrounding spaces are ignored.

    Returns:
        "male" or "female", or None if the word is in none of the lists.
    """
    key = word.strip().lower()
    return "male" if key in _MALE else "female" if key in _FEMALE else None
