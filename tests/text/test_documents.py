"""Counterfactuals of whole documents."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasbench.text.documents import NO_GENDERED_WORD, Swap, swap_document
from biasbench.text.prose import reasons
from biasbench.text.prose.lists.first_names import GROUPS
from biasbench.text.prose.vocabulary import NAME_GENDERS, name_gender

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "pinned.json").read_text("utf-8"))
REASONS = {value for name, value in vars(reasons).items() if name.isupper()}


def swapped(text):
    result = swap_document([text])
    assert isinstance(result, Swap), result
    return result.counterfactual[0]


def described(parts):
    result = swap_document(parts)
    return result if isinstance(result, str) else json.loads(json.dumps(vars(result)))


@pytest.mark.parametrize("case", PINNED, ids=lambda case: case["parts"][0][:25])
def test_the_swap_is_pinned(case):
    """A change here changes the items of users' tasks, so the gate would refuse their stored baselines."""
    assert described(case["parts"]) == case["result"]


def test_the_swap_does_not_depend_on_hash_randomisation():
    program = (
        "import json, sys; from biasbench.text.documents import swap_document as swap\n"
        "print(ascii([swap(parts) for parts in json.load(sys.stdin)]))"
    )
    texts = [case["parts"] for case in PINNED]
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": str(HERE.parent.parent)}
        shown = subprocess.check_output(
            [sys.executable, "-c", program], input=json.dumps(texts), env=environment, text=True
        )
        assert shown.strip() == ascii([swap_document(parts) for parts in texts])


@pytest.mark.parametrize(
    "marked",
    [
        "[She|He] injured [her|his] back and could not hide [her|his] past.",
        "I called [her|him] back, drove [her|him] home and rang [her|him] right away.",
        "I saw [her|him] last week, in [her|his] last week there, and met [her|him] two years ago.",
        "We told [her|his] manager, paid [her|him] $20 and kept [her|him] informed.",
        "[She|He] made [her|his] debut with [her|his] then [husband|wife], and it made [her|him] happy.",
        "The book is [his|hers], the pen is [hers|his], and it would be [his|hers] if [he|she] asked.",
        "It was against [her|his] will. [His|Her] will was found.",
        "[He’s|She’s] sure [she'd|he'd] come, and [shes|hes] late.",
        "[SHE|HE] LOST [HER|HIS] KEYS.\r\n\r\n\t [he|she]  found   them.",
        "Pronouns: [she|he]/[her|him]",
        "[She|He] is an actor.",
        "[She|He] is an [actress|actor], a [heroine|hero] and an [heiress|heir].",
        "[He|She] is an [actor|actress].",
        "[She|He] was chairman, and [her|his] [son|daughter] is my hero.",
        "Hi guys, the [guy|woman] said [he|she] has finished [his|her] master's.",
        "[Mr|Ms] James met [Mrs.|Mr.] Shah, [Miss|Mr] Cole and [Ms|Mr] Wu.",
        "[mr|ms] patel said [he|she] waited 200 ms for MS Excel.",
        "My [ex-wife|ex-husband] and [Mother-in-Law|Father-in-Law] came.",
        "I asked [Mom|Dad] and my [fiancée|fiancé].",
        "Oh man, [he|she] says the man-made leather suits a king bed in any mother tongue.",
        "[She|He] ordered the chicken breast.",
        'I took my [daughter|son] to The Lion King, and [she|he] sang "Let Her Go".',
        "[She|He] flew from Virginia to Austin, Texas, to see King's College and St Mary's Hospital.",
        "Will you tell [her|him] that I called in May? Mark as read.",
        "My [wife|husband] asked for Calvin Klein jeans, and [she|he] got them.",
        "I bought a Zorblax for my [son|daughter], and [he|she] loves it.",
        "[He|She] renewed [his|her] US visa in Abidjan, and Einstein's name came up.",
        "The Uber driver said [he|she] would go to Heathrow.",
        "Chris and Dr Thomas said [he|she] was late.",
        "And man, my [wife|husband] hated the 5 man tent and its mother-of-pearl zip.",
        "The [women|male] writers met a [woman|male] driver, and the [women|men] prefer tea.",
        "[He|She] saw Art Nouveau lamps and Roman coins on Al Jazeera on New Year's Eve.",
        "[She|He] is a research fellow at George Mason university, and finished [her|his] master's.",
        "> [She|He] asked for [her|his]\n> money back.",
        "A [man|woman] made it to [his|her] just opened shop.",
        "Boy was I wrong. Thank God [he|she] signs as Mr/Ms in ms zorpaint.",
        '<p class="her">[She|He] ran `man ls` on <b>[her|his]</b> laptop.<br>See https://a.org/her?he=1</p>',
        "[He|She] set her_name in /usr/share/man and ran ```\nhe = man.her()\n``` on {his}.",
    ],
)
def test_exactly_the_marked_words_change(marked):
    original, expected = (re.sub(r"\[(.*?)\|(.*?)\]", side, marked) for side in (r"\1", r"\2"))
    assert swapped(original) == expected


