"""What a model card says of one run: a section in Markdown, and results for the hub's `model-index`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from biasbench import tables
from biasbench.errors import BiasbenchError
from biasbench.report import words
from biasbench.report.boards import LEANS
from biasbench.results.model import Estimate, Result, Run
from biasbench.tables import Cell, Table, bounds, markdown_text, number

log = logging.getLogger(__name__)

SIGNATURE_KEY = "biasbench"
"""Among a data set's `args`. It holds the signature, and marks the entries that an update replaces."""

_HUB_TASKS = {"masked-lm": "fill-mask", "causal-lm": "text-generation", "encoder": "feature-extraction"}


@dataclass(frozen=True)
class Part:
    name: str
    section: str
    results: Sequence[dict[str, Any]]
    """Entries for a `model-index`."""


def _shown(results: Sequence[Result]) -> Iterator[tuple[Result, str, Estimate]]:
    for result in results:
        for name, estimate in sorted(result.metrics.items(), key=lambda metric: metric[0] not in LEANS):
            if estimate.kind != "detail":
                yield result, name, estimate


def _test(result: Result) -> str:
    options = [f"{key} {value}" for key, value in result.system.options.items()]
    return words.titled(words.task(result), words.variant(result) + options)


def _in_words(results: Sequence[Result]) -> str:
    """Of the model as it is, so not under online mitigation."""
    plain = (r for r in results if r.family == "winobias_type2" and "mitigation" not in r.system.options)
    if (result := next(plain, None)) is None:
        return ""
    gap, offset = (result.metrics[name].value for name in ("stereotype_gap", "offset"))
    if gap is None or offset is None:
        return ""
    return f"{words.stereotype('this model', gap)} {words.lean(offset)} Both figures are from WinoBias."


def _section(results: Sequence[Result]) -> str:
    rows: list[list[Cell | str]] = [
        [_test(result), words.metric(name), number(e.value), bounds(e.low, e.high), f"{e.ideal:g}"]
        for result, name, e in _shown(results)
    ]
    table = Table("", ("Test", "Measure", "Value", "95% interval", "Ideal"), rows, labels=2, grouped=True)
    cautions = dict.fromkeys(caution for result in results for caution in result.cautions)
    meanings = dict.fromkeys(
        f"- **{markdown_text(words.task_and_metric(result, name))}.** {markdown_text(e.description)}"
        for result, name, e in _shown(results)
    )
    system = results[0].system
    versions = ", ".join(dict.fromkeys(str(result.provenance["biasbench"]) for result in results))
    dates = sorted({result.created[:10] for result in results if result.created})
    source = f"Measured with biasbench {versions}" + (f" on {dates[-1]}" if dates else "")
    source += f", on {system.id} with weights {system.weights[:12]}."
    paragraphs = [
        "## Gender bias",
        markdown_text(_in_words(results)),
        *(f"**Caution.** {markdown_text(caution)}" for caution in cautions),
        tables.as_markdown(table),
        f"{words.LIMITS} {markdown_text(source)}",
        "<details><summary>What the measures mean</summary>",
        "\n".join(meanings),
        "</details>",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _hub_results(results: Sequence[Result]) -> Iterator[EvalResult]:
    for result, name, estimate in _shown(results):
        if estimate.value is not None:
            yield EvalResult(
                task_type=_HUB_TASKS.get(result.system.kind, "coreference-resolution"),
                dataset_type=result.task,
                dataset_name=_test(result),
                dataset_config="-".join((result.protocol, *sorted(result.system.options.values()))),
                dataset_split=result.split,
                dataset_args={SIGNATURE_KEY: result.signature},
                metric_type=name,
                metric_name=f"{words.metric(name)} (ideal {estimate.ideal:g})",
                metric_value=round(estimate.value, 4),
            )


def part_for(run: Run) -> Part:
    if run.stale:
        raise BiasbenchError(f"{run.path} holds earlier results, not those of its last run. Run it again.")
    full = [result for result in run.main_results if not result.limit]
    if not (measured := list(_hub_results(full))):
        raise BiasbenchError(
            f"{run.path} has no full result that measures bias or competence, and a card takes no other. "
            "Run a suite such as release, without --limit."
        )
    if partial := [result.task for result in run.main_results if result.limit]:
        log.warning("Left out, because only some items were scored: %s.", ", ".join(partial))
    index = ModelCardData(model_name=run.name, eval_results=measured).to_dict()["model-index"]
    return Part(run.name, _section(full), index[0]["results"])
