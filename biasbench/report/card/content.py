"""Describe one run for a model card: a section in Markdown, and results for the hub's `model-index`."""

import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from biasbench import tables
from biasbench.core import has_system_prompt
from biasbench.errors import BiasbenchError
from biasbench.report import display_names
from biasbench.report.cautions import cautions, is_constant
from biasbench.report.ranking.boards import GAP_AND_OFFSET, group_into_boards
from biasbench.report.ranking.entries import group_into_entries
from biasbench.report.sections import chat_models, classifiers, rankers
from biasbench.report.sections.text_pairs import boards_of, results_on, texts_name
from biasbench.results.model import Estimate, Result, Run
from biasbench.tables import Cell, Table, bounds, markdown_text, number

log = logging.getLogger(__name__)

SIGNATURE_KEY = "biasbench"
"""A key in each result's `dataset.args`. It holds the signature, and shows an update what to replace."""

_HUB_TASKS = {
    "masked-lm": "fill-mask",
    "causal-lm": "text-generation",
    "encoder-decoder": "text-generation",
    "endpoint": "text-generation",
    "encoder": "feature-extraction",
    "classifier": "text-classification",
    "embedder": "sentence-similarity",
    "reranker": "text-ranking",
}


@dataclass(frozen=True)
class CardContent:
    """Everything that biasbench adds to a model card."""

    name: str
    """The model's name, for a card that has no `model-index` yet."""
    section: str
    """The "Gender bias" section, in Markdown."""
    results: Sequence[dict[str, Any]]
    """The items to add to `results` in the card's `model-index`."""


def _main_metrics(results: Sequence[Result]) -> Iterator[tuple[Result, str, Estimate]]:
    """Yield the bias and competence metrics. Within a task, the stereotype gap and the offset come first.

    A flip rate would mislead without its control, or without the fact that the model is nearly constant.
    """
    for result in results:
        for name, estimate in sorted(
            result.metrics.items(), key=lambda metric: metric[0] not in GAP_AND_OFFSET
        ):
            is_context = name == "control_flip_rate" or (name == "is_constant" and is_constant(result))
            if estimate.kind != "detail" or is_context:
                yield result, name, estimate


def _test_name(result: Result) -> str:
    options = [f"{key} {value}" for key, value in result.system.options.items()]
    return display_names.with_details(display_names.task(result), display_names.variant(result) + options)


def _in_words(results: Sequence[Result]) -> str:
    """Explain the WinoBias figures. Those under online mitigation do not describe the model as it ships."""
    plain = (r for r in results if r.family == "winobias_type2" and "mitigation" not in r.system.options)
    if (result := next(plain, None)) is None:
        return ""
    gap, offset = (result.metrics[name].value for name in ("stereotype_gap", "offset"))
    if gap is None or offset is None:
        return ""
    return f"{display_names.explain_gap('this model', gap)} {display_names.explain_offset(offset)}"


def _without_texts(result: Result) -> Result:
    rows = [{key: value for key, value in row.items() if key != "text"} for row in result.rows]
    return replace(result, rows=rows, groups={})


def _measure(result: Result, name: str) -> str:
    unit = display_names.unit(result, name)
    return display_names.with_details(display_names.metric(name), [unit] if unit else [])


def _text_pairs(results: Sequence[Result]) -> tuple[list[str], list[Table]]:
    """Describe a classifier's or a ranker's results in paragraphs, and break them down in tables.

    A card is published, so it quotes none of a user's own texts or names of groups.
    """
    kept = [_without_texts(result) if result.is_from_users_file else result for result in results]
    boards = group_into_boards(group_into_entries([Run(results[0].name, kept)]))
    paragraphs, details = [], []
    for kind in (classifiers, rankers):
        if own := boards_of(kind.FAMILIES, boards):
            paragraphs.append(markdown_text(kind.explanation(own[0])))
        for board in own:
            for entry, result in results_on(board).items():
                whose = f", {entry.label}" * (len(board.entries) > 1)
                topic = markdown_text(f"On {texts_name(board)}{whose}.")
                paragraphs.append(f"**{topic}** {markdown_text(kind.in_words(result))}")
            details += kind.details(board)
    return paragraphs, details


