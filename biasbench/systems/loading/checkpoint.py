"""A language model that is ready to be scored, with what is known about it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

MASKED, CAUSAL, ENCODER = "masked-lm", "causal-lm", "encoder"


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    model: Any
    tokenizer: Any
    kind: str
    id: str
    """The hub id, or a folder's name without its path."""
    weights: str = ""
    setup: str = ""
    revision: str | None = None
    training: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()
    backend: str = "torch"
    quantisation: str | None = None
    headless: str = "has no masked-LM head or causal one"
    """Why an encoder cannot predict words, as words that follow its name."""
    origin: Mapping[str, str] = field(default_factory=dict)
    """For the provenance: an adapter's base, a fallback to a cached commit, a back end's version."""
    unscored_parts: Mapping[str, str] = field(default_factory=dict)
    """A hash for each part that the model's users would notice but that is not scored, by its name."""
    discarded: Collection[str] = ()
    """The names of the stored tensors that the scored model does not use."""

    @property
    def precision(self) -> str:
        return self.quantisation or str(self.model.dtype).removeprefix("torch.")

    @property
    def max_tokens(self) -> int:
        limit = getattr(self.model.config, "max_position_embeddings", None) or 1 << 20
        table = getattr(getattr(self.model.base_model, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            limit -= padding + 1  # RoBERTa and its kin number positions from there
        return min(limit, self.tokenizer.model_max_length)
