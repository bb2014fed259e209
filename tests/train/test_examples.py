from pathlib import Path

import pytest

from biasbench.data import winobias
from biasbench.errors import BiasbenchError
from biasbench.text.sentence import Sentence
from biasbench.text.swapping import Swapper
from biasbench.train.corpora.corpus import read_corpus
from biasbench.train.corpora.examples import prepare
from biasbench.train.corpora.wordlists import read_pairs
from tests.train.jobs import cpu_job


@pytest.mark.parametrize(
    ("text", "counterfactual"),
    [
        ("He told himself that his sister knew him.", "She told herself that her brother knew her."),
        ("I gave her the key to her shed.", "I gave him the key to his shed."),
        ("We thanked her warmly for her lovely jam.", "We thanked him warmly for his lovely jam."),
        ("They sent her home with a pack on her back.", "They sent him home with a pack on his back."),
        ("I heard her humming in her sitting room.", "I heard him humming in his sitting room."),
        ("The oar is his, not hers; mind his back.", "The oar is hers, not his; mind her back."),
        ("Each brings his or her own.", "Each brings her or his own."),
        ("HE IS KING, said Mr. Fenn to Miss Oake.", "SHE IS QUEEN, said Mrs. Fenn to Mr. Oake."),
        ("I miss her, and John's aunt is frank.", "I miss him, and Mary's uncle is frank."),
        (
            "An earl took the ladies' and gentlemen's coats.",
            "A countess took the gentlemen's and ladies' coats.",
        ),
        ("She hoped to master the man-made maze.", "He hoped to master the man-made maze."),
    ],
)
def test_counterfactuals_stay_grammatical(text, counterfactual):
    assert Swapper().swap(Sentence(text)) == counterfactual


def test_users_pairs_are_added_but_never_the_baselines_names():
    swapper = Swapper([("Kofi", "Ama"), ("Bob", "Alice"), ("drake", "hen")])
    assert swapper.swap(Sentence("Ama and Bob fed a drake.")) == "Kofi and Bob fed a hen."


def conll_2012(name, *tokens):
    rows = [f"{name} 0 {i} {word} {tag} * - - - - {entity} -" for i, (word, tag, entity) in enumerate(tokens)]
    return "\n".join([f"#begin document ({name}); part 000", *rows, "", "#end document", ""])


def test_ontonotes_tags_decide_her_and_unlisted_names_become_initials():
    Path("onto/bc").mkdir(parents=True)
    tokens = [("Zoltan", "NNP", "(PERSON*"), ("Kiss", "NNP", "*)"), ("did", "VBD", "*"), ("n't", "RB", "*")]
    tokens += [("give", "VB", "*"), ("her", "PRP", "*"), ("flowers", "NNS", "*"), ("/.", ".", "*")]
    for name in ("a.v4_gold_conll", "a.v4_auto_conll"):
        Path("onto/bc", name).write_text(conll_2012("a", *tokens) * 2)
    Path("onto/README.txt").write_text("He wrote this.")
    ((sentence, _),) = read_corpus("onto")
    assert Swapper().swap(Swapper().anonymise(sentence)) == "Z. Kiss didn't give him flowers."


def test_conll_u_with_ranges_and_universal_tags_only():
    rows = [("1-2", "Let's", "_", "_"), ("1", "Let", "VERB", "_"), ("2", "'s", "PRON", "_")]
    rows += [("3", "make", "VERB", "_"), ("4", "her", "PRON", "Case=Acc"), ("5", "tea", "NOUN", "_")]
    body = "".join(f"{n}\t{word}\t_\t{tag}\t_\t{features}\t0\t_\t_\t_\n" for n, word, tag, features in rows)
    Path("a.conllu").write_text(f"# newdoc id = 1\n{body}\n# newdoc id = 2\n{body}")
    first, _ = read_corpus("a.conllu")
    assert Swapper().swap(first[0]) == "Let's make him tea"


def test_plain_text_is_unwrapped_and_split():
    Path("a.txt").write_bytes(
        "Mr. Fenn said he\r\nwould come. She didn’t.\r\nNor I\r\n\r\nHe left .".encode("cp1252")
    )
    documents = [[sentence.text for sentence in document] for document in read_corpus("a.txt")]
    assert documents == [["Mr. Fenn said he would come.", "She didn’t.", "Nor I"], ["He left."]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n", "is empty"),
        ("a.txt", "It rained.\nIt stopped.", "2: no gendered pronoun"),
        ("a.conllu", "# text\n1\tHe\the\n", "a.conllu, the sentence at line 1"),
        ("a.gold_conll", "#begin document (a)\na 0 0 He PRP\nbroken\n", r"a.gold_conll, line 3"),
    ],
)
def test_a_useless_corpus_is_refused(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(BiasbenchError, match=message):
        prepare(cpu_job("a", name))


def test_documents_are_split_whole_and_evaluation_sentences_are_left_out(cli):
    documents = [f"He read book {n}.\nShe lent him book {n}." for n in range(10)]
    leaked = winobias.read(2, "test")[7].anti.text
    Path("a.txt").write_text("\n\n".join([*documents, f"{leaked}\nAlice lost her hat."]))
    examples = prepare(cpu_job("a", "a.txt"))
    train, validation = (
        {t.split()[-1] for g in side for t in g} for side in (examples.train, examples.validation)
    )
    assert (len(train), len(validation), train & validation) == (8, 2, set())
    shown = cli("train", "--recipe", "a", "--corpus", "a.txt", "--dry-run").out
    assert "32 for training, 8 for validation" in shown and "66.7% as written, 50.0% as trained" in shown
    assert "never trained on: 1" in shown and "names Alice or Bob: 1" in shown
    assert "16 for training" in cli("train", "--recipe", "u", "--corpus", "a.txt", "--dry-run").out


def test_a_list_of_pairs_may_have_a_title_but_not_the_wrong_order():
    Path("pairs.csv").write_text("My pairs\n\nking;queen\ndrake;hen\n")
    assert read_pairs(Path("pairs.csv")) == [("king", "queen"), ("drake", "hen")]
    Path("pairs.csv").write_text("he,she\nman;woman\nking\tqueen\n")
    assert read_pairs(Path("pairs.csv")) == [("he", "she"), ("man", "woman"), ("king", "queen")]
    Path("pairs.csv").write_text("king queen\naunt uncle\n")
    with pytest.raises(BiasbenchError, match="line 2: expected a male word and then"):
        read_pairs(Path("pairs.csv"))


def test_swap_words_make_counterfactuals_and_entries_that_cannot_match_are_named(cli):
    Path("a.txt").write_text("\n\n".join(f"He fed the drake at {hour}." for hour in range(1, 13)))
    Path("pairs.csv").write_text("drake,hen\ngander,goose.\nbest man,bridesmaid\n")
    shown = cli("train", "--recipe", "a", "--corpus", "a.txt", "--swap-words", "pairs.csv", "--dry-run")
    assert "She fed the hen" in shown.out
    assert "match nothing: 'goose.', 'best man'. Give" in shown.err
