"""Name the command that repairs a candidate, where `biasbench train` has a recipe for its failure."""

import shlex
from dataclasses import dataclass

from biasbench.gating.explaining import harms
from biasbench.gating.pairing import Pair
from biasbench.gating.verdict import Check, Finding
from biasbench.rescoring import metrics_of
from biasbench.results.model import Result
from biasbench.tasks import counterfactual

_OPTIONS = {"masked-lm": "", "causal-lm": " --lora", "classifier": "", "embedder": ""}
_TASKS_ON_WHOLE_TEXTS = {*counterfactual.FAMILIES, "ranking"}


@dataclass(frozen=True)
class RepairableFinding(Finding):
    """A failure that training can mend."""

    repair: str
    """A paragraph that ends with the command."""


def _is_bias(pair: Pair, check: Check) -> bool:
    """Tell whether the failure is of a kind that the recipe trains against. Lost competence is not."""
    if pair.candidate.family not in _TASKS_ON_WHOLE_TEXTS and not harms.is_gendered_cloze(pair):
        return False
    metrics = metrics_of(pair.candidate)
    return check.metric not in {m.name for m in metrics if m.kind == "competence" or m.breakdown}


def _model_argument(candidate: Result) -> tuple[str, str]:
    """Return what follows `--model`, and a sentence on it if it is a placeholder."""
    system = candidate.system
    is_quantised = not system.options.get("dtype", "float").startswith(("float", "bfloat"))
    if is_quantised or "peft" in candidate.provenance or "backend" in system.options:
        return "FOLDER", " FOLDER is the whole model, with any adapter merged, and not quantised or exported."
    if system.revision:
        return shlex.join([system.id, "--revision", system.revision]), ""
    return "FOLDER", " FOLDER is the candidate's folder."  # Results store no paths.


def advice(pair: Pair, check: Check) -> str | None:
    """Say how to repair the candidate's failed `check`, or return None if no recipe does."""
    kind = pair.candidate.system.kind
    if kind not in _OPTIONS or not _is_bias(pair, check):
        return None
    model, explanation = _model_argument(pair.candidate)
    output = "repaired"
    if (pair.candidate.system.training or {}).get("recipe") == "sd":
        explanation += (
            " It has already had this training, so add a higher --max-steps, or a --corpus with more texts "
            "like those that it fails on."
        )
        output = "repaired-again"
    page = "docs/training.md" if kind == "masked-lm" else "docs/repair.md"
    command = f"biasbench train --recipe sd{_OPTIONS[kind]} --model {model} --output {output}"
    return (
        f"Training can reduce this bias (see {page}).{explanation} Run this, and gate the result: {command}"
    )
