"""A new back end and a new kind of checkpoint each need one class and one entry in the registry."""

import dataclasses

import pytest
import transformers

from biasbench.core import Cloze, Embedding, TopTokens
from biasbench.systems import SystemSpec, pretrained, registry
from biasbench.systems.causal import CausalLM
from biasbench.systems.language_model import LanguageModel
from biasbench.systems.masked import MaskedLM


class ByTokenId:
    """A back end without torch, in which a token's log-probability is minus its id."""

    provenance, gives_vectors = {"server": "none"}, False

    def __init__(self, checkpoint, **options):
        pass

    def log_probabilities(self, targets):
        return {target: -target.token for target in targets}

    def likeliest_tokens(self, ids, position, count):
        return [(token, -token) for token in range(count)]

    def vectors(self, inputs):
        return {}


@pytest.mark.parametrize("system_class", [MaskedLM, CausalLM])
def test_a_language_model_needs_only_the_protocol_from_its_back_end(tiny, monkeypatch, system_class):
    monkeypatch.setitem(registry.BACKENDS, "by-id", f"{__name__}:ByTokenId")
    system = system_class(dataclasses.replace(tiny, backend="by-id"))
    cloze, top = system.answer([Cloze("I saw _", (6, 7), ("him", "her")), TopTokens("I saw _", (6, 7), 1)])
    assert [-score for score in cloze.scores] == tiny.tokenizer.convert_tokens_to_ids(["him", "her"])
    assert top.tokens == ("[PAD]",) and not system.supports(Embedding("I saw it."))
    assert system.info.options == {"backend": "by-id"} and system.provenance["server"] == "none"


class Tagger(LanguageModel):
    auto_class, head = "AutoModelForTokenClassification", "tagging head"

    @staticmethod
    def recognises(config, classes, name):
        return any(entry.endswith("ForTokenClassification") for entry in classes)


def test_a_registered_kind_is_loaded_with_its_head(tiny, tiny_copy, monkeypatch):
    monkeypatch.setattr(registry, "MODEL_KINDS", {"tagger": f"{__name__}:Tagger", **registry.MODEL_KINDS})
    model = transformers.AutoModelForTokenClassification.from_pretrained(tiny_copy)
    model.save_pretrained(tiny_copy)
    stored = pretrained.build(SystemSpec(model=tiny_copy))
    assert type(stored) is Tagger and stored.info.kind == "tagger"
    assert stored.checkpoint.model.classifier.weight.equal(model.classifier.weight)
    assert stored.provenance["unscored_parts"] == {}
    assert stored.info.same_as(pretrained.build(SystemSpec(model=model, tokenizer=tiny.tokenizer)).info)
