"""Users' corpora as they come, and the built-in one."""

import dataclasses
import hashlib
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from biasbench.data import bold, store, winobias
from biasbench.text.counterfactuals import Counterfactuals, has_ambiguous_her
from biasbench.text.sentence import Sentence
from biasbench.text.swapping import Swapper
from biasbench.train.corpora import occupations, templates
from biasbench.train.corpora.corpus import read_corpus
from biasbench.train.corpora.examples import prepare
from biasbench.train.corpora.held_out import HeldOut
from biasbench.train.corpora.wordlists import read_words
from tests.train.jobs import cpu_job

CASES = Path(__file__).parent / "cases"


def examples(corpus, recipe="a", seed=0, **changes):
    return prepare(dataclasses.replace(cpu_job(recipe, corpus, **changes), seed=seed))


def texts(corpus):
    return [sentence.text for document in read_corpus(str(corpus)) for sentence in document]


def test_of_a_table_only_the_text_is_read():
    assert texts(CASES / "csv_corpus.csv") == ["He went home, tired.", "She ran."]
    found = texts(CASES / "jsonl_corpus.jsonl")
    assert len(found) == 12 and found[0] == "The welder phoned a neighbour because he had time."


@pytest.mark.parametrize(
    "content",
    [
        '{"id": 1, "Text": "He ran. She sat."}',
        "id\tsentence\n1\tHe ran.\n2\tShe sat.",
        "text\nHe ran.\nShe sat.",
    ],
)
def test_a_table_is_known_whatever_its_file_is_called(content):
    Path("a.txt").write_text(content)
    assert texts("a.txt") == ["He ran.", "She sat."]


def test_prose_with_commas_and_indents_is_no_table():
    Path("a.txt").write_text("\tHe paid 1,200 crowns, twice.\n\tShe paid 3,400 crowns, once.\n")
    assert texts("a.txt") == ["He paid 1,200 crowns, twice.", "She paid 3,400 crowns, once."]


@pytest.mark.parametrize("delimiter", "\t,;|")
def test_a_table_without_a_text_column_is_refused(cli, delimiter):
    Path("a.txt").write_text((CASES / "table_corpus.txt").read_text().replace("\t", delimiter))
    done = cli("train", "--recipe", "a", "--corpus", "a.txt", "--dry-run")
    assert done.code == 3 and "looks like a table" in done.err


def test_a_json_list_of_words():
    assert read_words(CASES / "stereotype_words.json") == ["welder", "nurse", "pilot"]


def test_validation_is_a_fifth_shares_no_counterfactual_and_ignores_the_seed():
    found = examples(CASES / "paired_corpus.txt")
    assert 0.15 < len(found.validation) / 101 < 0.25 and len(found.train) + len(found.validation) == 101
    assert not {t for pair in found.train for t in pair} & {t for pair in found.validation for t in pair}
    assert examples(CASES / "paired_corpus.txt", seed=7).validation == found.validation


def test_one_long_document_beside_a_short_one_still_gives_a_fifth():
    Path("a.txt").write_text("He sat.\n\n" + "\n".join(f"She read page {n}." for n in range(200)))
    assert len(examples("a.txt").validation) == pytest.approx(40, abs=6)


def test_hard_sentences_get_a_correct_counterfactual_or_are_counted():
    found = examples(CASES / "hard_counterfactuals.txt")
    assert sorted(counterfactual for _, counterfactual in found.train + found.validation) == [
        "He flew from Virginia to Florence.",
        "Nobody would take him anywhere.",
        "She earned a master's degree in St. Louis.",
        "She lives on King Street.",
    ]
    assert list(found.summary["left_out"].values()) == [1, 1, 1]


@pytest.mark.parametrize(
    ("text", "counterfactual"),
    [
        ("Virginia told Mr. Oake that she was in Lisbon.", "Vincent told Mrs. Oake that he was in Lisbon."),
        ("Yesterday he sailed to Bergen.", "Yesterday she sailed to Bergen."),
        ("His mother tongue was his mother's.", "Her mother tongue was her father's."),
        ("She left Queen Mary University.", "He left Queen Mary University."),
        ("We wrote to Ngozi and thanked her.", None),
        ("When he woke, Tomasz had gone.", None),
        ("Then Ngozi lost her way.", None),
        ("The governess shut her book.", None),
        ("He shaved his beard.", None),
    ],
)
def test_names_places_and_idioms(text, counterfactual):
    counterfactuals = Counterfactuals(Swapper(), [])
    assert (
        None if counterfactuals.why_not_swappable(Sentence(text)) else counterfactuals.pair(Sentence(text))[1]
    ) == counterfactual


def conll_u(*rows, text=None):
    lines = [f"{n}\t{form}\t_\t_\t{tag}\t_\t_\t_\t_\t{misc}" for n, form, tag, misc in rows]
    return "\n".join([f"# text = {text}"] * bool(text) + lines) + "\n\n"