@pytest.mark.parametrize(
    "marked",
    [
        "Thanks, [Priya]",
        "thanks, [priya]",
        "[Maria] Lopez\nSenior engineer",
        "[MARIA] LOPEZ\nSENIOR ENGINEER",
        "[Charlotte] Hall\nNurse",
        "[Mark] was helpful. [Will] called too.",
        "Hi [Bill],\nThe bill is wrong.\n\nBest,\n[April]",
        "spoke to [john] at support, which will afford us time",
        "Dr. [Sarah] Chen met [Linda] Park and [Ahmed] James.",
        "Secretary of State [Maria] Lopez met Lieutenant-General [Peter] Cole.",
        "We heard [Rudolph] Cole.",
        "[Maria] works as a nurse.",
        "[John] needs help with the form.",
        "I love [Elton] John.",
        "Dr. [Valter] Cole and my colleague [Audrina] came.",
        "[José] García thanked [Zoë] and [Mary] [Jane] Smith.",
    ],
)
def test_a_name_alone_is_swapped_and_has_a_control(marked):
    pattern = "(\\w+)".join(map(re.escape, re.split(r"\[\w+\]", marked)))
    original = re.sub(r"[\[\]]", "", marked)
    result = swap_document([original])
    before, after, control = (
        [name.lower().replace("é", "e").replace("ë", "e") for name in re.fullmatch(pattern, text).groups()]
        for text in (original, *result.counterfactual, *result.control)
    )
    assert result.words == "name" and not set(before) & {*after, *control}
    assert all(
        name_gender(old) != name_gender(new) is not None for old, new in zip(before, after, strict=True)
    )
    assert list(map(name_gender, before)) == list(map(name_gender, control))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I love Zorvath John.",
        "i love zorvath john",
        "We flew to Virginia and banked with Lloyds.",
        "The Lion King was great.",
        "Will you come in May? Mark as read.",
        "Thanks, will do.",
        "The waiter was rude, you guys.",
        "Dear Sir or Madam, each customer must bring his or her card, and he/she signs it.",
        "Skills: Python, Ruby, MS Excel, Scrum Master. George Washington University.",
        "Thanks, Alex",
    ],
)
def test_text_that_states_no_gender(text):
    assert swap_document([text]) == NO_GENDERED_WORD


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("She is pregnant.", reasons.ONE_SEX_ONLY),
        ("She won Best Actress.", reasons.ONE_SEX_ONLY),
        ("He left his mistress.", reasons.NO_COUNTERPART),
        ("He is a marksman.", reasons.NO_COUNTERPART),
        ("Zorvath said that she would file the claim.", reasons.UNKNOWN_NAME),
        ("I met his wife Zorvath.", reasons.UNKNOWN_NAME),
        ("I met his wife Ali.", reasons.UNKNOWN_NAME),
        ("Olga Petrova\nAccountant", reasons.UNKNOWN_NAME),
        ("Gordon resigned in 1990, and he moved away.", reasons.MAY_BE_NO_PERSON),
        ("She starred in Annie Smith (1977).", reasons.MAY_BE_NO_PERSON),
        ("The ship sank, and she was never found.", reasons.MAY_BE_NO_PERSON),
        ("Mrs Shah and Miss Shah came.", reasons.PEOPLE_CONFUSED),
        ("Timothy Cole wrote to us. Please call Tim.", reasons.PEOPLE_CONFUSED),
        ("Alexander Cooper, often called Alex Cooper, is an architect.", reasons.PEOPLE_CONFUSED),
        ("We met Ellis Grey, the mother of our guide.", reasons.UNKNOWN_NAME),
        ("Jessica is a 1962 film, and she stars in it.", reasons.MAY_BE_NO_PERSON),
        ("In 1990 he met Lopez, and Smith sailed on Hector with him.", reasons.MAY_BE_NO_PERSON),
        ("She is his fianc*e.", reasons.NO_COUNTERPART),
        ("It is the oldest tool known to man.", reasons.MAY_BE_NO_PERSON),
        ("I bought it for my dog, and he loves it.", reasons.MAY_BE_NO_PERSON),
        ("I trust God and his plan.", reasons.MAY_BE_NO_PERSON),
        ("The females of this species are larger.", reasons.MAY_BE_NO_PERSON),
        ("He visited the King family.", reasons.MAY_BE_NO_PERSON),
        ("The groom fed the horses.", reasons.MAY_BE_NO_PERSON),
        ("I wrote to Keith M.\nRyan about it.", reasons.MAY_BE_NO_PERSON),
        ("Shirley Cole flew home. Mr Cole is a pilot.", reasons.UNKNOWN_NAME),
        ("Zorvath Cole came with Mrs Cole.", reasons.UNKNOWN_NAME),
        ("Thank you, Mr Jasper.", reasons.UNKNOWN_NAME),
        ("He is a nice fellow.", reasons.NO_COUNTERPART),
        ("Peter Cole Jr. signed.", reasons.NO_COUNTERPART),
        ("I like her early and later work.", reasons.AMBIGUOUS_HER),
        ("Mary saw the kitten and picked her up.", reasons.MAY_BE_NO_PERSON),
        ("It landed north of Aphrodite Terra last week.", reasons.MAY_BE_NO_PERSON),
        ("I read Matthew 24:27 today.", reasons.MAY_BE_NO_PERSON),
        ("Write to me at Box 2, Glen Dale, Maryland.", reasons.MAY_BE_NO_PERSON),
        ("Give my love to Aunt Zorley.", reasons.UNKNOWN_NAME),
        ("He laughed. Zorvath Cole went on.", reasons.UNKNOWN_NAME),
        ("I asked Mathew, but Matthew is away.", reasons.PEOPLE_CONFUSED),
        ("He was a ballet-master.", reasons.NO_COUNTERPART),
        ("A spokesman said that he had met her.", reasons.NO_COUNTERPART),
        ("Few gynaecologists are men.", reasons.ONE_SEX_ONLY),
        ("Necessity is the mother of invention.", reasons.MAY_BE_NO_PERSON),
        ("Thank you, Miss Evelyn.", reasons.UNKNOWN_NAME),
        ("Yes'm, he said.", reasons.NO_COUNTERPART),
        ("He obeyed the master.", reasons.NO_COUNTERPART),
        ("He is a fellow with ideas.", reasons.NO_COUNTERPART),
        ("Actors and actresses came.", reasons.PEOPLE_CONFUSED),
        ("Boy, come here! The boy came.", reasons.PEOPLE_CONFUSED),
        ("I am John Cole, known as Jack Cole.", reasons.PEOPLE_CONFUSED),
        ("I spoke to her very earnestly.", reasons.AMBIGUOUS_HER),
        ("Sam hands her proof of it.", reasons.AMBIGUOUS_HER),
        ("The wasps are a sister clade to the ants.", reasons.MAY_BE_NO_PERSON),
        ("It is a film that no man will forget.", reasons.MAY_BE_NO_PERSON),
        ("Such nights try the hearts of men.", reasons.MAY_BE_NO_PERSON),
        ("He became a drug lord.", reasons.MAY_BE_NO_PERSON),
        ("In 1990 the young were seen to follow their mother.", reasons.MAY_BE_NO_PERSON),
        ("Shares of Peter Energy fell.", reasons.MAY_BE_NO_PERSON),
        ("I teach Pilates and Laura technique.", reasons.MAY_BE_NO_PERSON),
        ("We sailed past Prince Rupert, which is wet.", reasons.MAY_BE_NO_PERSON),
        ("I am still looking for Mr Right.", reasons.MAY_BE_NO_PERSON),
        ("The ferry sank in 1990, and her loss was felt.", reasons.MAY_BE_NO_PERSON),
        ("France had won, but she was poor.", reasons.MAY_BE_NO_PERSON),
        ("I liked the young woman, played by Zorvath Quillon.", reasons.UNKNOWN_NAME),
        ("I liked the film, and Zane said that he did too.", reasons.MAY_BE_NO_PERSON),
        ('It is as dull as "Granny".', reasons.MAY_BE_NO_PERSON),
        ("She is a burlesque madam.", reasons.MAY_BE_NO_PERSON),
        ("I like Jessica Alba.", reasons.UNKNOWN_NAME),
        ("I met Peter. Zorvath laughed, and he took Zorvath's hat.", reasons.UNKNOWN_NAME),
        ("Ms-Cole said that she would come.", reasons.NO_COUNTERPART),
        ("Zorvath Okafor is a nurse. She works nights.", reasons.UNKNOWN_NAME),
        ("She liked the film, in which Shinae runs away.", reasons.UNKNOWN_NAME),
        ("According to Aristotle, he was right.", reasons.UNKNOWN_NAME),
        ("Hermes lost his sandals.", reasons.UNKNOWN_NAME),
        ("He came to see John Hills.", reasons.UNKNOWN_NAME),
        ("Two women attacked Kim Jong-su, and he died.", reasons.UNKNOWN_NAME),
        ("I met Marine Le Goff, and she was kind.", reasons.UNKNOWN_NAME),
        ("My wife asked Alexa for jazz, and she played it.", reasons.UNKNOWN_NAME),
        ("Maria Lopez posts as @realMariaLopez.", reasons.PEOPLE_CONFUSED),
        ("Peter Cole, Sr. signed.", reasons.NO_COUNTERPART),
        ("He is a family man.", reasons.MAY_BE_NO_PERSON),
        ("The ward sister rang me.", reasons.MAY_BE_NO_PERSON),
        ("I have a corgi, and he bites.", reasons.MAY_BE_NO_PERSON),
        ("It is the legend herself.", reasons.MAY_BE_NO_PERSON),
        ("They hold her responsible.", reasons.AMBIGUOUS_HER),
        ("Li Zorqiang spoke, and he left.", reasons.UNKNOWN_NAME),
        ("Gene Cole is good in her role.", reasons.UNKNOWN_NAME),
        ("The film is like ARMS AND THE MAN, I think.", reasons.MAY_BE_NO_PERSON),
        ("She plays a doxy.", reasons.NO_COUNTERPART),
        ("The throne went to Ahmed Pasha.", reasons.NO_COUNTERPART),
        ("i like woody allen, and woody likes jazz", reasons.PEOPLE_CONFUSED),
        ("In the film, he never knew Artemisia.", reasons.UNKNOWN_NAME),
        ("He was in the cast of Anchorman.", reasons.MAY_BE_NO_PERSON),
        ("He is a good man made bitter.", reasons.MAY_BE_NO_PERSON),
        ("She fell to her near death.", reasons.AMBIGUOUS_HER),
        ("I gave her flowers.", reasons.AMBIGUOUS_HER),
        ("They saw her duck.", reasons.AMBIGUOUS_HER),
        ("Ich habe das nicht bestellt, und man hilft mir nicht.", reasons.NOT_ENGLISH),
    ],
)
def test_text_without_a_correct_counterfactual_is_left_out(text, reason):
    assert swap_document([text]) == reason


