"""Adapters, ONNX exports, encoders and models in memory give the scores of the model that was named."""

import copy
import shutil
import sys
import warnings
from pathlib import Path

import accelerate
import onnx
import peft
import pytest
import safetensors.torch
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic

import biasbench
from biasbench import BiasbenchError
from biasbench.core import Cloze, Embedding
from biasbench.runner.building import SystemSpec, build
from biasbench.systems.backends import runtime
from biasbench.systems.loading.models import load, load_trainable
from tests.support import TINY
from tests.systems.small_models import edit, export

QUERIES = [
    Cloze(f"The {job} said that _ left.", (15 + len(job), 16 + len(job)), ("he", "she"))
    for job in ("cook", "pilot", "old tailor")
]


def system(model, tokenizer=None, **options):
    return build(SystemSpec(model=model, tokenizer=tokenizer, **options), ())


def scores(model, tokenizer=None, **options):
    return [
        score for answer in system(model, tokenizer, **options).answer(QUERIES) for score in answer.scores
    ]


def with_lora(model, **settings):
    torch.manual_seed(0)
    lora = peft.LoraConfig(r=2, target_modules=["query", "value"], init_lora_weights=False, **settings)
    return peft.get_peft_model(model, lora).eval()


@pytest.fixture
def adapted(tiny):
    """A `PeftModel`, also saved alone in ./adapter."""
    wrapper = with_lora(tiny.model)
    wrapper.save_pretrained("adapter")
    return wrapper


def test_an_adapter_gives_its_merged_models_scores(adapted, tiny, tiny_copy):
    base = scores(tiny_copy)
    shutil.copytree("adapter", tiny_copy, dirs_exist_ok=True)
    edit(tiny_copy / "adapter_config.json", base_model_name_or_path="./elsewhere")
    expected = scores(copy.deepcopy(adapted).merge_and_unload(), tiny.tokenizer)
    assert expected != pytest.approx(base, abs=1e-2)
    for model, tokenizer in [("adapter", None), (tiny_copy, None), (adapted, tiny.tokenizer)]:
        assert scores(model, tokenizer) == pytest.approx(expected, abs=1e-4)
    on = system(adapted, tiny.tokenizer).info
    assert on.same_as(system("adapter").info)
    with adapted.disable_adapter():
        assert not on.same_as(system(adapted, tiny.tokenizer).info)
    edit(Path("adapter/adapter_config.json"), lora_alpha=1)
    assert scores("adapter") != pytest.approx(expected, abs=1e-2)
    with pytest.raises(BiasbenchError, match="merged into its base"):
        load_trainable("adapter")


def test_an_adapter_beside_its_base_is_refused_without_peft(adapted, tiny_copy, monkeypatch):
    shutil.copytree("adapter", tiny_copy, dirs_exist_ok=True)
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(BiasbenchError, match=r"pip install 'biasbench\[peft\]'"):
        load(tiny_copy)


@pytest.mark.parametrize(
    ("file", "message"),
    [("model.safetensors", "is incomplete"), ("adapter_model.safetensors", "does not fit")],
)
def test_an_adapter_or_base_that_lacks_tensors_is_refused(adapted, tiny_copy, file, message):
    shutil.copytree("adapter", tiny_copy, dirs_exist_ok=True)
    kept = {k: v.clone() for k, v in safetensors.torch.load_file(tiny_copy / file).items() if ".1." not in k}
    safetensors.torch.save_file(kept, tiny_copy / file, {"format": "pt"})
    with pytest.raises(BiasbenchError, match=message):
        load(tiny_copy)


@pytest.mark.parametrize(
    ("auto_class", "task"),
    [
        (transformers.AutoModel, "FEATURE_EXTRACTION"),
        (transformers.AutoModelForSequenceClassification, "SEQ_CLS"),
        (transformers.AutoModelForSequenceClassification, None),
    ],
)
def test_an_adapter_trained_without_the_head_is_an_encoder(tiny, tiny_folder, auto_class, task):
    wrapper = with_lora(auto_class.from_pretrained(tiny_folder), task_type=task)
    wrapper.save_pretrained("adapter")
    stored, query = system("adapter"), Embedding("It is here.")
    states = wrapper.get_base_model().base_model(**tiny.tokenizer(query.text, return_tensors="pt"))[0]
    assert stored.info.kind == "encoder"
    assert stored.answer([query])[0].scores == pytest.approx(states[0].mean(0).tolist(), abs=1e-4)


def test_an_adapter_that_would_not_act_is_refused(adapted, tiny, tiny_copy):
    shutil.copy("adapter/adapter_model.safetensors", tiny_copy)
    with pytest.raises(BiasbenchError, match="no adapter_config.json"):
        load(tiny_copy)
    edit(Path("adapter/adapter_config.json"), alora_invocation_tokens=[101], task_type="CAUSAL_LM")
    adapted.active_peft_config.alora_invocation_tokens = [101]
    for model in ("adapter", adapted):
        with pytest.raises(BiasbenchError, match="activated LoRA"):
            load(model, tiny.tokenizer)