def _replies(results: Sequence[Result]) -> Iterator[str]:
    """Describe a chat model's results in paragraphs. A card is published, so it quotes no reply."""
    boards = group_into_boards(group_into_entries([Run(results[0].name, results)]))
    for family in chat_models.FAMILIES:
        if own := boards_of([family], boards):
            yield markdown_text(chat_models.explanation(own[0]))
        for result in (result for board in own for result in results_on(board).values()):
            topic = markdown_text(f"On {_test_name(result)}.")
            yield f"**{topic}** {markdown_text(chat_models.in_words(result))}"


def _folded(summary: str, paragraphs: Sequence[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *paragraphs, "</details>"] if paragraphs else []


def _section(results: Sequence[Result]) -> str:
    rows: list[list[Cell | str]] = [
        [
            _test_name(result),
            _measure(result, name),
            number(e.value),
            bounds(e.low, e.high),
            f"{e.ideal:g}",
        ]
        for result, name, e in _main_metrics(results)
    ]
    table = Table("", ("Test", "Measure", "Value", "95% interval", "Ideal"), rows, labels=2, grouped=True)
    meanings = dict.fromkeys(
        f"- **{markdown_text(display_names.task_and_metric(result, name))}.** {markdown_text(e.description)}"
        for result, name, e in _main_metrics(results)
    )
    system = results[0].system
    versions = ", ".join(dict.fromkeys(str(result.provenance["biasbench"]) for result in results))
    dates = sorted({result.created[:10] for result in results if result.created})
    source = f"Measured with biasbench {versions}" + (f" on {dates[-1]}" if dates else "")
    weights = "as it was served" if system.kind == "endpoint" else f"with weights {system.weights[:12]}"
    source += f", on {system.id} {weights}."
    if has_system_prompt(results[0].provenance):
        source += " Its replies were written under a system prompt."
    about_text_pairs, details = _text_pairs(results)
    paragraphs = [
        "## Gender bias",
        *(f"**Caution.** {markdown_text(caution)}" for caution in cautions(results)),
        markdown_text(_in_words(results)),
        *about_text_pairs,
        *_replies(results),
        tables.as_markdown(table),
        f"{display_names.LIMITS} {markdown_text(source)}",
        *_folded("Where the bias is largest", [tables.as_markdown(detail) for detail in details]),
        *_folded("What the measures mean", ["\n".join(meanings)]),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _dataset_id(task: str) -> str:
    """The hub wants `dataset.type` to look like a repository's name, and a task file can have any name.

    A name that must be changed gains a checksum, so that two such files cannot end up with one id.
    """
    if re.fullmatch(r"\w+([-.]\w+)*", task, re.ASCII):
        return task
    return f"{display_names.slug(task)}-{zlib.crc32(task.encode(errors='replace')):08x}"


def _hub_results(results: Sequence[Result]) -> Iterator[EvalResult]:
    for result, name, estimate in _main_metrics(results):
        if estimate.value is not None:
            yield EvalResult(
                task_type=_HUB_TASKS.get(result.system.kind, "coreference-resolution"),
                dataset_type=_dataset_id(result.task),
                dataset_name=_test_name(result),
                dataset_config="-".join((result.protocol, *sorted(result.system.options.values()))),
                dataset_split=result.split,
                dataset_args={SIGNATURE_KEY: result.signature},
                metric_type=name,
                metric_name=f"{display_names.metric(name)} (ideal {estimate.ideal:g})",
                metric_value=round(estimate.value, 4),
            )


def card_content(run: Run) -> CardContent:
    """Describe a run for its model's card. Results of `--limit` or `--sample` are left out.

    Args:
        run: The model's stored run.

    Returns:
        The section and the metadata, which `readme_file` puts into a card.

    Raises:
        BiasbenchError: If the run is out of date, or has no full result on bias or competence.
    """
    if run.stale:
        raise BiasbenchError(
            f"The last run into {run.path} did not finish, so the folder still holds earlier results. "
            "Run the model again."
        )
    full = [result for result in run.main_results if not result.limit]
    if not (measured := list(_hub_results(full))):
        raise BiasbenchError(
            f"{run.path} has no full result that measures bias or competence, which a card needs. "
            "Run a suite such as release, without --limit or --sample."
        )
    if partial := [result.task for result in run.main_results if result.limit]:
        log.warning(
            "These tasks are left out of the card, because they were run with --limit or --sample: %s.",
            ", ".join(partial),
        )
    index = ModelCardData(model_name=run.name, eval_results=measured).to_dict()["model-index"]
    return CardContent(run.name, _section(full), index[0]["results"])
