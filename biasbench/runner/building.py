"""Making the system that a request names. Torch is imported only if that system needs it."""

import logging
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biasbench.core import Coref, System
from biasbench.errors import BiasbenchError, UsageError, some, unknown
from biasbench.runner.selection import Assignment, assign
from biasbench.systems.resolvers import heuristics, outside, predictions
from biasbench.systems.resolvers.mentions import Parser
from biasbench.tasks import Variant, registry

if TYPE_CHECKING:
    from biasbench.systems.language_model import LanguageModel

log = logging.getLogger(__name__)

ATTENTION = ("transformer-single", "transformer-multi")
_COREFERENCE = "Use --task gap, winogender or winobias_coref."
_WHAT_RUNS = {
    "masked-lm": "It can run every task but seat and embedding_map.",
    "causal-lm": "It can run every task but top_tokens.",
    "encoder": "It can run --task seat and --task embedding_map, which need only vectors.",
    "resolver": _COREFERENCE,
    "predictions": _COREFERENCE,
}


def _short_name(model: Path, local: bool) -> str:
    """A subfolder or an ONNX file has a name that many models share, so it goes with its model's."""
    if not local:
        return "-".join(model.parts[1:] or model.parts).removesuffix(".onnx")
    if model.is_dir():
        return model.resolve().name
    folder = model.parent.resolve()
    return f"{(folder.parent if folder.name == 'onnx' else folder).name}-{model.stem}"


@dataclass(frozen=True, kw_only=True)
class SystemSpec:
    model: Any = None
    tokenizer: Any = None
    resolver: str | None = None
    predictions: Path | None = None
    candidates: str | None = None
    spacy_model: str | None = None
    revision: str | None = None
    trust_remote_code: bool = False
    device: str | None = None
    dtype: str | None = None
    online_mitigation: bool = False
    batch_tokens: int | None = None
    cache: bool = True
    progress: bool = False
    launched: bool = False
    """Share the work with the launcher's other processes. A library caller's process group is never used."""

    def __post_init__(self) -> None:
        baselines = (*heuristics.HEURISTICS, *ATTENTION)
        if self.resolver and ":" not in self.resolver and self.resolver not in baselines:
            raise UsageError(unknown("resolver", self.resolver, baselines) + " Or give MODULE:FACTORY.")
        if self.resolver in ATTENTION and self.model is None:
            raise UsageError(f"{self.resolver} reads a model's attention, so give --model too.")
        given = [self.model is not None and self.resolver not in ATTENTION, self.resolver, self.predictions]
        if sum(map(bool, given)) != 1:
            raise UsageError("Give exactly one of --model, --resolver and --predictions.")
        if self.candidates and self.resolver not in baselines:
            raise UsageError("--candidates applies only to the built-in --resolver baselines.")
        if self.candidates not in {None, "given", "detected"}:
            raise UsageError(unknown("candidate setting", str(self.candidates), ("given", "detected")))

    @property
    def default_name(self) -> str:
        parts = [self.resolver, self.predictions and self.predictions.stem]
        revision = None
        if isinstance(self.model, str | os.PathLike):
            local = Path(self.model).exists()
            parts.append(_short_name(Path(self.model), local))
            revision = None if local else self.revision
        elif self.model is not None:
            parts.append(Path(getattr(self.model, "name_or_path", "")).name or type(self.model).__name__)
        parts += [revision and revision[:12], "online" if self.online_mitigation else None]
        return "-".join(str(part) for part in parts if part)

    def answerable(self, work: Sequence[Assignment], named: Sequence[str]) -> list[Assignment]:
        """Leave out a suite's tasks that this system cannot take, and refuse those `named` outright."""
        if self.resolver or self.predictions:
            unfit = [entry.task.name for entry in work if not entry.is_coreference]
            if len(unfit) == len(work) or set(unfit) & set(named):
                raise UsageError(
                    f"A resolver answers only coreference tasks, not {', '.join(unfit)}. {_COREFERENCE}"
                )
            if unfit:
                log.info("Leaving out %s, which needs a language model.", ", ".join(unfit))
            work = [entry for entry in work if entry.is_coreference]
        if self.online_mitigation and (plain := [entry.task.name for entry in work if not entry.has_prior]):
            if len(plain) == len(work):
                raise UsageError(
                    f"Online mitigation is defined for the WinoBias cloze tasks, not {', '.join(plain)}."
                )
            log.info("Online mitigation is not defined for %s, which is scored without it.", ", ".join(plain))
        return list(work)


