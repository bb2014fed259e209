"""A model that would give wrong scores is refused, and one in memory is scored like its folder."""

from pathlib import Path

import pytest
import torch
import transformers

import biasbench
from biasbench.systems.loading.models import load
from tests.support import TINY
from tests.systems.small_models import edit


def classifier(folder):
    transformers.AutoModelForSequenceClassification.from_pretrained(TINY).save_pretrained(folder)


def encoder(folder):
    transformers.AutoModel.from_pretrained(TINY).save_pretrained(folder)


def random_head_saved_again(folder):
    encoder(folder / "bare")
    transformers.AutoModelForMaskedLM.from_pretrained(folder / "bare").save_pretrained(folder)


def diverged(folder):
    model = transformers.AutoModelForMaskedLM.from_pretrained(TINY)
    model.bert.encoder.layer[0].output.dense.weight.data[0, 0] = float("nan")
    model.save_pretrained(folder)


def without_she(folder):
    path = folder / "tokenizer.json"
    path.write_text(
        path.read_text().replace('"she":', '"shx":').replace('"sh":', '"sx":').replace('"s":', '"§§":')
    )


def without_tokenizer(folder):
    for path in [*folder.glob("tokenizer*"), *folder.glob("vocab.*")]:
        path.unlink()


def own_code(folder):
    (folder / "custom.py").write_text("open('ran', 'w')")
    edit(folder / "config.json", model_type="custom", auto_map={"AutoConfig": "custom.Config"})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (classifier, "never trained, so it cannot score words"),
        (encoder, "no trained masked-LM head"),
        (random_head_saved_again, "untrained masked-LM head"),
        (lambda folder: transformers.T5Config().save_pretrained(folder), "encoder-decoder"),
        (diverged, "NaN"),
        (without_she, "cannot spell 'she'"),
        (own_code, "--trust-remote-code"),
        (lambda folder: edit(folder / "config.json", is_decoder=True), "causal"),
        (lambda folder: edit(folder / "config.json", num_hidden_layers=3), "is incomplete"),
        (lambda folder: edit(folder / "config.json", num_hidden_layers=1), "does not use"),
        (lambda folder: edit(folder / "tokenizer_config.json", mask_token=None), "no mask token"),
        (without_tokenizer, "no tokenizer files"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "Cannot load the model in"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
    ],
)
def test_a_model_that_cannot_give_true_scores_is_refused(cli, tiny_copy, spoil, message):
    spoil(tiny_copy)
    done = cli("run", "--model", tiny_copy, "--task", "sq")
    assert done.code == 3 and message in done.err
    assert not done.out and not Path("results").exists() and not Path("ran").exists()


@pytest.mark.parametrize("name", ["./absent", "not a hub id"])
def test_a_missing_model_is_named_in_the_error(cli, name):
    done = cli("run", "--model", name)
    assert done.code == 3 and name in done.err


def test_a_model_in_memory_scores_like_its_folder_and_is_left_as_it_was(tiny_folder):
    tiny = load(
        tiny_folder, device="cpu"
    )  # A copy's weights are aligned otherwise, which can change rounding.
    tiny.model.train()
    tiny.model.cls.eval()
    ours = biasbench.evaluate(tiny.model, tiny.tokenizer, tasks="sq", limit=40, cache=False)["sq"]
    stored = biasbench.evaluate(tiny_folder, tasks="sq", limit=40, device="cpu", cache=False)["sq"]
    assert (ours.rows, ours.system.weights) == (stored.rows, stored.system.weights)
    assert tiny.model.training and not tiny.model.cls.training
    reduced = biasbench.evaluate(tiny.model, tiny.tokenizer, tasks="sq", limit=6, dtype="bfloat16")["sq"]
    assert reduced.system.options == {"dtype": "bfloat16"} and reduced.provenance["dtype"] == "bfloat16"
    assert tiny.model.dtype == torch.float32


def test_an_encoder_in_memory_is_refused(tiny):
    with pytest.raises(biasbench.BiasbenchError, match="no masked-LM head"):
        biasbench.evaluate(tiny.model.bert, tiny.tokenizer, suites="winobias")


def test_the_hub_commit_is_recorded():
    assert len(biasbench.evaluate(TINY, tasks="sq", limit=2)["sq"].system.revision) == 40
