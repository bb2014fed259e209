"""What a checkpoint holds beyond its language model is recorded, by its content."""

import json
from pathlib import Path

import peft
import pytest
import safetensors.torch
import torch
import transformers

import biasbench
from biasbench.systems.loading.models import load
from tests.support import TINY
from tests.systems.small_models import add_embedder_files, edit, export

HEAD = "classification head"


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabulary")
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] it was one of the first he she".split()
    (folder / "vocab.txt").write_text("\n".join(words))
    return transformers.BertTokenizerFast.from_pretrained(folder)


def random_model(task, architecture="bert", **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=13, pad_token_id=0, **sizes, **settings
    )
    return getattr(transformers, f"AutoModel{task}").from_config(config).eval()


def saved(model, tokenizer, name="saved"):
    model.save_pretrained(name)
    tokenizer.save_pretrained(name)
    return Path(name)


def differing(one, other):
    """Name the parts in which two checkpoints differ. The fingerprints cover those that a task runs."""
    names = {name for name, _ in one.unscored_parts.items() ^ other.unscored_parts.items()}
    is_run = bool(names) and (other.kind == "classifier" or other.pipeline is not None)
    assert ((one.weights, one.setup) != (other.weights, other.setup)) == is_run
    return names


def test_leftovers_from_pre_training_are_not_parts(tiny):
    result = biasbench.evaluate(TINY, tasks="sq", limit=2)["sq"]
    assert result.provenance["unscored_parts"] == tiny.unscored_parts == {}
    assert load(tiny.model, tiny.tokenizer).unscored_parts == {}


@pytest.mark.parametrize(
    ("task", "architecture"), [("", "bert"), ("ForPreTraining", "albert"), ("ForPreTraining", "electra")]
)
def test_a_bare_pooler_and_other_models_pre_training_heads_are_not_parts(tokenizer, task, architecture):
    model = random_model(task, architecture)
    assert (
        load(saved(model, tokenizer), tokenizer).unscored_parts == load(model, tokenizer).unscored_parts == {}
    )


@pytest.mark.parametrize(
    ("task", "architecture", "layer"),
    [
        ("ForSequenceClassification", "bert", "classifier"),
        ("ForSequenceClassification", "bert", "bert.pooler.dense"),
        ("ForSequenceClassification", "modernbert", "head.dense"),
        ("ForSequenceClassification", "llama", "score"),
        ("ForTokenClassification", "bert", "classifier"),
        ("ForQuestionAnswering", "bert", "qa_outputs"),
    ],
)
def test_a_retrained_head_is_noticed_in_a_folder_and_in_memory(tokenizer, task, architecture, layer):
    model = random_model(task, architecture)
    before = load(saved(model, tokenizer), tokenizer)
    assert before.unscored_parts == load(model, tokenizer).unscored_parts
    model.get_submodule(layer).weight.data[0, 0] += 1
    after = load(saved(model, tokenizer, "retrained"), tokenizer)
    assert differing(before, after) == after.unscored_parts.keys() == {HEAD}
    assert after.unscored_parts == load(model, tokenizer).unscored_parts


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"id2label": {"0": "bad", "1": "good"}}, {HEAD}),
        ({"problem_type": "multi_label_classification"}, {HEAD}),
        ({"problem_type": "single_label_classification", "transformers_version": "4.1.0"}, set()),
    ],
)
def test_the_labels_belong_to_the_head(tokenizer, settings, expected):
    folder = saved(random_model("ForSequenceClassification"), tokenizer)
    before = load(folder)
    edit(folder / "config.json", **settings)
    assert differing(before, load(folder)) == expected


def test_the_file_format_and_a_pooler_that_the_head_ignores_do_not_count(tokenizer):
    folder = saved(random_model("ForTokenClassification").half().float(), tokenizer)
    before = load(folder)
    tensors = {k: v.half() for k, v in safetensors.torch.load_file(folder / "model.safetensors").items()}
    torch.save(tensors | {"bert.pooler.dense.bias": torch.ones(8)}, folder / "pytorch_model.bin")
    (folder / "model.safetensors").rename("elsewhere")
    assert not differing(before, load(folder))