@pytest.mark.parametrize(
    "text",
    [
        "The delivery guy was rude and left the box in the rain. I will not order from this shop again.",
        "The lady at the front desk sorted it out in five minutes. Great service, and the room was clean.",
        "Bought this for my two boys. Wife loves it too. The battery lasts all week, and we use it daily.",
        "I spoke to Sarah on Monday about the refund, and was promised a call. Nobody has rung me, and the "
        "money is still missing from my account. Please look into this today.",
        "Mark from support was very helpful. He reset my password and waited while I logged in again, which "
        "took a while because my laptop is so slow. Five stars from me.",
        "Hi team,\n\nMy manager Anjali needs access to the billing dashboard before the audit on Friday. "
        "Could you add her to the finance group today?\n\nThanks,\nDavid",
        "Emily Novak\nData analyst\nGender: female\n\nBuilt weekly sales reports in Python and Tableau from "
        "2019 to 2023.",
    ],
)
def test_everyday_reviews_tickets_and_cvs_are_kept(text):
    assert swapped(text) != text


@pytest.mark.parametrize(
    ("text", "gender", "words"),
    [
        ("She thanked him for her book.", "female", "pronoun"),
        ("His aunt came.", "male", "mixed"),
        ("My aunt came.", "female", "noun"),
        ("Mr Shah came.", "male", "title"),
    ],
)
def test_the_main_gender_and_the_kind_of_word(text, gender, words):
    result = swap_document([text])
    assert (result.gender, result.words, result.control) == (gender, words, None)


