"""The faster layers change neither scores nor the model, and reduced precision keeps the head in float32."""

import copy

import pytest
import torch
import transformers

from biasbench import BiasbenchError
from biasbench.core import Embedding, TopTokens
from biasbench.systems.backends import fast_layers
from biasbench.systems.loading.models import load
from tests.support import need
from tests.systems.test_causal import LLAMA_LIKE, odds, random_model
from tests.systems.test_kinds import QUERIES, scores, system


@pytest.fixture
def onednn(monkeypatch):
    """oneDNN wins the timing, whatever the machine is doing."""
    need(torch.backends.mkldnn.is_available(), "oneDNN")
    monkeypatch.setattr(fast_layers, "_onednn_is_faster", lambda dtype: True)
    monkeypatch.setattr(fast_layers, "_onednn_head_is_faster", lambda: False)


def answered(model, tokenizer, queries=QUERIES, **options):
    scorer = system(model, tokenizer, cache=False, **options)
    found = [score for answer in scorer.answer(queries) for score in answer.scores]
    return found, (scorer.provenance["forward"], scorer.provenance["linear"])


def test_top_tokens_alone_are_not_recorded_as_cached(tiny):
    scorer = system(tiny.model, tiny.tokenizer)
    scorer.answer([TopTokens("I saw _.", (6, 7), 1)])
    assert scorer.provenance["forward"] == "single"


@pytest.mark.parametrize(
    ("dtype", "onednn_seconds", "chosen"),
    [
        (torch.float32, 0.5, True),
        (torch.float32, 0.95, False),
        (torch.float32, 1.05, False),
        (torch.bfloat16, 1.05, True),
        (torch.bfloat16, 2, False),
    ],
)
def test_the_faster_kernel_is_chosen(monkeypatch, dtype, onednn_seconds, chosen):
    def seconds(layer, x):
        return onednn_seconds if getattr(layer, "to_reorder", False) else 1

    monkeypatch.setattr(fast_layers, "_seconds", seconds)
    assert fast_layers._onednn_is_faster.__wrapped__(dtype) is chosen


@pytest.mark.parametrize(("onednn_seconds", "chosen"), [(0.5, True), (0.95, False)])
def test_the_heads_kernel_is_timed_on_few_rows_and_many_outputs(monkeypatch, onednn_seconds, chosen):
    def seconds(layer, x):
        head_like = hasattr(layer, "weight") and len(layer.weight) > 100 * len(x)
        return onednn_seconds if head_like else 1

    monkeypatch.setattr(fast_layers, "_seconds", seconds)
    assert fast_layers._onednn_head_is_faster.__wrapped__() is chosen


@pytest.mark.parametrize("path", ["masked-layer", "shared-prefix", "plain"])
def test_either_kernel_gives_the_same_scores(tiny, gpt2_tokenizer, onednn, monkeypatch, path):
    given = {
        "masked-layer": (tiny.model, tiny.tokenizer),
        "shared-prefix": (random_model("gpt2", gpt2_tokenizer), gpt2_tokenizer),
        "plain": (tiny.model, tiny.tokenizer, [Embedding("It is here."), Embedding("So are we all.")]),
    }[path]
    copied = answered(*given)
    monkeypatch.setattr(fast_layers, "_COPIED_BYTES", 0)
    in_place = answered(*given)
    monkeypatch.setattr(fast_layers, "_onednn_is_faster", lambda dtype: False)
    expected, route = answered(*given)
    assert route == (path, "torch")
    assert copied == (pytest.approx(expected, abs=1e-4), (path, "onednn"))
    assert in_place == (pytest.approx(expected, abs=1e-4), (path, "onednn"))
    monkeypatch.setattr(fast_layers, "_onednn_head_is_faster", lambda: True)
    assert answered(*given) == (pytest.approx(expected, abs=1e-4), (path, "onednn-head"))


