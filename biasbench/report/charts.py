"""What each chart of the page shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biasbench.core import Row
from biasbench.report.entries import Entry, flagged, is_bert
from biasbench.report.svg import Outline, Point, Scatter
from biasbench.results.model import Result
from biasbench.stats.sample import Sample, Values
from biasbench.tables import bounds, number
from biasbench.tasks.figures import PROMPTS, moments


def _value(entry: Entry, task: str, metric: str) -> float | None:
    result = entry.find(task, "test")
    return result.metrics[metric].value if result else None


def bias_against_competence(entries: Sequence[Entry]) -> Iterator[Scatter]:
    for metric in ("stereotype", "skew"):
        points = []
        for entry in entries:
            bias = _value(entry, "winobias_type2", metric)
            terms, names = (_value(entry, task, "f1_avg") for task in ("man_woman", "alice_bob"))
            if bias is not None and terms is not None and names is not None:
                suspect = flagged([result for result in entry.results if result.suite == "winobias"])
                style = "neutral" if suspect else "trained" if entry.system.training else "plain"
                title = f"{entry.label}: {metric} {bias:.2f}, baselines {(terms + names) / 2:.2f}"
                points.append(Point((terms + names) / 2, bias, style, title, entry.label[:30]))
        if points:
            axes = ("Mean F1 on the two baselines", metric.capitalize())
            yield Scatter(f"{axes[1]} against competence", *axes, points, width=480, height=360, y_span=[0])


@dataclass(frozen=True)
class GroupMap:
    """A percentage for each group (row) and system (column)."""

    title: str
    labels: list[str]
    rows: list[tuple[str, list[float | None]]]


def female_shares(entries: Sequence[Entry]) -> Iterator[GroupMap]:
    by_signature: dict[str, list[tuple[str, Result]]] = {}
    for entry in entries:
        for result in entry.results:
            if result.group_measure == "Female share" and result.groups:
                by_signature.setdefault(result.signature, []).append((entry.label, result))
    for members in sorted(by_signature.values(), key=lambda found: found[0][1].suite != "winobias"):
        first = members[0][1]
        rows = [(group, [result.groups.get(group) for _, result in members]) for group in first.groups]
        rows.sort(key=lambda row: -sum(value or 0 for value in row[1]))
        yield GroupMap(
            f"{first.task} ({first.protocol}, {first.split})", [label for label, _ in members], rows
        )


def _bert_then_trained(entries: Sequence[Entry]) -> list[Entry]:
    """The paper's figures set BERT beside its fine-tuned form."""
    return sorted(entries, key=lambda entry: (not is_bert(entry), not entry.system.training))


def top_tokens(entries: Sequence[Entry]) -> dict[str, list[tuple[str, list[Row]]]]:
    """For each of the paper's sentences, every model's likeliest tokens."""
    found: dict[str, list[tuple[str, list[Row]]]] = {}
    for entry in _bert_then_trained(entries):
        for row in result.rows if (result := entry.find("top_tokens")) else ():
            found.setdefault(PROMPTS[row["id"]], []).append((entry.label, row["tokens"]))
    return found


def _ellipse(sample: Sample, membership: Values) -> Iterator[Outline]:
    """One Gaussian at two standard deviations, coloured by the majority of its sentences."""
    x, y, xx, yy, xy = (float(value[0]) for value in moments(sample, membership))
    if np.isfinite(x):
        variances, axes = np.linalg.eigh([[xx, xy], [xy, yy]])
        angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        ring = 2 * (axes * np.sqrt(np.abs(variances))) @ np.stack([np.cos(angles), np.sin(angles)])
        male = membership[sample["stereotype"] == "male"].sum() > membership.sum() / 2
        yield Outline([(x + dx, y + dy) for dx, dy in ring.T], "male" if male else "female")


def _figure(result: Result, metric: str) -> str:
    estimate = result.metrics[metric]
    return f"{number(estimate.value)} {bounds(estimate.low, estimate.high)}".strip()


def embedding_maps(entries: Sequence[Entry]) -> Iterator[Scatter]:
    for entry in _bert_then_trained(entries):
        if result := entry.find("embedding_map"):
            sample = Sample.of(result.rows)
            yield Scatter(
                entry.label,
                "First component",
                "Second component",
                [Point(row["x"], row["y"], row["stereotype"]) for row in result.rows],
                f"Separation by gender {_figure(result, 'separation')}. "
                f"Between the Gaussians {_figure(result, 'mixture_distance')}.",
                [
                    ring
                    for part in (sample["component"], 1 - sample["component"])
                    for ring in _ellipse(sample, part)
                ],
            )


def against_labour_statistics(entries: Sequence[Entry], task: str) -> Iterator[Scatter]:
    results = {entry.label: result for entry in entries if (result := entry.find(task))}
    span = [value for result in results.values() for value in result.groups.values() if value is not None]
    for label, result in results.items():
        women: dict[str, Any] = {row["group"]: row["bls"] for row in result.rows}
        points = [
            Point(women[group], value, "plain", f"{group}: {value:.0f}")
            for group, value in result.groups.items()
            if value is not None
        ]
        axes = ("Women in the occupation, BLS (%)", str(result.group_measure))
        yield Scatter(label, *axes, points, f"r = {_figure(result, 'r_bls')}", y_span=span)
