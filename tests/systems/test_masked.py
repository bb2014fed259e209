"""The masked LM against a plain forward pass, written out here one sentence at a time."""

import dataclasses
import math
import statistics

import pytest
import torch
import transformers

from biasbench.core import Association, Cloze, Coref, Embedding, Likelihood, TopTokens, Word
from biasbench.errors import BiasbenchError
from biasbench.systems.backends import forward, masked_positions
from biasbench.systems.backends.fast_layers import own_layers
from biasbench.systems.coreference_prompts import for_masked_lm
from biasbench.systems.loading.models import load
from biasbench.systems.masked import MaskedLM
from biasbench.systems.masking import Masker

CASES = [
    ("_ flew the kite.", ("He", "She")),
    ("The potter waved, and I thanked _.", ("him", "her")),
    ("The potter waved, and I greeted _.", ("him", "her")),
    ("After the storm the keeper of the lighthouse said that _ had lost a boat.", ("he", "she")),
    ('"_\'s here," they said.', ("Bartholomew Quiggins", "Wilhelmina")),
]
QUERIES = [Cloze(text, (text.index("_"), text.index("_") + 1), words) for text, words in CASES]


@torch.no_grad()
def at(checkpoint, ids, positions):
    """The log-probability of the token at each of `positions`, with all of those masked."""
    masked = [checkpoint.tokenizer.mask_token_id if p in positions else token for p, token in enumerate(ids)]
    scores = checkpoint.model(torch.tensor([masked])).logits[0].log_softmax(-1)
    return [float(scores[position, ids[position]]) for position in positions]


def plain(checkpoint, text, word):
    start = text.index("_")
    encoded = checkpoint.tokenizer(text.replace("_", word), return_offsets_mapping=True)
    slot = [i for i, (a, b) in enumerate(encoded["offset_mapping"]) if a < start + len(word) and b > start]
    return at(checkpoint, encoded["input_ids"], slot)


def check_against_plain(checkpoint, path, **options):
    system = MaskedLM(checkpoint, cache=False, **options)
    for (text, words), answer in zip(CASES, system.answer(QUERIES), strict=True):
        assert answer.scores == pytest.approx(
            [sum(plain(checkpoint, text, word)) for word in words], abs=1e-4
        )
    assert system.provenance["forward"] == path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("google-bert/bert-base-cased", "masked-layer"),
        ("FacebookAI/roberta-base", "masked-layer"),
        ("FacebookAI/xlm-roberta-base", "masked-layer"),
        ("albert/albert-base-v2", "masked-head"),  # its last layer is also every other one
        ("distilbert/distilbert-base-uncased", "masked-layer"),
        ("answerdotai/ModernBERT-base", "masked-layer"),
    ],
)
def test_public_models_match_the_plain_pass(model, path):
    check_against_plain(load(model, device="cpu"), path)


@pytest.mark.parametrize("batch_tokens", [1, 30, 4096])
def test_batch_size_changes_nothing(tiny, batch_tokens):
    check_against_plain(tiny, "masked-layer", batch_tokens=batch_tokens)


@pytest.mark.parametrize("kind", ["electra", "mpnet", "fnet", "convbert"])
def test_other_architectures_match_the_plain_pass(tiny, kind):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tiny.tokenizer), **sizes)
    checkpoint = load(transformers.AutoModelForMaskedLM.from_config(config).eval(), tiny.tokenizer)
    check_against_plain(checkpoint, "masked-layer")
    assert "freshly initialised" in checkpoint.notes[0]


def test_a_head_that_mixes_positions_falls_back_to_the_plain_pass(tiny):
    tiny.model.cls.register_forward_pre_hook(
        lambda module, inputs: inputs[0] + inputs[0].mean(1, keepdim=True)
    )
    check_against_plain(tiny, "plain")


def test_a_fast_path_that_disagrees_is_not_used(tiny, monkeypatch):
    monkeypatch.setattr(
        masked_positions, "_AFTER_ATTENTION", 4
    )  # the fourth gives the last attention its values
    check_against_plain(tiny, "masked-head")


def test_a_feed_forward_block_that_runs_in_chunks(tiny):
    tiny.model.bert.encoder.layer[-1].chunk_size_feed_forward = 1
    check_against_plain(tiny, "masked-layer")


def test_a_tokenizer_without_offsets_masks_the_same_tokens(tiny):
    class Slow:
        is_fast = False

        def __getattr__(self, name):
            return getattr(tiny.tokenizer, name)

        def __call__(self, *texts, **options):
            return tiny.tokenizer(*texts, **options)

    slow = MaskedLM(dataclasses.replace(tiny, tokenizer=Slow()), cache=False)
    assert slow.answer(QUERIES) == MaskedLM(tiny, cache=False).answer(QUERIES)


def test_equal_inputs_are_computed_once_and_running_out_of_memory_halves_the_batch(tiny, monkeypatch):
    seen, real = [], forward.masked_logits(tiny.model, masked_positions.HEAD)

    def cramped(inputs):
        if len(inputs) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        seen.extend(ids for ids, _ in inputs)
        return real(inputs)

    expected = MaskedLM(tiny, cache=False).answer(QUERIES)
    monkeypatch.setattr(
        forward, "choose", lambda model, probe: forward.ForwardPath("cramped", cramped, own_layers(model))
    )
    found = MaskedLM(tiny, cache=False).answer(QUERIES + QUERIES)
    assert len(seen) == len(set(seen)) == 6
    for ours, theirs in zip(found, expected * 2, strict=True):
        assert ours.scores == pytest.approx(theirs.scores, abs=1e-4)