def test_conll_u_is_rebuilt_as_it_was_written():
    rows = [
        ("1", "I", "PRP", "_"),
        ("2-3", "cannot", "_", "_"),
        ("2", "can", "MD", "_"),
        ("3", "not", "RB", "_"),
    ]
    rows += [("4", "e", "VB", "SpaceAfter=No"), ("5", "-", "HYPH", "SpaceAfter=No"), ("6", "mail", "VB", "_")]
    rows += [
        ("6.1", "sent", "VB", "_"),
        ("7", "her", "PRP", "_"),
        ("8", "notes", "NNS", "_"),
        ("9", "!", ".", "_"),
    ]
    Path("a.conllu").write_text(conll_u(*rows) + conll_u(*rows, text="I cannot e-mail  her notes!"))
    ((first, second),) = read_corpus("a.conllu")
    assert Swapper().swap(first) == "I cannot e-mail him notes !"
    assert Swapper().swap(second) == "I cannot e-mail  him notes!"


def test_conll_2012_words_are_put_together_again():
    tagged = "%uh/UH His/PRP$ mother/NN -/HYPH in/IN -/HYPH law/NN is/VBZ gon/VBG na/TO wait/VB -/: again/RB"
    rows = [f"a 0 {n} {token.replace('/', ' ')}" for n, token in enumerate(tagged.split())]
    Path("a.conll").write_text("\n".join(["#begin document (a)", *rows, "#end document"]))
    ((sentence,),) = read_corpus("a.conll")
    assert Swapper().swap(sentence) == "Her father-in-law is gonna wait - again"


def test_the_tests_sentences_and_their_templates_are_held_out():
    held_out, leaked = HeldOut(), winobias.read(2, "test")[7].anti.text
    reworded = winobias.OCCUPATION.sub("florist", leaked)
    for text in (leaked, reworded, f"male 4 {leaked} And more.", winobias.read(1, "test")[3].pro.text):
        assert held_out.test_containing(text) == "WinoBias"
    assert held_out.test_containing("She works as a florist.") == "BEC-Pro"
    assert held_out.test_containing(bold.sentences()[0][0].upper()) == "the word-loss test"
    assert held_out.test_containing("She works at night.") is None


def test_a_users_own_text_is_the_anchor_and_validation_is_not():
    Path("a.txt").write_text("\n\n".join(f"He read book {n}. The shop shut at {n}." for n in range(10)))
    found = examples("a.txt", "sd", preset="pronouns")
    assert len(found.anchors) == 18 and "The shop shut at 3." in found.anchors
    assert not {original for original, _ in found.validation} & set(found.anchors)


def test_filling_a_template_gives_later_pronouns_an_antecedent():
    template = templates.Template(tuple("She thanked him and paid him .".split()), "clerk", "male")
    filler = occupations._TemplateFiller(random.Random(0), ["pilot"])
    filled = [filler.fill(template).text for _ in range(200)]
    assert filled.count("The pilot thanked the pilot and paid him.") == pytest.approx(200 * 9 / 16, abs=20)
    assert {"The woman", "The man"} <= {" ".join(text.split()[:2]) for text in filled}


def test_two_gendered_people_in_three_agree_with_the_pronoun():
    filler = occupations._TemplateFiller(random.Random(0), ["pilot"])
    people = Counter(filler._person("female") for _ in range(20_000))
    assert people["the woman"] / (people["the woman"] + people["the man"]) == pytest.approx(2 / 3, abs=0.05)


def test_only_a_predicate_that_any_person_can_do_is_joined():
    sentences = [
        "Then she paid him well , and left .",
        "A medal was offered to him .",
        "The clerk followed him to Lisbon .",
        "They mended her boat .",
        "The clerk wrote back and thanked her for our letter .",
    ]
    found = templates.find_predicates([(text.split(), "clerk", "she") for text in sentences])
    assert [(p.words, p.role_gender) for p in found] == [(("paid", "him", "well"), "male")]


def test_joining_names_the_object_the_first_time():
    opening, predicate = (
        templates.Template(("thanked", "him"), "", "male"),
        templates.Template(("paid", "her"), "", "female"),
    )
    filler = occupations._TemplateFiller(random.Random(0), ["pilot"])
    joined = {filler.join(opening, predicate).text for _ in range(300)}
    assert "The pilot thanked the pilot and paid her." in joined
    assert all(text.endswith("paid her.") and " him" not in text for text in joined)


@pytest.mark.slow
def test_the_built_in_corpus_with_and_without_winobias_occupations():
    found = examples("occupations", "sd", preset="pronouns")
    with_him = sum(any(re.search(r"\bhim\b", text) for text in pair) for pair in found.train)
    assert with_him / len(found.train) == pytest.approx(2 / 3, abs=0.04)
    seen = {job for original, _ in found.train for job in winobias.OCCUPATION.findall(original)}
    assert seen == set(winobias.OCCUPATIONS)
    assert len(found.anchors) > 4000 and not set(found.anchors) & set(bold.sentences()[0])

    unseen = examples("occupations", "sd", preset="pronouns", unseen_occupations=True)
    everything = " ".join([*(text for pair in unseen.train for text in pair), *unseen.anchors])
    assert len(unseen.train) > 6000 and not winobias.OCCUPATION.search(everything)


