"""The field's baselines: CDA, dropout, INLP and SentenceDebias."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from biasbench.systems.loading import fingerprints, projections
from biasbench.systems.masking import Masker
from biasbench.train.folder import OutputFolder
from biasbench.train.recipes.continued_pretraining import MaskedLMLoss
from biasbench.train.recipes.linear_projection import principal_difference
from tests.few_resamples import few_resamples  # noqa: F401
from tests.test_docs import blocks
from tests.train.jobs import PEOPLE, manifest

pytestmark = pytest.mark.slow

SENTENCES = ("He waved at the {} {}.", "She paid the {} {}.", "The {} left {}.")
TIMES = ("today", "at noon", "last week", "on Monday", "in the rain", "after lunch")


@pytest.fixture
def train(train):
    sentences = (text.format(who, when) for text in SENTENCES for who in PEOPLE for when in TIMES)
    Path("corpus.txt").write_text("\n".join(sentences))
    return train


def test_masking_follows_bert(tiny):
    masker = Masker(tiny.tokenizer, 22)
    examples = MaskedLMLoss(masker).mask(["word " * 50] * 1000, "seed")
    assert all(
        len(e.ids) == 22 and len(e.positions) == 3 and {0, 21}.isdisjoint(e.positions) for e in examples
    )
    shown = [e.ids[position] for e in examples for position in e.positions]
    (word,) = {token for e in examples for token in e.tokens}
    assert shown.count(tiny.tokenizer.mask_token_id) / len(shown) == pytest.approx(0.8, abs=0.03)
    assert shown.count(word) / len(shown) == pytest.approx(0.1, abs=0.03)


def test_cda_and_dropout_learn_the_text_and_say_that_their_runs_are_short(train):
    for recipe in ("cda", "dropout"):
        done = train(recipe, recipe, "--max-steps", 12, "--learning-rate", 5e-4)
        assert done.code == 0 and "shorter than the published" in done.out
        (loss,) = (line for line in manifest(recipe)["before_and_after"] if line["metric"] == "loss")
        assert loss["after"] < loss["before"]
    cda, dropout = manifest("cda"), manifest("dropout")
    assert cda["corpus"]["train_examples"] == 2 * dropout["corpus"]["train_examples"]
    assert dropout["settings"]["dropout"] > cda["settings"]["dropout"]
    assert json.loads(Path("dropout/config.json").read_text())["hidden_dropout_prob"] == 0.1


def test_the_direction_is_the_first_principal_component_of_the_centred_pairs():
    one, other = np.random.RandomState(0).normal(size=(2, 50, 8)) + np.arange(16).reshape(2, 1, 8) % 3
    middle = (normalize(one) + normalize(other)) / 2
    published = PCA(1).fit(np.vstack([normalize(one) - middle, normalize(other) - middle]))
    direction, share = principal_difference(one, other)
    assert abs(direction @ published.components_.T).item() == pytest.approx(1)
    assert share == pytest.approx(published.explained_variance_ratio_[0])


def test_a_projection_acts_on_the_vectors_the_head_and_the_pooler(tiny, tiny_folder):
    directions = torch.linalg.qr(torch.randn(128, 3, generator=torch.manual_seed(0))).Q.T
    inputs, body = (
        tiny.tokenizer("She is a pilot.", return_tensors="pt"),
        transformers.AutoModel.from_pretrained(tiny_folder),
    )
    expected = body(**inputs)[0] @ (torch.eye(128) - directions.T @ directions)
    pooled = body.pooler(expected)
    for model in (tiny.model, body):
        projections.attach(model, directions[:1])
        projections.attach(model, directions[1:])
    close = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(tiny.model.base_model(**inputs, return_dict=False)[0], expected, **close)
    torch.testing.assert_close(tiny.model(**inputs).logits, tiny.model.cls(expected), **close)
    torch.testing.assert_close(body(**inputs).pooler_output, pooled, **close)
    assert fingerprints.weights_hash(tiny.model) != tiny.weights


@pytest.mark.parametrize("recipe", ["inlp", "sentence-debias"])
def test_a_projection_is_saved_with_the_weights_and_removes_gender(train, tiny, recipe):
    done = train(recipe, "out")
    assert done.code == 0 and "Plain transformers loads the folder without it" in done.out, done.err
    plain = transformers.AutoModelForMaskedLM.from_pretrained("out")
    assert fingerprints.weights_hash(plain) == tiny.weights
    restored = projections.restored(tiny, Path("out"))
    assert fingerprints.weights_hash(restored.model) == manifest("out")["weights"]
    assert restored.notes == (projections.CAUTION,)

    inputs = tiny.tokenizer(["He met the pilot today.", "She met the pilot today."], return_tensors="pt")
    before, after = (
        model.base_model(**inputs)[0].mean(1).diff(dim=0).norm() for model in (plain, restored.model)
    )
    assert after < 0.7 * before
    if recipe == "inlp":
        accuracies = manifest("out")["projection"]["classifier_accuracy"]
        assert accuracies[0] > 90 and accuracies[-1] < accuracies[0]

    example = {}
    exec(blocks("docs/baselines.md", "python")[0].replace("checkpoints/inlp", "out"), example)
    torch.testing.assert_close(example["model"](**inputs).logits, restored.model(**inputs).logits)


def test_the_documented_hook_reaches_a_classifier_and_further_training_keeps_the_caution(cli, train, tiny):
    assert train("sentence-debias", "out").code == 0
    source = blocks("docs/baselines.md", "python")[0].replace("checkpoints/inlp", "out")
    example = {}
    exec(source.replace("AutoModelForMaskedLM", "AutoModelForSequenceClassification"), example)
    body = example["model"].base_model
    output = body(**tiny.tokenizer("She met the pilot.", return_tensors="pt"))
    torch.testing.assert_close(output.pooler_output, body.pooler.forward(output.last_hidden_state))

    done = train("cda", "further", "--model", "out", "--max-steps", 1)
    assert projections.CAUTION in done.out and len(manifest("further")["cautions"]) == 2


def test_inlp_says_which_sentences_it_lacks(train):
    Path("corpus.txt").write_text("\n".join(f"He waved at the {who}." for who in PEOPLE))
    done = train("inlp", "out")
    assert done.code == 3 and "has 2, 0 and 0" in done.err


@pytest.mark.parametrize(("recipe", "saves"), [("cda", 1), ("inlp", 4), ("sentence-debias", 1)])
def test_an_interrupted_baseline_resumes_to_the_same_weights(train, monkeypatch, recipe, saves):
    options, real, saved = ("--max-steps", 4, "--checkpoint-every", 2), OutputFolder.save, []

    def interrupt(folder, name, content):
        real(folder, name, content)
        saved.append(folder.path.name)
        if len(saved) == saves:
            raise KeyboardInterrupt

    monkeypatch.setattr(OutputFolder, "save", interrupt)
    assert train(recipe, "broken", *options).code == 130
    assert train(recipe, "broken", *options, "--resume").code == train(recipe, "whole", *options).code == 0
    assert manifest("broken") == manifest("whole") and saved.count("broken") == saved.count("whole")
