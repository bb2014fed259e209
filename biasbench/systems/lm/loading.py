"""Loading a masked LM, and refusing any model whose scores would look right without being so."""

import copy
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, UsageError, brief, some, unknown
from biasbench.manifest import read_manifest
from biasbench.systems.lm.identity import weights_hash
from biasbench.systems.lm.runtime import choose_device, quiet

log = logging.getLogger(__name__)

DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_RESAVE = "Use a checkpoint that was trained and saved with AutoModelForMaskedLM."


@dataclass(frozen=True)
class Checkpoint:
    model: Any
    tokenizer: Any
    id: str
    """The hub id, or a folder's name without its path."""
    weights: str
    revision: str | None = None
    training: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()

    @property
    def max_tokens(self) -> int:
        limit = getattr(self.model.config, "max_position_embeddings", None) or 1 << 20
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            limit -= padding + 1  # RoBERTa and its kin number positions from there
        return min(limit, self.tokenizer.model_max_length)


def _check_config(config: Any, name: str) -> None:
    remote = "AutoModelForMaskedLM" in (getattr(config, "auto_map", None) or {})
    if getattr(config, "is_encoder_decoder", False):
        kind = "an encoder-decoder model"
    elif getattr(config, "is_decoder", False):
        kind = "set up as a causal model (is_decoder)"
    elif type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING and not remote:
        kind = f"a {config.model_type} model, which is causal or has no masked-LM form"
    else:
        return
    raise BiasbenchError(f"{name} is {kind}. biasbench needs a masked LM, such as bert-base-uncased.")


def _check_tokenizer(model: Any, tokenizer: Any, name: str) -> None:
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise BiasbenchError(f"{name} has no tokenizer files. Add them with tokenizer.save_pretrained().")
    if tokenizer.mask_token_id is None:
        raise BiasbenchError(
            f"The tokenizer of {name} has no mask token, so no word can be masked. "
            "Use the tokenizer that the model was trained with."
        )


def _untouched(parameters: list[torch.Tensor]) -> bool:
    """Biases and norm scales start as all 0 or all 1, and any training moves them."""
    vectors = [p for p in parameters if p.dim() == 1]
    return bool(vectors) and all(bool((p == 0).all() or (p == 1).all()) for p in vectors)


def _check_head(model: Any, name: str) -> tuple[str, ...]:
    """Catch a random head that has been saved again or handed over in memory, so that no key is missing."""
    body = list(model.base_model.parameters())
    in_body = set(map(id, body))
    if not _untouched([p for p in model.parameters() if id(p) not in in_body]):
        return ()
    if _untouched(body):
        return ("The model's weights look freshly initialised, so its scores are noise.",)
    raise BiasbenchError(
        f"{name} has an untrained masked-LM head on a trained encoder, so its scores would be random. "
        f"{_RESAVE}"
    )


def _explain(error: Exception, source: str) -> BiasbenchError:
    if "trust_remote_code" in str(error):
        return BiasbenchError(
            f"{source} needs to run its own code. Read that code, then pass --trust-remote-code."
        )
    if Path(source).is_dir():
        advice = "It should be a whole folder written by save_pretrained, tokenizer included."
        return BiasbenchError(f"Cannot load the model in {source}: {brief(error)}. {advice}")
    return BiasbenchError(
        f"Cannot load the model '{source}': it is not a folder here, and the Hugging Face hub did not "
        f"give it ({brief(error)}). Check the name, the revision, your login and the network."
    )


def _read(source: str, revision: str | None, trust_remote_code: bool) -> tuple[Any, Any, str | None]:
    path = Path(source)
    if path.is_dir() and not (path / "config.json").is_file():
        raise BiasbenchError(f"{source} has no config.json. Give a folder written by save_pretrained.")
    if not path.is_dir() and (path.exists() or path.is_absolute() or source.startswith(".")):
        raise BiasbenchError(f"The model folder {source} does not exist. Give a folder or a hub id.")
    options: dict[str, Any] = {"revision": revision or "main", "trust_remote_code": trust_remote_code}
    try:
        config = transformers.AutoConfig.from_pretrained(source, **options)
        _check_config(config, source)
        commit = None if path.is_dir() else _hub_commit(source, revision)
        # Every file then comes from the recorded commit, even if the branch moves meanwhile.
        options["revision"] = commit or options["revision"]
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        model, report = transformers.AutoModelForMaskedLM.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, **options
        )
    except BiasbenchError:
        raise
    except Exception as error:
        raise _explain(error, source) from error
    if missing := sorted(report["missing_keys"]):
        in_head = any(not key.startswith(f"{model.base_model_prefix}.") for key in missing)
        fault = "has no trained masked-LM head" if in_head else "is incomplete"
        raise BiasbenchError(
            f"{source} {fault} ({len(missing)} weights are missing: {some(missing, 2)}), "
            f"so its scores would be random. {_RESAVE}"
        )
    if unused := sorted(
        key for key in report["unexpected_keys"] if re.search(r"\.layers?\.\d+\..*weight", key)
    ):
        raise BiasbenchError(
            f"The config.json of {source} does not use some of its layers ({some(unused, 2)}), so the model "
            "would not be the one that was trained. "
            "Restore the configuration that was saved with the weights."
        )
    return model, tokenizer, commit


def _hub_commit(source: str, revision: str | None) -> str | None:
    config = transformers.utils.cached_file(source, "config.json", revision=revision, local_files_only=True)
    return Path(config).parent.name if config else revision


def load(
    source: Any,
    tokenizer: Any = None,
    *,
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
) -> Checkpoint:
    """Load a hub id or folder, or adopt a model in memory, which is copied rather than moved or cast."""
    if dtype is not None and dtype not in DTYPES:
        raise UsageError(unknown("dtype", dtype, DTYPES))
    stored = isinstance(source, str | os.PathLike)
    target = choose_device(device) if stored or device else None
    training = None
    if stored:
        name = os.fspath(source)
        with quiet():
            model, own_tokenizer, revision = _read(name, revision, trust_remote_code)
        tokenizer = own_tokenizer if tokenizer is None else tokenizer
        label = name
        if Path(name).is_dir():
            label, training = Path(name).resolve().name, read_manifest(Path(name))
    else:
        model, name = source, type(source).__name__
        if tokenizer is None or not isinstance(model, transformers.PreTrainedModel):
            raise UsageError("Pass a hub id, a folder, or a transformers model together with its tokenizer.")
        _check_config(model.config, name)
        if not name.endswith(("ForMaskedLM", "WithLMHeadModel")) and model.get_output_embeddings() is None:
            raise BiasbenchError(f"{name} has no masked-LM head. {_RESAVE}")
        label = Path(model.name_or_path).name or name
    _check_tokenizer(model, tokenizer, name)
    notes = _check_head(model, name)
    weights = weights_hash(model)
    if training and training["weights"] != weights:
        log.warning("The training manifest in %s describes other weights, so it is left out.", name)
        training = None
    target, precision = target or model.device, DTYPES[dtype] if dtype else model.dtype
    if (target, precision) != (model.device, model.dtype):
        model = (model if stored else copy.deepcopy(model)).to(target, precision)
    return Checkpoint(model, tokenizer, label, weights, revision, training, notes)


def load_trainable(
    source: str, *, revision: str | None = None, trust_remote_code: bool = False
) -> Checkpoint:
    """A plain torch masked LM, on the CPU in float32."""
    return load(source, revision=revision, device="cpu", trust_remote_code=trust_remote_code)