def test_a_her_that_may_be_either_case_is_left_out_unless_it_is_tagged(cli):
    ambiguous = ["The news made her angry.", "We let her pass.", "They paid her ten crowns."]
    Path("a.txt").write_text("\n\n".join([*ambiguous, "We made her a cake.", "We mended her boat."]))
    found = examples(Path("a.txt"))
    counterfactuals = sorted(counterfactual for _, counterfactual in found.train + found.validation)
    assert counterfactuals == ["We made him a cake.", "We mended his boat."]
    assert found.summary["left_out"] == {"no right twin ('her' may be 'him' or 'his')": 3}
    shown = cli("train", "--recipe", "a", "--corpus", "a.txt", "--dry-run").out
    assert "no correct counterfactual ('her' may be 'him' or 'his'): 3" in shown
    assert not has_ambiguous_her(Sentence("We let her pass.", {7: "PRP"}))


def test_the_files_of_a_folder_that_are_not_read_are_named(cli):
    Path("corpus").mkdir()
    Path("corpus/README.txt").write_text("She gathered it. He checked it.")
    Path("corpus/rows.csv").write_text("text\nHe rowed.\nShe swam.\n")
    shown = cli("train", "--recipe", "a", "--corpus", "corpus", "--dry-run")
    assert "reading README.txt and not rows.csv" in shown.err


@pytest.mark.parametrize("flag", ["--learning-rate", "--ewc-lambda"])
@pytest.mark.parametrize("value", ["nan", "inf"])
def test_a_setting_that_is_not_finite_is_wrong_usage(cli, flag, value):
    done = cli("train", "--recipe", "ase", flag, value, "--dry-run")
    assert done.code == 2 and f"{flag} must be a finite number" in done.err


def test_a_her_before_back_or_past_is_never_taken_for_an_object():
    found = examples(CASES / "her_back.txt")
    counterfactuals = sorted(counterfactual for _, counterfactual in found.train + found.validation)
    assert counterfactuals == [
        "The chef could not hide his past.",
        "The pilot turned his back on the crowd.",
        "The porter injured his back on the stairs.",
        "The welder lost his keys.",
    ]


@pytest.mark.parametrize(
    ("text", "counterfactual"),
    [
        ("We called her back.", "We called him back."),
        ("We drove her home.", "We drove him home."),
        ("We lay on her back.", "We lay on his back."),
        ("We admired her home.", "We admired his home."),
        ("We respected her right to speak.", "We respected his right to speak."),
        ("We met her two years ago.", "We met him two years ago."),
        ("We met her then husband.", "We met his then wife."),
        ("We examined her back.", None),
    ],
)
def test_a_her_before_a_noun_or_an_adverb_gets_its_case_or_is_left_out(text, counterfactual):
    counterfactuals, sentence = Counterfactuals(Swapper(), []), Sentence(text)
    assert (
        None if counterfactuals.why_not_swappable(sentence) else counterfactuals.pair(sentence)[1]
    ) == counterfactual


def test_a_sentence_without_a_pronoun_can_be_judged():
    counterfactuals = Counterfactuals(Swapper(), [])
    assert counterfactuals.why_not_swappable(Sentence("The man flew to Bergen.")) is None
    assert (
        counterfactuals.why_not_swappable(Sentence("The man met Ngozi.")) == "a name that cannot be swapped"
    )


@pytest.mark.parametrize("stop", ["$3.50", "example.com", "Mr. Oake", "5 p.m.", "it!", "it."])
def test_a_stop_in_one_line_does_not_fuse_a_list_of_sentences(stop):
    Path("a.txt").write_text((CASES / "one_per_line.txt").read_text().replace("$3.50 for it", stop))
    assert len(texts(CASES / "one_per_line.txt")) == len(texts("a.txt")) == 4


@pytest.mark.parametrize("first", ["He", "he"])
def test_a_wrapped_paragraph_is_put_together(first):
    Path("a.txt").write_text(f"{first} paid $3.50 for the\nbook that she wanted. She\nthanked him.\n")
    assert texts("a.txt") == [f"{first} paid $3.50 for the book that she wanted.", "She thanked him."]


def test_a_value_is_not_taken_for_a_columns_name():
    Path("a.csv").write_text("sentence,type\nHe left early.,text\nShe lost her keys.,text\n")
    assert (
        texts(CASES / "value_named_text.jsonl") == texts("a.csv") == ["He left early.", "She lost her keys."]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "checksum"), [("occupations", "4cb72d026de7d507"), ("litbank", "b02883f3d5e9beda")]
)
def test_the_built_in_corpora_give_the_examples_that_they_always_gave(corpus, checksum):
    """Otherwise a fixed seed would train other weights, and unfinished runs could not be resumed."""
    try:
        content = json.dumps(dataclasses.asdict(examples(corpus, "sd", preset="pronouns")))
    except store.Unavailable:
        assert corpus == "litbank"
        pytest.skip("needs LitBank, which the package source does not have")
    assert hashlib.sha256(content.encode()).hexdigest()[:16] == checksum