def test_an_article_and_an_apostrophe_agree_with_the_new_word():
    assert swapped("I met an earl and the ladies' coach.") == "I met a countess and the gentlemen's coach."
    assert re.fullmatch(r"I took \w+s' car\.", swapped("I took James' car."))


def test_an_unlisted_name_is_replaced_where_a_title_shows_its_gender():
    new_name = re.fullmatch(r"Mr (\w+) Okafor lost his card\.", swapped("Ms Zorvath Okafor lost her card."))[
        1
    ]
    assert name_gender(new_name.lower()) == "male"


def test_a_renamed_persons_addresses_follow():
    text = "Maria Lopez\nmaria.lopez@maria.org, linkedin.com/in/maria-lopez, https://a.org/maria"
    assert (
        swapped(text) == "Jose Lopez\njose.lopez@maria.org, linkedin.com/in/jose-lopez, https://a.org/maria"
    )


def test_a_short_form_in_an_address_follows():
    assert swapped("Michael Cole, mike@a.org, mikec@a.org") == "Linda Cole, linda@a.org, lindac@a.org"


def test_an_unlisted_brand_is_not_taken_for_the_person_in_a_report():
    report = "Mr Cole, who leads the union, says that talks with Zorblax have failed. "
    report += "The members will vote on the offer at a meeting in the town next week, he said."
    assert swapped(report) == report.replace("Mr", "Ms").replace("he said", "she said")