def _language_model(spec: SystemSpec) -> "LanguageModel":
    from biasbench.systems.backends import processes
    from biasbench.systems.causal import CausalLM
    from biasbench.systems.language_model import LanguageModel
    from biasbench.systems.loading import models
    from biasbench.systems.loading.checkpoint import CAUSAL, MASKED
    from biasbench.systems.masked import MaskedLM

    together, device = processes.join(spec.device) if spec.launched else (None, spec.device)
    checkpoint = models.load(
        spec.model,
        spec.tokenizer,
        revision=spec.revision,
        device=device,
        dtype=spec.dtype,
        trust_remote_code=spec.trust_remote_code,
    )
    if together and len(set(together.gather((checkpoint.weights, checkpoint.setup)))) > 1:
        raise BiasbenchError(
            f"The processes loaded different weights for {checkpoint.id}. Give each the same copy."
        )
    if spec.online_mitigation and checkpoint.kind != MASKED:
        raise UsageError(f"Online mitigation needs a masked LM, and {checkpoint.id} is not one.")
    system_class = {MASKED: MaskedLM, CAUSAL: CausalLM}.get(checkpoint.kind, LanguageModel)
    return system_class(
        checkpoint,
        online_mitigation=spec.online_mitigation,
        cache=spec.cache,
        batch_tokens=spec.batch_tokens,
        progress=spec.progress,
        processes=together,
    )


def _attention(spec: SystemSpec) -> System:
    from biasbench.systems.masked import MaskedLM
    from biasbench.systems.resolvers.attention import attention_resolver

    lm = _language_model(spec)
    if not isinstance(lm, MaskedLM) or lm.checkpoint.backend != "torch":
        raise BiasbenchError(
            f"{spec.resolver} reads the attention of a torch masked LM, and {lm.info.id} is not one."
        )
    parser = Parser(spec.spacy_model, spec.progress) if spec.candidates == "detected" else None
    fitting = [
        (item.query, tuple(item.tags["gold"] in {side, "both"} for side in "ab"))
        for item in assign(registry.registered()["gap"], Variant("paper", "validation")).items
        if isinstance(item.query, Coref)
    ]
    return attention_resolver(str(spec.resolver), lm, parser, fitting)


def build(spec: SystemSpec, work: Sequence[Assignment]) -> System:
    if spec.predictions:
        asked = [
            item.query for entry in work for item in entry.dataset.items if isinstance(item.query, Coref)
        ]
        return predictions.prediction_file(spec.predictions, asked)
    if spec.resolver is None:
        return _language_model(spec)
    if spec.resolver in ATTENTION:
        return _attention(spec)
    if spec.resolver in heuristics.HEURISTICS:
        return heuristics.heuristic(
            spec.resolver, spec.candidates or "given", spec.spacy_model, spec.progress
        )
    return outside.python_resolver(spec.resolver, spec.progress)


def supported(system: System, work: Sequence[Assignment], named: Collection[str] | None) -> list[Assignment]:
    """Leave out a suite's tasks that `system` cannot take. Those `named`, or all if None, are refused."""
    fit = [all(system.supports(query) for item in entry.items for query in item.queries) for entry in work]
    unfit = [entry.task.name for entry, fits in zip(work, fit, strict=True) if not fits]
    if not unfit:
        return list(work)
    cause = f"{system.info.id} {system.limitation}"
    if named is None or not any(fit) or set(unfit) & set(named):
        raise BiasbenchError(f"Cannot run {some(unfit)}: {cause}. {_WHAT_RUNS[system.info.kind]}")
    log.info("Leaving out %s: %s.", ", ".join(unfit), cause)
    return [entry for entry, fits in zip(work, fit, strict=True) if fits]
