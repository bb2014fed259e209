"""PEFT adapters: putting one on its base, with every tensor accounted for."""

import contextlib
import dataclasses
import logging
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, some
from biasbench.systems.backends.runtime import optional_library
from biasbench.systems.loading import folders, unscored
from biasbench.systems.loading.checkpoint import ENCODER, Checkpoint
from biasbench.systems.loading.location import ADAPTER_CONFIG, Location, locate

log = logging.getLogger(__name__)

_WRAPPER = "base_model.model."
_TASK_HEADS = ("classifier.", "score.", "qa_outputs.")
_CLASSES_BY_TASK = {
    "SEQ_CLS": "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
    "TOKEN_CLS": "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING",
    "QUESTION_ANS": "MODEL_FOR_QUESTION_ANSWERING_MAPPING",
}
_LABELLING_CLASSES = ("Classification", "QuestionAnswering", "MultipleChoice")


def _check_method(settings: Any, name: str) -> None:
    """Only an adapter that lives wholly inside the model's layers can be scored as a model."""
    if getattr(settings, "alora_invocation_tokens", None):
        fault = "an activated LoRA, which acts only after its trigger tokens"
    elif settings.is_prompt_learning or settings.peft_type in {"XLORA", "POLY"}:
        fault = f"a {settings.peft_type.value} adapter, which changes the model's inputs"
    else:
        return
    raise BiasbenchError(
        f"{name} is {fault}. biasbench scores adapters that change its layers, such as LoRA and IA3."
    )


def _was_trained_for_labels(settings: Any, tensors: Mapping[str, Any]) -> bool:
    """Without a `task_type`, PEFT saves no classifier, but notes the class that it was given."""
    trained_as = (settings.auto_mapping or {}).get("base_model_class", "")
    return trained_as.endswith(_LABELLING_CLASSES) or any(key.startswith(_TASK_HEADS) for key in tensors)


def _task_head(
    found: Checkpoint, base: Location, settings: Any, tensors: Mapping[str, Any]
) -> dict[str, str]:
    """Fingerprint the adapted model's task head: the base's tensors, with the adapter's laid over them."""
    if not (found.discarded or _was_trained_for_labels(settings, tensors)):
        return {}
    classes = getattr(transformers, _CLASSES_BY_TASK.get(settings.task_type, ""), {})
    model_class = classes.get(type(found.model.config), None)
    trained_as = (settings.auto_mapping or {}).get("base_model_class", getattr(model_class, "__name__", ""))
    combined = unscored.stored_tensors(base.folder, found.discarded) | dict(tensors)
    return unscored.classification_head(combined, found.model, trained_as)


def adapted_model(wrapper: Any) -> Any:
    """The transformers model inside a `PeftModel`, with the adapter's layers in place."""
    _check_method(wrapper.active_peft_config, type(wrapper).__name__)
    return wrapper.get_base_model()


@contextlib.contextmanager
def _without_adapter(place: Location) -> Iterator[Location]:
    """Given the adapter's files, transformers would apply them itself and not report the base's gaps."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in place.folder.iterdir():
            if not file.name.startswith("adapter_"):
                (Path(scratch) / file.name).symlink_to(file)
        yield dataclasses.replace(place, folder=Path(scratch))


def _locate_base(place: Location, settings: Any) -> Location:
    if not (name := settings.base_model_name_or_path):
        raise BiasbenchError(f"{place.name} names no base. Set base_model_name_or_path in {ADAPTER_CONFIG}.")
    try:
        base = locate(name, settings.revision)
    except BiasbenchError as error:
        raise BiasbenchError(f"{place.name} is an adapter, and its base is not to be had. {error}") from error
    if base.onnx or (base.folder / ADAPTER_CONFIG).is_file():
        raise BiasbenchError(f"The base of {place.name}, {name}, is itself an adapter or an ONNX export.")
    return base


def _for_encoder(tensors: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The tensors of the body, named as in a model without a head."""
    body = {key: value for key, value in tensors.items() if key.startswith(prefix)} or tensors
    return {key.removeprefix(prefix): value for key, value in body.items() if "pooler." not in key}


