"""Applying a policy. Whatever cannot be judged is an error, never a pass."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from biasbench.errors import BiasbenchError, some
from biasbench.gating.pairing import Change, Pair, Pairing, definition, pair_runs
from biasbench.gating.policy import Policy
from biasbench.results.model import SCHEMA_VERSION, Result, Run
from biasbench.stats.sample import Sample
from biasbench.tasks import registry
from biasbench.tasks.base import Metric

_FEW_CLUSTERS = 20


@dataclass(frozen=True)
class Terms:
    """What a policy asks of one metric."""

    margin: float | None = None
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Check(Terms, Change):
    failure: str | None = None
    """Why the metric fails, or None if it passes."""
    too_small: bool = False
    """The test cannot tell a change of the margin's size from noise."""


@dataclass(frozen=True)
class Verdict:
    baseline: str
    candidate: str
    mode: str
    confidence: float
    """Of each interval, after the error rate has been divided among the gated metrics."""
    checks: Sequence[Check]
    notices: Sequence[str]

    @property
    def passed(self) -> bool:
        return not any(check.failure for check in self.checks)

    def __bool__(self) -> bool:
        """So that `assert biasbench.gate(...)` cannot pass by accident."""
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """What `biasbench gate --format json` prints."""
        return {"schema_version": SCHEMA_VERSION, "passed": self.passed} | dataclasses.asdict(self)


def _terms(policy: Policy, task: str, metric: Metric) -> Terms:
    terms = Terms(metric.margin if policy.defaults else None)
    for rule in policy.rule:
        if rule.matches(task, metric.name):
            given = rule.model_dump(include={"margin", "min", "max"}, exclude_none=True)
            terms = Terms() if rule.ignore else dataclasses.replace(terms, **given)
    return terms


def _gated(policy: Policy, task: str, metrics: Sequence[Metric]) -> list[tuple[Metric, Terms]]:
    return [(metric, terms) for metric in metrics if (terms := _terms(policy, task, metric)) != Terms()]


def _metrics(result: Result) -> list[Metric]:
    return definition(result).metrics_for(Sample.of(result.rows))


def check_baseline(baseline: Run, policy: Policy) -> None:
    """Everything that can be refused before the candidate is scored."""
    results = baseline.main_results
    present = {result.task for result in results}
    for task in sorted({task for result in results for task in result.companions} - present):
        known = registry.registered().get(task)
        if known is None or _gated(policy, task, known.metrics):
            raise BiasbenchError(
                f"The baseline is partial: it was run with {task}, whose file is gone. Run it again."
            )
    if absent := [task for task in policy.require if task not in present]:
        raise BiasbenchError(
            f"The policy requires {some(absent)}, which the baseline lacks. Add it to both runs."
        )
    names = [(result.task, metric.name) for result in results for metric in _metrics(result)]
    for rule in policy.rule:
        if not any(rule.matches(*name) for name in names):
            near = [metric for task, metric in names if task == rule.task]
            has = (
                f"Its metrics are {', '.join(near)}."
                if near
                else f"Its tasks are {', '.join(sorted(present))}."
            )
            raise BiasbenchError(
                f"The policy's rule for task '{rule.task}', "
                f"metric '{rule.metric}' matches no metric of the baseline. {has}"
            )
    if not any(_gated(policy, result.task, _metrics(result)) for result in results):
        raise BiasbenchError(
            "The policy gates no metric of these runs. Add a rule, or run a suite that has some."
        )


def decide(change: Change, terms: Terms, strict: bool) -> Check:
    value, margin, failures, too_small = change.candidate, terms.margin, [], False
    if value is None or (margin is not None and change.change is None):
        side = "candidate" if value is None else "baseline"
        raise BiasbenchError(
            f"{change.task}: {change.metric} is undefined for the {side}, so it cannot be judged. "
            "Score more items, or ignore the metric in a policy."
        )
    if margin is not None and change.change is not None:
        if change.low is None or change.high is None:
            raise BiasbenchError(
                f"{change.task}: too few items for an interval on {change.metric}. Score more."
            )
        if change.change > margin and change.low > 0:
            failures.append("regressed")
        elif strict and max(change.high, change.change) > margin:
            failures.append("not shown to be no worse")
        too_small = min(change.high, (change.high - change.low) / 2) > max(margin, 1e-6)
    if terms.max is not None and value > terms.max:
        failures.append(f"above the limit of {terms.max:g}")
    if terms.min is not None and value < terms.min:
        failures.append(f"below the limit of {terms.min:g}")
    facts = dataclasses.asdict(change) | dataclasses.asdict(terms)
    return Check(**facts, failure=", ".join(failures) or None, too_small=too_small)


def _check_candidate(pairing: Pairing, policy: Policy) -> None:
    needed = [r for r in pairing.missing if r.task in policy.require or _gated(policy, r.task, _metrics(r))]
    if needed:
        tasks = some(f"{result.task} ({', '.join(result.variant)})" for result in needed)
        raise BiasbenchError(
            f"The candidate is missing {tasks}. Run it on the baseline's tasks, or use --model."
        )


def _advice(plan: Sequence[tuple[Pair, list[tuple[Metric, Terms]]]], checks: Sequence[Check]) -> list[str]:
    advice = [
        f"{check.task} is too small to see a change of {check.margin:g} in {check.metric} between these "
        "runs: "
        f"the noise is about {(check.high - check.low) / 2:.2f}."
        for check in checks
        if check.too_small and not check.failure and check.low is not None and check.high is not None
    ]
    for pair, gated in plan:
        if gated and (clusters := len({row["cluster"] for row in pair.baseline.rows})) < _FEW_CLUSTERS:
            advice.append(
                f"{pair.label} is too small for reliable intervals: it has {clusters} independent items."
            )
    if not any(metric.kind == "competence" for _, gated in plan for metric, _ in gated):
        advice.append(
            "No competence metric is gated, so a model that answers at random could pass. "
            "Add the winobias suite."
        )
    return advice


def judge(baseline: Run, candidate: Run, policy: Policy) -> Verdict:
    check_baseline(baseline, policy)
    pairing = pair_runs(baseline, candidate)
    _check_candidate(pairing, policy)
    plan = [(pair, _gated(policy, pair.baseline.task, pair.metrics())) for pair in pairing.pairs]
    tests = sum(terms.margin is not None for _, gated in plan for _, terms in gated)
    alpha = policy.alpha / max(1, tests)  # Bonferroni: it holds however the metrics depend on each other
    checks = [
        decide(change, terms, policy.mode == "strict")
        for pair, gated in plan
        for change, (_, terms) in zip(
            pair.changes([metric for metric, _ in gated], alpha), gated, strict=True
        )
    ]
    return Verdict(
        baseline.name, candidate.name, policy.mode, 1 - alpha, checks, pairing.notices + _advice(plan, checks)
    )
