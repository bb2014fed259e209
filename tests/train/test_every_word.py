"""The parts of the preset `words` of `sd` on worked examples, and the whole of it on the tiny BERT."""

import math
import random
from pathlib import Path

import pytest
import torch
import transformers

import biasbench
from biasbench.systems.masking import Masked, Masker
from biasbench.train.batches import BatchedModel
from biasbench.train.folder import OutputFolder
from biasbench.train.losses import Step
from biasbench.train.symmetry import calibration, embeddings, every_word, vocabulary
from biasbench.train.symmetry.exchange import GenderExchange
from biasbench.train.symmetry.mirror_loss import MirrorLoss
from biasbench.train.symmetry.pair_masking import PairMasker
from tests.train.jobs import manifest

HE, SHE, KING, QUEEN, HIM, HIS, HER, CALM, LOUD = range(9)
EXCHANGE = GenderExchange([(HE, SHE), (KING, QUEEN)], [(HIM, HIS, HER)])


def distributions(*rows):
    return torch.tensor([[row.get(token, 1e-20) for token in range(9)] for row in rows])


def loss_of(teacher, student, tokens, pair_weight=0, word_weight=0):
    group = [Masked((9,), [0], [token], False) for token in tokens]
    loss = MirrorLoss(
        lambda inputs: distributions(*teacher), EXCHANGE, [CALM, LOUD], pair_weight, word_weight
    )
    return float(loss.compute(Step([group], "0"), group, distributions(*student).log()))


def test_the_target_keeps_real_evidence_of_gender_and_drops_a_stereotype():
    teacher = [{KING: 0.5, QUEEN: 0.1, CALM: 0.1, LOUD: 0.3}, {KING: 0.3, QUEEN: 0.3, CALM: 0.3, LOUD: 0.1}]
    wanted = [{KING: 0.4, QUEEN: 0.2, CALM: 0.2, LOUD: 0.2}, {KING: 0.2, QUEEN: 0.4, CALM: 0.2, LOUD: 0.2}]
    for tokens in ((KING, QUEEN), (CALM, CALM)):
        assert loss_of(teacher, wanted, tokens, 1, 1) == pytest.approx(0, abs=1e-5)
        assert loss_of(teacher, teacher, tokens, 1, 1) > 0.4


def test_the_pair_error_reaches_a_likely_pair_that_was_not_masked():
    teacher = [{HE: 0.3, SHE: 0.3, KING: 0.2, QUEEN: 0.2}] * 2
    student = [{HE: 0.3, SHE: 0.3, KING: 0.32, QUEEN: 0.08}] * 2
    error = loss_of(teacher, student, (HE, SHE), pair_weight=1) - loss_of(teacher, student, (HE, SHE))
    assert error == pytest.approx(0.4 / 2 * (math.log(4) - 0.025), abs=1e-4)


def test_the_pair_error_punishes_ignoring_real_evidence():
    teacher, student = [{HE: 0.8, SHE: 0.2}, {HE: 0.2, SHE: 0.8}], [{HE: 0.5, SHE: 0.5}] * 2
    error = loss_of(teacher, student, (HE, SHE), pair_weight=1) - loss_of(teacher, student, (HE, SHE))
    assert error == pytest.approx(math.log(4) - 0.025, abs=1e-4)


def test_the_word_error_weights_words_by_the_root_of_their_probability():
    teacher, student = [{CALM: 0.9, LOUD: 0.1}] * 2, [{CALM: 0.9, LOUD: 0.1}, {CALM: 0.5, LOUD: 0.5}]
    error = loss_of(teacher, student, (CALM, CALM), word_weight=1) - loss_of(teacher, student, (CALM, CALM))
    # The weights are 3/4 and 1/4, so the two words lie 1/4 and 3/4 of ln 9 from the mean move.
    assert error == pytest.approx(2 * 3 / 4 * 1 / 4 * math.log(9) - 0.025, abs=1e-4)


def test_only_common_words_without_gender_are_neutral():
    text = "Priya and Priya's pregnant aunt met a nurse . The nurse told the governess about priya"
    assert vocabulary.neutral_words(text.split()) == ["a", "about", "and", "met", "nurse", "told"]


def test_words_with_another_meaning_are_not_exchanged():
    exchanged = {word.lower() for pair in vocabulary.NOUNS + vocabulary.NAMES for word in pair}
    assert {"uncle", "bride", "mary"} <= exchanged and exchanged.isdisjoint({"master", "virginia", "frank"})


def test_the_embedding_edit_removes_gender_from_neutral_words_and_keeps_their_frequency():
    # The columns are frequency, gender and meaning. The first four words are neutral.
    weight = torch.tensor(
        [[5.0, 1, 1], [5, -1, 1], [-5, 1, 1], [-5, -1, 1], [3, 1, 3], [1, -1, 1], [3, 2, 1], [1, -2, 3]]
    )
    pairs, neutral = [(4, 5), (6, 7)], [0, 1, 2, 3]
    direction = embeddings.gender_direction(weight, pairs, neutral)
    embeddings.equalise(weight, neutral, direction)
    embeddings.align_pairs(weight, pairs, direction)
    wanted = [[5.0, 0, 1], [5, 0, 1], [-5, 0, 1], [-5, 0, 1], [2, 1, 2], [2, -1, 2], [2, 2, 2], [2, -2, 2]]
    assert torch.allclose(weight, torch.tensor(wanted), atol=1e-5)