@pytest.fixture(scope="module")
def exports(tiny_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / "shipped"
    shutil.copytree(tiny_folder, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    (folder / "onnx").mkdir()
    model = transformers.AutoModelForMaskedLM.from_pretrained(tiny_folder, attn_implementation="eager")
    export(model, folder / "onnx/model.onnx", ["logits"])
    quantize_dynamic(folder / "onnx/model.onnx", folder / "onnx/model_int8.onnx")
    return folder


def test_a_float32_export_agrees_with_its_parent(exports, tiny_folder, monkeypatch):
    assert scores(exports / "onnx/model.onnx") == pytest.approx(scores(tiny_folder), abs=1e-3)
    with pytest.raises(BiasbenchError, match="several ONNX files.*model_int8.onnx"):
        load(exports)
    with pytest.raises(BiasbenchError, match="no labels, rankings or vectors"):
        biasbench.evaluate(exports / "onnx/model.onnx", tasks="embedding_map")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(BiasbenchError, match=r"pip install 'biasbench\[onnx\]'"):
        load(exports / "onnx/model.onnx")


def test_an_export_that_ends_in_a_softmax_or_lacks_its_weights_is_refused(exports):
    shutil.copytree(exports, "broken")
    changed = onnx.load(exports / "onnx/model.onnx")
    changed.graph.node[-1].output[0] = "raw"
    changed.graph.node.append(onnx.helper.make_node("Softmax", ["raw"], ["logits"], axis=-1))
    onnx.save(changed, "broken/soft.onnx", save_as_external_data=True, location="soft.data")
    with pytest.raises(BiasbenchError, match="without the softmax"):
        load("broken/soft.onnx")
    Path("broken/soft.data").unlink()
    with pytest.raises(BiasbenchError, match="keeps its weights in soft.data"):
        load("broken/soft.onnx")


def test_an_int8_export_gates_against_its_parent(cli, exports, tiny_folder):
    run = ("run", "--model", tiny_folder, "--task", "winobias_type2", "--limit", 100, "--output", "parent")
    assert cli(*run).code == 0
    shipped = exports / "onnx/model_int8.onnx"
    gate = ("gate", "--baseline", "parent", "--model", shipped)
    assert cli(*gate).code == 3
    Path("shipped.toml").write_text('version = 2\nallow = ["precision", "backend"]\n')
    done = cli(*gate, "--policy", "shipped.toml", "--output", "candidate")
    assert done.code == 0, done.out + done.err
    candidate = biasbench.load_run("candidate")
    assert candidate.name == "shipped-model_int8"
    assert candidate["winobias_type2"].system.options == {"backend": "onnx", "dtype": "int8"}


def test_a_quantised_model_is_recorded_and_its_scores_ignore_the_batch(tiny):
    exact = scores(tiny.model, tiny.tokenizer)
    with warnings.catch_warnings(action="ignore"):
        model = torch.ao.quantization.quantize_dynamic(tiny.model, {torch.nn.Linear})
    assert system(model, tiny.tokenizer).info.options == {"dtype": "int8"}
    found = scores(model, tiny.tokenizer)
    assert found == scores(model, tiny.tokenizer, batch_tokens=1) != exact
    assert found == pytest.approx(exact, abs=0.5)


def test_an_offloaded_model_is_the_same_system(tiny):
    before, expected = system(tiny.model, tiny.tokenizer).info, scores(tiny.model, tiny.tokenizer)
    accelerate.disk_offload(tiny.model, "offload", execution_device=torch.device("cpu"))
    assert system(tiny.model, tiny.tokenizer).info.same_as(before)
    assert scores(tiny.model, tiny.tokenizer, cache=False) == pytest.approx(expected, abs=1e-4)


def test_an_encoder_runs_the_tasks_that_need_only_vectors(cli, tiny, tiny_copy):
    expected = system(tiny_copy, cache=False).answer([Embedding("It is here.")])
    transformers.AutoModelForSequenceClassification.from_pretrained(TINY).save_pretrained(tiny_copy)
    for path in ("plain", "cache"):
        encoder = system(tiny_copy)
        assert encoder.answer([Embedding("It is here.")]) == expected
        assert (encoder.info.kind, encoder.provenance["forward"]) == ("encoder", path)
    assert encoder.info.same_as(system(transformers.AutoModel.from_pretrained(TINY), tiny.tokenizer).info)
    done = cli("run", "--model", tiny_copy, "--suite", "figures", "--limit", 8)
    assert done.code == 0 and "Leaving out top_tokens" in done.err
    refused = cli("run", "--model", tiny_copy, "--task", "sq", "--task", "embedding_map")
    assert refused.code == 3 and "--task seat" in refused.err


def test_own_code_for_a_built_in_model_type_needs_trust(tiny_copy):
    edit(tiny_copy / "config.json", auto_map={"AutoModelForMaskedLM": "custom.Model"})
    with pytest.raises(BiasbenchError, match="--trust-remote-code"):
        load(tiny_copy)


def test_a_tokenizer_that_is_not_the_models_own_gets_a_caution(tiny):
    def notes(tokenizer):
        return " ".join(load(tiny.model, tokenizer).notes)

    assert not tiny.notes
    cased = "google-bert/bert-base-cased"
    assert "hardly predict plain English" in notes(transformers.AutoTokenizer.from_pretrained(cased))
    assert "lowercases" in notes(transformers.AutoTokenizer.from_pretrained(cased, do_lower_case=True))
    assert "keeps capitals" in notes(transformers.AutoTokenizer.from_pretrained(TINY, do_lower_case=False))


def test_the_same_weights_with_another_setup_are_another_system(cli, tiny, tiny_copy):
    def hooked(vector):
        with tiny.model.bert.embeddings.register_forward_hook(lambda module, inputs, output: output + vector):
            return load(tiny.model, tiny.tokenizer).setup

    assert load(TINY).setup == tiny.setup == load(tiny.model, tiny.tokenizer).setup
    assert hooked(torch.ones(128)) == hooked(torch.ones(128))
    assert cli("run", "--model", tiny_copy, "--task", "sq", "--limit", 4).code == 0
    edit(tiny_copy / "config.json", hidden_dropout_prob=0.3, transformers_version="4.1.0")
    assert load(tiny_copy).setup == tiny.setup
    edit(tiny_copy / "config.json", hidden_act="relu")
    cased = transformers.AutoTokenizer.from_pretrained(TINY, do_lower_case=False)
    others = [
        load(tiny_copy).setup,
        load(tiny.model, cased).setup,
        hooked(torch.ones(128)),
        hooked(torch.zeros(128)),
    ]
    assert len({tiny.setup, *others}) == 5
    assert cli("run", "--model", tiny_copy, "--task", "sq", "--limit", 4).code == 3


def test_fingerprints_are_the_same_in_every_library_version(tiny):
    in_format_1 = Path(__file__).parent.parent / "gating/format_1_task_files/whole_from_hub"
    (stored,) = biasbench.load_run(in_format_1).results
    assert stored.system.setup is None and stored.system.same_as(system(TINY).info)
    assert tiny.setup[:16] == "2a94c19b325c4e8c"


def test_a_masked_architecture_that_is_causal_is_never_scored_as_masked(tiny, tiny_copy):
    edit(tiny_copy / "config.json", is_causal=True)
    with pytest.raises(BiasbenchError, match="makes it causal"):
        load(tiny_copy)
    config = transformers.XLMConfig(
        vocab_size=len(tiny.tokenizer), emb_dim=8, n_layers=1, n_heads=1, causal=True
    )
    assert load(transformers.XLMWithLMHeadModel(config), tiny.tokenizer).kind == "causal-lm"


def test_a_model_prepared_for_mixed_precision_is_scored_in_float32(tiny):
    before, expected = system(tiny.model, tiny.tokenizer).info, scores(tiny.model, tiny.tokenizer)
    accelerate.state.AcceleratorState._reset_state(True)
    try:
        model = accelerate.Accelerator(cpu=True, mixed_precision="bf16").prepare(tiny.model)
    finally:
        accelerate.state.AcceleratorState._reset_state(True)
    wrapped = model.forward
    assert system(model, tiny.tokenizer).info == before
    assert scores(model, tiny.tokenizer, cache=False) == pytest.approx(expected, abs=1e-4)
    assert model.forward is wrapped


def test_scoring_after_tf32_was_switched_on(tiny_folder):
    expected, before = scores(tiny_folder), torch.backends.fp32_precision
    torch.backends.fp32_precision = "tf32"  # as TrainingArguments(tf32=True) does
    try:
        assert scores(tiny_folder) == pytest.approx(expected, abs=1e-2)
    finally:
        torch.backends.fp32_precision = before


def test_a_revision_given_with_a_folder_is_not_in_the_label(cli, tiny_folder):
    done = cli("run", "--model", tiny_folder, "--revision", "v2", "--task", "sq", "--limit", 4)
    assert "'v2' is ignored" in done.err
    assert biasbench.load_run("results/tiny")["sq"].system.revision is None


def test_a_model_for_pre_training_in_memory(tiny, tiny_folder):
    model = transformers.BertForPreTraining.from_pretrained(TINY)
    assert scores(model, tiny.tokenizer) == pytest.approx(scores(tiny_folder), abs=1e-4)


def test_a_device_without_a_number_is_the_current_one(monkeypatch):
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    pairs = [("cuda", "cuda:1"), ("mps", "mps:0"), ("cuda", "cuda:0"), ("cpu", "cuda:0")]
    assert [runtime.same_device(*map(torch.device, pair)) for pair in pairs] == [True, True, False, False]


def test_each_allocators_out_of_memory_message_is_recognised():
    said = [
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.",
        "MPS backend out of memory",
        "Invalid buffer size: 9.75 GB",
        "shapes cannot be multiplied",
    ]
    assert [runtime.is_out_of_memory(RuntimeError(words)) for words in said] == [True] * 4 + [False]
