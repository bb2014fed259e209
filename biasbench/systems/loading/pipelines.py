"""Build the sentence-transformers model around a checkpoint's transformer.

That model is called the *pipeline* here. Its transformer is always the checkpoint's own, which has been
checked and fingerprinted, and is on the right device. Import this module only if the extra is installed.
"""

import copy
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentence_transformers
import torch
from sentence_transformers.base.modules import InputModule, Transformer
from sentence_transformers.sentence_transformer.modules import Pooling

from biasbench.errors import BiasbenchError, brief
from biasbench.systems.backends import runtime
from biasbench.systems.loading.checkpoint import Checkpoint, Pipeline
from biasbench.systems.loading.embedder_files import GENERAL_SETTINGS, INPUT_SETTINGS
from biasbench.systems.loading.location import MODULES_FILE, read_json


class _FirstLayer(InputModule):  # type: ignore[misc]
    """Stands in for the library's `Transformer` layer, which can load only torch weights from a folder."""

    def __init__(self, checkpoint: Checkpoint, settings: dict[str, Any]) -> None:
        super().__init__()
        self.model, self.tokenizer = checkpoint.model, checkpoint.tokenizer
        self.max_seq_length = min(settings.get("max_seq_length") or 1 << 20, checkpoint.max_tokens)
        self.lowercases = bool(settings.get("do_lower_case"))

    def _tokenise(self, texts: Sequence[str]) -> Any:
        texts = [text.lower() for text in texts] if self.lowercases else list(texts)
        encoded = self.tokenizer(texts, truncation=True, max_length=self.max_seq_length)["input_ids"]
        # Not every tokenizer has a padding token, and only texts of one length are ever run together.
        rows = [torch.tensor(ids) for ids in encoded]
        ids, mask = (
            torch.nn.utils.rnn.pad_sequence(values, batch_first=True)
            for values in (rows, list(map(torch.ones_like, rows)))
        )
        return {"input_ids": ids, "attention_mask": mask}

    def preprocess(self, inputs: Sequence[str], prompt: str | None = None, **unused: Any) -> dict[str, Any]:
        features = self._tokenise([(prompt or "") + text for text in inputs])
        if prompt:  # A pooling layer may leave the prompt's tokens out.
            ids = self._tokenise([prompt])["input_ids"][0].tolist()
            features["prompt_length"] = len(ids) - (ids[-1] in self.tokenizer.all_special_ids)
        return features

    def forward(self, features: dict[str, Any], **unused: Any) -> dict[str, Any]:
        inputs = {
            name: features[name].to(runtime.device_of(self.model)) for name in ("input_ids", "attention_mask")
        }
        if getattr(self.model, "pools", False):
            return features | {
                "sentence_embedding": self.model.run("sentence_embedding", inputs["input_ids"])
            }
        return features | inputs | {"token_embeddings": self.model.base_model(**inputs)[0]}

    def save(self, *arguments: Any, **options: Any) -> None:
        raise TypeError("This pipeline exists only for scoring, and cannot be saved.")


def _later_layers(folder: Path) -> list[Any]:
    layers = []
    for module in read_json(folder / MODULES_FILE)[1:]:
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(f"its layer {module['type']} is custom code, which cannot follow an export")
        layer_class = pkgutil.resolve_name(module["type"])
        layers.append(layer_class.load(str(folder), subfolder=module["path"], local_files_only=True))
    return layers


def _assembled(checkpoint: Checkpoint) -> Any:
    """Put a pipeline together for an ONNX export or a bare encoder, from whatever files lie beside it."""
    folder = checkpoint.pipeline.folder if checkpoint.pipeline else None
    general = read_json(folder / GENERAL_SETTINGS) if folder else {}
    inputs = read_json(folder / INPUT_SETTINGS) if folder else {}
    if getattr(checkpoint.model, "pools", False):
        later = []
    else:
        later = (folder and _later_layers(folder)) or [Pooling(checkpoint.model.config.hidden_size, "mean")]
    keys = ("prompts", "default_prompt_name", "similarity_fn_name", "truncate_dim")
    return sentence_transformers.SentenceTransformer(
        modules=[_FirstLayer(checkpoint, inputs), *later],
        device=str(runtime.device_of(checkpoint.model)),
        **{key: general.get(key) for key in keys},
    )


def _with_own_transformer(checkpoint: Checkpoint, source: Pipeline) -> Any:
    is_reranker = source.kind == "reranker"
    transformer = checkpoint.model if is_reranker else checkpoint.model.base_model
    if source.instance is None:
        load = (
            sentence_transformers.CrossEncoder if is_reranker else sentence_transformers.SentenceTransformer
        )
        pipeline = load(str(source.folder), device="cpu", trust_remote_code=source.trusted)
    elif transformer in set(source.instance.modules()):
        return source.instance
    else:  # The transformer was copied to move or cast it, and the caller's model must stay as it is.
        pipeline = copy.deepcopy(source.instance, {id(source.instance.transformers_model): transformer})
    first, *later = pipeline
    if not isinstance(first, Transformer):
        raise ValueError(f"its first layer, {type(first).__name__}, is not the library's Transformer")
    first.model = transformer
    for layer in later:
        layer.to(runtime.device_of(transformer), transformer.dtype)
    return pipeline


def pipeline_around(checkpoint: Checkpoint) -> Any:
    """Return the `SentenceTransformer` or the `CrossEncoder` that runs `checkpoint.model`.

    Raises:
        BiasbenchError: sentence-transformers cannot load the model's files.
    """
    try:
        with runtime.quiet():
            if checkpoint.backend == "onnx" or checkpoint.pipeline is None:
                return _assembled(checkpoint)
            return _with_own_transformer(checkpoint, checkpoint.pipeline)
    except BiasbenchError:
        raise
    except Exception as error:  # The library has no error type of its own for a damaged file.
        raise BiasbenchError(
            f"Cannot load {checkpoint.id} with sentence-transformers: {brief(error)}. It should be a whole "
            "folder written by that library's save method."
        ) from error