def _grow_vocabulary(model: Any, tensors: Mapping[str, torch.Tensor]) -> None:
    """An adapter that added tokens carries the whole embedding table."""
    table = model.get_input_embeddings()
    path = next(name for name, module in model.named_modules() if module is table)
    for key in (f"{path}.weight", f"{path}.base_layer.weight"):
        if key in tensors and len(tensors[key]) != table.num_embeddings:
            model.resize_token_embeddings(len(tensors[key]), mean_resizing=False)


def _attach(peft: Any, model: Any, settings: Any, tensors: Mapping[str, Any], name: str) -> Any:
    _grow_vocabulary(model, tensors)
    settings.task_type = None
    wrapper = peft.get_peft_model(model, settings)
    given = {_WRAPPER + key: value for key, value in tensors.items()}
    expected = peft.get_peft_model_state_dict(wrapper, save_embedding_layers=False)
    missing = sorted(key for key in expected.keys() - given.keys() if "pooler." not in key)
    if faulty := missing or peft.set_peft_model_state_dict(wrapper, given).unexpected_keys:
        raise BiasbenchError(
            f"The adapter {name} does not fit its base ({len(faulty)} tensors are "
            f"{'missing' if missing else 'left over'}: {some(faulty, 2)}), so it would apply in part. "
            "Check that the base is the one it was trained on."
        )
    return wrapper.eval()


def read(place: Location, trusted: bool) -> tuple[Checkpoint, Location]:
    """The adapted model, still in its `PeftModel`, and where its base lies."""
    peft = optional_library("peft", "peft", f"{place.name} holds a PEFT adapter")
    settings = peft.PeftConfig.from_pretrained(str(place.folder))
    _check_method(settings, place.name)
    if not place.has_adapter_weights:
        raise BiasbenchError(f"{place.name} has {ADAPTER_CONFIG} but no adapter_model.safetensors.")
    stored = peft.load_peft_weights(str(place.folder), device="cpu")
    tensors = {key.removeprefix(_WRAPPER): value for key, value in stored.items()}

    base = place if place.has_weights else _locate_base(place, settings)
    if base is place:
        log.warning(
            "%s holds a model and an adapter, so the adapter is applied to that model. If it has been "
            "merged in already, remove the adapter's files.",
            place.name,
        )
    with _without_adapter(place) if base is place else contextlib.nullcontext(base) as plain:
        config = folders.read_config(plain, trusted)
        kind = folders.declared_kind(config, config.architectures or (), base.name)
        found = folders.read_model(plain, config, kind, trusted)

    found = dataclasses.replace(found, unscored_parts=_task_head(found, base, settings, tensors))
    prefix = f"{found.model.base_model_prefix}."
    trained_on_body = not any(key.startswith(prefix) for key in tensors)
    if found.kind != ENCODER and (trained_on_body or _was_trained_for_labels(settings, tensors)):
        reason = "is an adapter that was trained without a masked-LM head or causal one"
        found = dataclasses.replace(found, model=found.model.base_model, kind=ENCODER, headless=reason)
    if found.kind == ENCODER:
        tensors = _for_encoder(tensors, prefix)
    wrapper = _attach(peft, found.model, settings, tensors, place.name)
    origin = {} if base is place else {"base": base.id + (f"@{base.commit}" if base.commit else "")}
    origin["peft"] = peft.__version__
    return dataclasses.replace(found, model=wrapper, id=place.id, origin=origin), base


def merged(wrapper: Any) -> Any:
    """The model with a LoRA adapter folded into its weights, which opens the fast paths and the cache."""
    model, settings = wrapper.get_base_model(), wrapper.active_peft_config
    # The two embedding tables may be one tensor, and then merging into either would change both.
    tables = (model.get_input_embeddings(), model.get_output_embeddings())
    adapts_table = any(type(table).__module__.startswith("peft.") for table in tables)
    if settings.peft_type != "LORA" or adapts_table:
        return model
    return wrapper.merge_and_unload()
