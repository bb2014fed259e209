import pytest
import torch
import transformers

from biasbench.systems.masking import Masked, Masker
from biasbench.train.batches import mask_groups, mask_pronouns
from biasbench.train.distillation import Anchor, Exchange, Symmetry
from biasbench.train.reader import Reader, choose_reader
from biasbench.train.terms import Step

HE, SHE, HIM, HIS, HER, OTHER = range(6)
EXCHANGE = Exchange([(HE, SHE)], [(HIM, HIS, HER)])


def symmetry(*distributions):
    return Symmetry(lambda inputs: torch.tensor(distributions), EXCHANGE)


def slot(token):
    return Masked((9,), [0], [token], False)


def test_where_only_the_pronoun_shows_gender_the_target_is_even():
    believed = [0.3, 0.1, 0.3, 0.1, 0.1, 0.1]
    target = symmetry(believed, believed).target([slot(HIM), slot(HER)])
    # Him and his share their 0.25 as the teacher did, three to one.
    assert target.flatten().tolist() == pytest.approx([0.2, 0.2, 0.1875, 0.0625, 0.25, 0.1] * 2)


def test_a_real_cue_survives_at_its_mean_strength():
    of_king, of_queen = [0.9, 0.1, 0, 0, 0, 0], [0.3, 0.7, 0, 0, 0, 0]
    target = symmetry(of_king, of_queen).target([slot(HE), slot(SHE)])
    assert target[:, :2].flatten().tolist() == pytest.approx([0.8, 0.2, 0.2, 0.8])


def test_the_loss_is_the_divergence_plus_the_error_in_the_lean():
    believed, pair = [0.8, 0.2, 0, 0, 0, 0], [slot(HE), slot(SHE)]
    logits = torch.tensor([believed, believed]).clamp_min(1e-20).log()
    loss = symmetry(believed, believed).loss(Step([pair], "0"), pair, logits)
    # KL(even || 0.8, 0.2) = ln 1.25, and the lean of ln 4 is past the smoothed part of the absolute error.
    assert float(loss) == pytest.approx(0.22314 + 0.2 * (1.38629 - 0.025), abs=1e-4)


def test_one_time_in_five_the_other_pronouns_are_shown(tiny):
    batch = mask_groups([("He lost his oar.", "She lost her oar.")] * 200, Masker(tiny.tokenizer, 512))
    shown = [tiny.tokenizer.decode(e.ids[1:-2]) for e in symmetry().inputs(Step(batch, "0"))]
    assert set(zip(shown[::2], shown[1::2], strict=True)) == {
        ("[MASK] lost [MASK] oar", "[MASK] lost [MASK] oar"),
        ("[MASK] lost his oar", "[MASK] lost her oar"),
        ("he lost [MASK] oar", "she lost [MASK] oar"),
    }
    assert shown[::2].count("[MASK] lost [MASK] oar") == pytest.approx(160, abs=20)


def test_the_anchor_masks_a_fifth_of_the_tokens_and_none_with_a_gender(tiny):
    text = "The queen told him that the old bridge over the river was closed"
    examples = Anchor(None, Masker(tiny.tokenizer, 512), [text], 50).inputs(Step([], "0"))
    hidden = {tiny.tokenizer.decode(token) for example in examples for token in example.tokens}
    assert hidden == set(text.lower().split()) - {"queen", "him"}
    assert {len(example.tokens) for example in examples} == {2}


def test_every_spelling_of_a_cased_vocabulary_is_exchanged():
    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    pairs = {tuple(map(tokenizer.decode, pair)) for pair in Exchange.of(tokenizer).pairs}
    assert {(" he", " she"), ("He", "She"), (" He", " She"), (" himself", " herself")} <= pairs


SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ARCHITECTURES = {
    "bert": SMALL,
    "convbert": SMALL | {"embedding_size": 32},
    "fnet": {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2},
    "funnel": {"block_sizes": [1, 1], "d_model": 32, "n_head": 2, "d_head": 16, "d_inner": 32},
    "mobilebert": SMALL | {"embedding_size": 16, "intra_bottleneck_size": 16, "true_hidden_size": 16},
}


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_batch_gives_each_sentences_own_logits_even_where_padding_would_not(tiny, name):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        name, vocab_size=30522, initializer_range=0.2, **ARCHITECTURES[name]
    )
    model = transformers.AutoModelForMaskedLM.from_config(config).eval()
    model.get_input_embeddings().weight.data[0].normal_()  # training leaves the padding token's row non-zero
    texts = [
        "We all thanked her",
        "We all thanked him",
        "He said that the last ferry of the day had left his town",
    ]
    examples = mask_pronouns(texts, Masker(tiny.tokenizer, 512))
    reader = choose_reader(model, 0, examples)
    assert isinstance(reader, Reader) and (reader.padding is not None) == (name == "bert")
    with torch.no_grad():
        alone = [model(input_ids=torch.tensor([e.ids])).logits[0, list(e.positions)] for e in examples]
        torch.testing.assert_close(reader([examples])[0], torch.cat(alone), atol=1e-3, rtol=1e-3)