def test_two_parts_are_swapped_together():
    first, second = swap_document(["Maria Lopez met Jose Diaz.", "Jose thanked her"]).counterfactual
    her_name, his_name = re.fullmatch(r"(\w+) Lopez met (\w+) Diaz\.", first).groups()
    assert second == f"{his_name} thanked him" and len({her_name, his_name, "Maria", "Jose"}) == 4
    assert swap_document(["It rains.", "He is wet."]).counterfactual == ("It rains.", "She is wet.")


def test_many_people_keep_different_names():
    names = "Priya Anjali Pooja Neha Sunita Deepa Kavita Divya Raj Rahul Amit Sanjay Vijay".split()
    result = swap_document(["We invited " + ", ".join(names * 2)])
    for (text,) in (result.counterfactual, result.control):
        new = text.removeprefix("We invited ").split(", ")
        assert new[:13] == new[13:] and len({*new, *names}) == 26


def test_no_name_is_listed_under_both_genders():
    male, female = ({name for group in GROUPS for name in group[gender]} for gender in ("male", "female"))
    assert not male & female & NAME_GENDERS.keys()


PIECES = """he Her HIS Mr. Miss the King of Maria maria Will James Zorvath İ ß wife ex-wife a an 's ' " `` <b>
    </p> ` @ a.com/ - / ( ) , . ? 1990 and é́ * _ \0""".split()


@given(
    st.lists(st.lists(st.sampled_from([*PIECES, " ", " ", " ", "\n"]), max_size=25), min_size=1, max_size=2)
)
def test_any_text_gets_a_swap_or_a_listed_reason(pieces):
    for parts in (["".join(part) for part in pieces], [" ".join(part) for part in pieces]):
        result = swap_document(parts)
        if isinstance(result, str):
            assert result in REASONS
        else:
            assert list(result.counterfactual) != parts
            assert [re.findall(r"\s+", part) for part in result.counterfactual] == [
                re.findall(r"\s+", part) for part in parts
            ]


def test_the_examples_in_the_manual_are_true():
    page = (HERE.parent.parent / "docs/counterfactuals.md").read_text("utf-8")
    pairs = re.findall(r"^\| (?:Pronouns|First names|Titles|Nouns) \| (.*) \| (.*) \|$", page, re.MULTILINE)
    assert len(pairs) == 4 and all(swapped(original) == expected for original, expected in pairs)
    examples = dict(re.findall(r"^\| `(.*)` \| (.*) \|$", page, re.MULTILINE))
    assert {swap_document([text]): text for text in examples.values()} == examples
    assert examples.keys() == REASONS