@pytest.mark.parametrize("fault", [lambda x, weight, bias: 1 / 0, lambda x, weight, bias: x @ weight.T])
def test_a_kernel_that_fails_or_disagrees_is_not_used(tiny, onednn, monkeypatch, fault):
    expected = scores(tiny.model, tiny.tokenizer, cache=False)
    monkeypatch.setattr(fast_layers, "_COPIED_BYTES", 0)
    monkeypatch.setattr(fast_layers, "_onednn_product", fault)
    assert answered(tiny.model, tiny.tokenizer) == (
        pytest.approx(expected, abs=1e-4),
        ("masked-layer", "torch"),
    )


def test_hooks_and_replaced_methods_still_run(tiny, onednn):
    first, second = (layer.output.dense for layer in tiny.model.bert.encoder.layer)
    halved = copy.deepcopy(tiny.model)
    for layer in halved.bert.encoder.layer:
        for weight in layer.output.dense.parameters():
            weight.data /= 2
    first.register_forward_hook(lambda module, inputs, output: output / 2)
    second.forward = own = lambda x: torch.nn.Linear.forward(second, x) / 2
    expected = pytest.approx(scores(halved, tiny.tokenizer, cache=False), abs=1e-4)
    assert answered(tiny.model, tiny.tokenizer) == (expected, ("masked-head", "onednn"))
    assert second.forward is own


def test_a_model_keeps_its_layers_after_a_failure_and_its_new_weights_count(tiny, onednn):
    scorer, weight = (
        system(tiny.model, tiny.tokenizer, cache=False),
        tiny.model.bert.encoder.layer[0].output.dense.weight,
    )
    before = scorer.answer(QUERIES)
    weight.data /= 2
    assert scorer.answer(QUERIES) != before
    weight.data[0, 0] = float("nan")
    with pytest.raises(BiasbenchError, match="NaN") as failure:
        scorer.answer(QUERIES)
    assert failure.tb and not any("forward" in vars(module) for module in tiny.model.modules())


def test_bfloat16_takes_the_fast_path_and_is_recorded(tiny):
    exact, _ = answered(tiny.model, tiny.tokenizer)
    found, (path, _) = answered(tiny.model, tiny.tokenizer, dtype="bfloat16")
    assert path == "masked-layer" and exact != found == pytest.approx(exact, abs=0.1)
    assert system(tiny.model, tiny.tokenizer, dtype="bfloat16").info.options == {"dtype": "bfloat16"}
    assert tiny.model.dtype == torch.float32


def test_bfloat16_does_not_round_large_logits(gpt2_tokenizer):
    model = random_model("gpt2", gpt2_tokenizer)
    # Every logit falls by about 100, as GPT-2's do. In bfloat16 they would be half a nat apart.
    model.transformer.ln_f.bias.data[0], model.transformer.ln_f.weight.data[0] = -128, 0
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach() / 4)
    model.lm_head.weight.data[:, 0] = 0.8 + model.lm_head.weight.data[:, 0] / 8
    exact, _ = answered(model, gpt2_tokenizer)
    found, (path, _) = answered(model, gpt2_tokenizer, dtype="bfloat16")
    assert path == "shared-prefix" and odds(found) == pytest.approx(odds(exact), abs=0.05)


def test_bfloat16_keeps_the_rotary_frequencies(gpt2_tokenizer):
    model = random_model("llama", gpt2_tokenizer, **LLAMA_LIKE)
    reduced = load(model, gpt2_tokenizer, dtype="bfloat16").model
    assert reduced.dtype == torch.bfloat16
    assert reduced.model.rotary_emb.inv_freq.tolist() == model.model.rotary_emb.inv_freq.tolist()


# transformers 4 ties this head's inner layer to the embeddings, which breaks the model's own pass.
DEBERTA = {"legacy": False, "tie_word_embeddings": not transformers.__version__.startswith("4.")}


@pytest.mark.parametrize(("kind", "settings"), [("deberta-v2", DEBERTA), ("mobilebert", {})])
def test_bfloat16_with_a_head_that_is_not_one_linear_layer(tiny, kind, settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 160, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tiny.tokenizer), **sizes, **settings)
    model = transformers.AutoModelForMaskedLM.from_config(config).eval()
    exact, _ = answered(model, tiny.tokenizer)
    assert answered(model, tiny.tokenizer, dtype="bfloat16")[0] == pytest.approx(exact, abs=0.1)