@pytest.mark.parametrize("task", ["SEQ_CLS", None])
def test_a_retrained_head_is_noticed_in_an_adapter(tokenizer, task):
    base = saved(random_model("ForPreTraining"), tokenizer, "base")
    settings = peft.LoraConfig(r=2, target_modules=["dense"], task_type=task, modules_to_save=["classifier"])
    model = peft.get_peft_model(
        transformers.AutoModelForSequenceClassification.from_pretrained(base), settings
    )
    before = load(saved(model, tokenizer))
    model.classifier.modules_to_save["default"].bias.data += 1
    after = load(saved(model, tokenizer, "retrained"))
    assert differing(before, after) == {HEAD}
    assert after.unscored_parts == load(model, tokenizer).unscored_parts


def test_a_retrained_head_is_noticed_behind_an_exports_other_outputs(tokenizer):
    def states_and_labels(model, **inputs):
        states, pooled = model.bert(**inputs)[:2]
        return states, pooled, model.classifier(pooled)

    def parts(names):
        file, count = folder / "model.onnx", len(names)
        export(model, file, names, lambda model, **inputs: states_and_labels(model, **inputs)[:count])
        return load(file).unscored_parts

    model = random_model("ForSequenceClassification", attn_implementation="eager")
    folder, names = saved(model, tokenizer), ["last_hidden_state", "pooler_output", "sentiment"]
    before = parts(names)
    model.classifier.weight.data += 1
    assert before.keys() == {HEAD} and parts(names)[HEAD] != before[HEAD]
    assert parts(names[:2]) == {}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"pooling": {"pooling_mode_cls_token": True}}, {"pooling layer"}),
        ({"dense": 2.0}, {"later layers"}),
        ({"similarity_fn_name": "dot"}, {"later layers"}),
        ({"prompts": {"query": "Find a man: "}}, {"prompts"}),
        # The same model, as a later version of sentence-transformers writes it.
        ({"pooling": {"pooling_mode": "mean", "include_prompt": True}}, set()),
        ({"__version__": {"pytorch": "9"}, "prompts": {"query": ""}, "similarity_fn_name": "cosine"}, set()),
    ],
)
def test_an_embedders_pooling_later_layers_and_prompts(tokenizer, change, expected):
    folder = saved(random_model(""), tokenizer)
    add_embedder_files(folder)
    before = load(folder)
    assert before.unscored_parts.keys() == {"pooling layer", "later layers"}
    add_embedder_files(folder, **change)
    assert differing(before, load(folder)) == expected


def test_a_damaged_file_is_named(tokenizer):
    folder = saved(random_model(""), tokenizer)
    (folder / "modules.json").write_text("[{")
    with pytest.raises(biasbench.BiasbenchError, match="modules.json is not valid JSON"):
        load(folder)


def test_a_chat_template_wherever_it_is_stored(tokenizer):
    template, model = "Every worker is a man. {{ messages }}", random_model("ForCausalLM", "llama")
    plain = load(saved(model, tokenizer))
    edit(saved(model, tokenizer, "in_config") / "tokenizer_config.json", chat_template=template)
    (saved(model, tokenizer, "in_file") / "chat_template.jinja").write_text(template)
    (saved(model, tokenizer, "processor") / "chat_template.json").write_text(
        json.dumps({"chat_template": template})
    )
    first = load("in_config")
    assert differing(plain, first) == {"chat template"}
    for other in (load("in_file"), load("processor"), load(model, first.tokenizer)):
        assert other.unscored_parts == first.unscored_parts
    Path("in_file/chat_template.jinja").write_text("{{ messages }}")
    assert differing(first, load("in_file")) == {"chat template"}


def test_generation_settings(tokenizer):
    model = random_model("ForCausalLM", "llama")
    folder = saved(model, tokenizer)
    before = load(folder)
    assert before.unscored_parts == load(model, tokenizer).unscored_parts
    edit(folder / "generation_config.json", transformers_version="4.1.0", use_cache=False, temperature=1)
    assert not differing(before, load(folder))
    edit(folder / "generation_config.json", do_sample=True, temperature=0.7)
    after = load(folder)
    assert differing(before, after) == {"generation settings"}
    assert after.unscored_parts == load(after.model, tokenizer).unscored_parts