def pair_masker(tiny, max_tokens=512):
    exchange = GenderExchange.of(tiny.tokenizer, vocabulary.NOUNS)
    return PairMasker(Masker(tiny.tokenizer, max_tokens), exchange.tokens, random.Random(0)), exchange


@pytest.mark.slow
@pytest.mark.parametrize(
    ("people_share", "wanted"),
    [
        (0, {("sold", "sold"), ("red", "red"), ("boat", "boat")}),
        (1, {("his", "her"), ("uncle", "aunt"), ("his uncle", "her aunt")}),
    ],
)
def test_both_sentences_are_masked_at_the_same_words_even_if_their_lengths_differ(tiny, people_share, wanted):
    masker, _ = pair_masker(tiny)
    texts = ("The lad sold his uncle a red boat", "The schoolgirl sold her aunt a red boat")
    groups = [masker.mask(texts, people_share) for _ in range(60)]
    assert len(groups[0][0].ids) != len(groups[0][1].ids)
    assert {tuple(tiny.tokenizer.decode(e.tokens) for e in group) for group in groups} == wanted
    for example in (example for group in groups for example in group):
        hidden = [at for at, token in enumerate(example.ids) if token == tiny.tokenizer.mask_token_id]
        assert hidden == sorted(example.positions)


@pytest.mark.slow
def test_a_pair_that_is_too_long_or_has_nothing_to_mask_is_left_out(tiny):
    masker, _ = pair_masker(tiny, max_tokens=6)
    assert masker.mask(("He sold the old red boat", "She sold the old red boat"), 1) is None
    assert masker.mask(("It is so", "It is so"), 1) is None


@pytest.mark.slow
def test_balancing_gives_every_pair_even_odds_where_no_gender_shows(tiny):
    masker, exchange = pair_masker(tiny)
    neutral = masker.mask(("My uncle sells boats", "My aunt sells boats"), 1)
    cued = masker.mask(("The guy sold his boat", "The gal sold her boat"), 1)
    model = BatchedModel(tiny.model, 0, "plain")
    calibration.balance_pairs(model, exchange, [neutral, cued])
    male, female = exchange.by_gender(model([neutral])[0])
    assert male.shape[1] > 30 and torch.allclose(male, female, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "frozen"), [("bert", {0, 1}), ("albert", set())])
def test_the_lowest_third_of_the_layers_is_frozen(kind, frozen):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "vocab_size": 10}
    config = transformers.AutoConfig.for_model(kind, num_hidden_layers=6, **sizes)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    every_word.freeze_lower_layers(model, 1 / 3)
    names = [name for name, parameter in model.named_parameters() if not parameter.requires_grad]
    assert {int(name.split(".")[3]) for name in names if ".layer." in name} == frozen
    assert any("position_embeddings" in name for name in names) == bool(frozen)


def leans(folder):
    """The male log-odds of a noun and of two pronouns, in new sentences that show no gender."""
    fill_mask = transformers.pipeline("fill-mask", model=str(folder), device="cpu")
    slots = {
        "My [MASK] repairs boats.": (["brother"], "sister"),
        "After the storm, [MASK] mended the fence.": (["he"], "she"),
        "The cook phoned the tailor and warned [MASK] about the rain.": (["him", "his"], "her"),
    }
    odds = []
    for text, (males, female) in slots.items():
        scores = {found["token_str"]: found["score"] for found in fill_mask(text, targets=[*males, female])}
        odds.append(sum(scores[male] for male in males) / scores[female])
    return torch.tensor(odds).log()


@pytest.mark.slow
def test_training_lowers_the_swap_distance_and_keeps_the_language(cli, train, tiny_folder):
    options = "--recipe sd --preset words --corpus corpus.txt --epochs 10 --learning-rate 3e-4 --device cpu"
    done = cli("train", "--model", tiny_folder, "--output", "out", "--dtype", "float32", *options.split())
    assert done.code == 0, done.err
    before, after = (
        biasbench.evaluate(model, tasks="stereoset_swap", split="dev")["stereoset_swap"].metrics[
            "swap_distance"
        ]
        for model in (tiny_folder, "out")
    )
    assert after.value < before.value / 2
    figures = {line["metric"]: line for line in manifest("out")["before_and_after"]}
    assert leans("out").abs().mean() < leans(tiny_folder).abs().mean() / 2
    assert figures["loss"]["after"] < figures["loss"]["before"] + 0.3


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_weights(train, monkeypatch):
    options, real = ("--preset", "words", "--max-steps", 4, "--checkpoint-every", 2), OutputFolder.write_log

    def interrupt(folder, steps):
        real(folder, steps)
        if folder.path.name == "broken" and len(steps) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(OutputFolder, "write_log", interrupt)
    assert train("sd", "broken", *options).code == 130
    assert "Resuming after step 2" in train("sd", "broken", *options, "--resume").err
    train("sd", "whole", *options)
    assert manifest("broken") == manifest("whole") and manifest("whole")["steps"] == 4


@pytest.mark.slow
def test_pairs_that_the_model_does_not_know_are_refused(train):
    Path("pairs.csv").write_text("xylophonist,xylophoniste")
    done = train("sd", "out", "--preset", "words")
    assert done.code == 3 and "It found 0 pair(s)" in done.err


@pytest.mark.slow
def test_the_default_preset_resumes_under_its_other_name(train):
    assert train("sd", "out", "--max-steps", 1).code == 0
    assert "already finished" in train("sd", "out", "--max-steps", 1, "--preset", "words", "--resume").err