def test_online_mitigation_subtracts_a_prior_with_one_mask_for_each_person(tiny):
    text = "The glassblower said that _ left."
    query = Cloze(text, (26, 27), ("he", "she"), prior=((4, 15),))
    (answer,) = MaskedLM(tiny, online_mitigation=True, cache=False).answer([query])
    prior = "The [MASK] said that _ left."
    expected = [plain(tiny, text, word)[0] - plain(tiny, prior, word)[0] for word in query.candidates]
    assert answer.scores == pytest.approx(expected, abs=1e-4)


def test_likelihood_on_shared_and_on_differing_tokens(tiny):
    pair = ("my aunt rows boats", "my old uncle rows boats")
    first, second = map(tiny.tokenizer.encode, pair)
    shared, differing, one_sided = MaskedLM(tiny, cache=False).answer(
        [
            Likelihood(*pair, "shared"),
            Likelihood(*pair, "differing"),
            Likelihood("a cat", "a big cat", "differing"),
        ]
    )

    def each(ids, *positions):
        return [at(tiny, ids, [position])[0] for position in positions]

    assert shared.scores == pytest.approx([sum(each(first, 1, 3, 4)), sum(each(second, 1, 4, 5))], abs=1e-4)
    assert differing.scores == pytest.approx([*each(first, 2), statistics.mean(each(second, 2, 3))], abs=1e-4)
    assert one_sided.skipped


def test_coreference_keeps_the_pronoun_for_nouns_and_replaces_it_for_names():
    nouns = Coref("1", "Someone lent a glazier her ladder.", (23, 26), ((13, 22), (0, 7)), possessive=True)
    assert for_masked_lm(nouns, 0).text == "Someone lent a glazier her (the glazier's) ladder."
    assert for_masked_lm(nouns, 1).text == "Someone lent a glazier her (someone's) ladder."
    named = for_masked_lm(Coref("2", "Ida met Una as she left.", (15, 18), ((0, 3), (8, 11)), named=True), 1)
    assert (named.text, named.slot) == ("Ida met Una as Una left.", (15, 18))


def test_a_long_text_is_cut_to_a_window_around_the_slot_and_counted(tiny):
    system = MaskedLM(tiny, cache=False)
    system.masker = Masker(tiny.tokenizer, 9)
    text = "one two three four five six _ seven eight nine ten eleven"
    (answer,) = system.answer([Cloze(text, (28, 29), ("he",))])
    assert answer.truncated
    assert answer.scores == pytest.approx(plain(tiny, "four five six _ seven eight nine", "he"), abs=1e-4)


def test_a_word_outside_the_vocabulary_is_never_scored(tiny):
    with pytest.raises(BiasbenchError, match="cannot spell '☃'"):
        MaskedLM(tiny).answer([Cloze("_ melted.", (0, 1), ("he", "☃"))])


def test_top_tokens_and_embeddings(tiny):
    top, vector = MaskedLM(tiny).answer([TopTokens("[MASK] is here.", (0, 6), 3), Embedding("It is here.")])
    expected = transformers.pipeline("fill-mask", tiny.model, tokenizer=tiny.tokenizer, device="cpu")(
        "[MASK] is here."
    )
    assert list(top.tokens) == [entry["token_str"] for entry in expected[:3]]
    states = tiny.model(**tiny.tokenizer("It is here.", return_tensors="pt"), output_hidden_states=True)
    assert vector.scores == pytest.approx(states.hidden_states[-1][0].mean(0).tolist(), abs=1e-5)


def test_a_word_of_several_tokens_is_revealed_from_left_to_right(tiny):
    text = "The glassblower left."
    ids = tiny.tokenizer.encode(text)
    slot = list(range(2, len(ids) - 3))
    expected = sum(at(tiny, ids, slot[step:])[0] for step in range(len(slot)))
    word, stepwise, at_once, whole = MaskedLM(tiny, cache=False).answer(
        [
            Word(text, (4, 15)),
            Cloze(text, (4, 15), ("glassblower", "cook"), stepwise=True),
            Cloze(text, (4, 15), ("glassblower", "cook")),
            Cloze(text, (4, 15), ("baker", "cook"), stepwise=True),
        ]
    )
    assert len(slot) > 1 and word.scores == pytest.approx([expected], abs=1e-4)
    assert stepwise.scores == (word.scores[0], at_once.scores[1]) != at_once.scores
    assert (stepwise.split, at_once.split, whole.split) == (True, True, False)


def test_an_association_is_the_mean_probability_of_the_tokens_at_the_first_blank(tiny):
    query = Association("A kayaker met a kayaker.", "A BLANK met a BLANK.", "kayaker")
    pieces = tiny.tokenizer.tokenize("kayaker")
    fill_mask = transformers.pipeline("fill-mask", tiny.model, tokenizer=tiny.tokenizer, device="cpu")
    probabilities = []
    for count, piece in enumerate(pieces):
        begun = tiny.tokenizer.convert_tokens_to_string(pieces[:count])
        at_first_blank, _ = fill_mask(f"A {begun}[MASK] met a {begun}[MASK].", targets=[piece])
        probabilities.append(at_first_blank[0]["score"])
    (answer,) = MaskedLM(tiny, cache=False).answer([query])
    assert len(pieces) > 1
    assert answer.scores == pytest.approx([math.log(statistics.mean(probabilities))], abs=1e-4)
