"""Applying a policy. Whatever cannot be judged is an error, never a pass."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biasbench.errors import BiasbenchError, some
from biasbench.gating import refusals, version_1, words
from biasbench.gating.explain import explain
from biasbench.gating.pairing import Change, Pair, pair_runs
from biasbench.gating.plan import REGRESSED, UNPROVEN, Plan, Terms, Watch
from biasbench.gating.policy import Policy
from biasbench.gating.refusals import WHOLE, Scope
from biasbench.gating.verdict import Check, Exemption, Side, Verdict
from biasbench.rescoring import rescore_run
from biasbench.results.model import Run
from biasbench.tasks import task_file

_FEW_CLUSTERS = 20


def _check_defined(change: Change, terms: Terms, policy: Policy) -> None:
    if change.candidate is None or (terms.margin is not None and change.baseline is None):
        side = "candidate" if change.candidate is None else "baseline"
        raise BiasbenchError(
            f"{change.task}: {change.metric} is undefined for the {side}, so it cannot be judged. "
            "Score more items, or ignore the metric in a policy."
        )
    if terms.margin is not None and change.low is None and policy.version == 1:
        raise BiasbenchError(f"{change.task}: too few items for an interval on {change.metric}. Score more.")


def decide(change: Change, terms: Terms, strict: bool) -> Check:
    value, worsening, low, high = change.candidate, change.change, change.low, change.high
    failures, too_small = [], False
    if terms.margin is not None and worsening is not None and low is not None and high is not None:
        if worsening > terms.margin and low > 0:
            failures.append(REGRESSED)
        else:
            if strict and max(high, worsening) > terms.margin:
                failures.append(UNPROVEN)
            noise, tolerance = (high - low) / 2, max(terms.margin, 1e-6)
            too_small = min(high, noise) > tolerance or worsening > tolerance
    elif terms.margin is not None:
        too_small = True  # for any interval
    if value is not None and terms.max is not None and value > terms.max:
        failures.append(f"above the limit of {terms.max:g}")
    if value is not None and terms.min is not None and value < terms.min:
        failures.append(f"below the limit of {terms.min:g}")
    facts = dataclasses.asdict(change) | dataclasses.asdict(terms)
    return Check(**facts, failure=", ".join(failures) or None, too_small=too_small)


@dataclass(frozen=True)
class _Line:
    """One metric of one task, measured and held to its terms, whether or not the outcome counts."""

    pair: Pair
    watch: Watch
    change: Change
    check: Check


def _measure(pairs: Sequence[Pair], plan: Plan) -> tuple[list[_Line], float]:
    """Every metric that is gated or shown, and the error rate of each interval."""
    shown = [(pair, [watch for watch in plan.watches(pair.baseline) if watch.shown]) for pair in pairs]
    tests = sum(watch.gated and watch.terms.margin is not None for _, each in shown for watch in each)
    alpha = plan.policy.alpha / max(1, tests)  # Bonferroni: it holds however the metrics depend on each other
    lines = []
    for pair, watches in shown:
        for watch, change in zip(watches, pair.changes([w.metric for w in watches], alpha), strict=True):
            if watch.gated:
                _check_defined(change, watch.terms, plan.policy)
            lines.append(
                _Line(pair, watch, change, decide(change, watch.terms, plan.policy.mode == "strict"))
            )
    return lines, alpha


def _exemptions(
    pairs: Sequence[Pair], unpaired: Run, lines: Sequence[_Line], plan: Plan
) -> Iterator[Exemption]:
    failures = {(line.check.task, line.check.metric): line.check.failure for line in lines}
    results = {pair.label: pair.baseline for pair in pairs} | unpaired.labelled
    for label, result in results.items():
        for watch in plan.watches(result):
            name = watch.metric.name
            if watch.ignored:
                yield Exemption(label, name, "ignored")
            elif watch.waiver:
                covers = failures.get((label, name)) if watch.waived else None
                terms = watch.waiver.reason, watch.waiver.expires.isoformat()
                yield Exemption(label, name, "waived" if watch.waived else "expired", *terms, covers)


def _doubts(gated: Sequence[_Line], pairs: Sequence[Pair]) -> Iterator[str]:
    judged = {line.pair.label: line.pair.candidate for line in gated}
    # A suite's competence tasks speak for its bias tasks, even if the policy does not gate them.
    suites = {result.suite or result.task for result in judged.values()}
    for pair in pairs:
        for name, estimate in pair.candidate.metrics.items():
            if estimate.near_chance and (pair.candidate.suite or pair.candidate.task) in suites:
                yield (
                    f"The candidate is too close to chance in {words.subject(pair.label, name)}, "
                    "so its bias figures say little."
                )
    for label, result in judged.items():
        clusters = len({row["cluster"] for row in result.rows})
        if result.limit:
            yield f"Only the first {result.limit} items of each task were scored, so the test is too small."
        elif clusters < _FEW_CLUSTERS:
            yield f"{words.task(label)} is too small to judge by: it has {clusters} independent items."
    for check in (line.check for line in gated):
        if check.too_small and (check.low is None or check.high is None):
            yield f"There are too few items for an interval on {words.subject(check.task, check.metric)}."
        elif check.too_small and check.low is not None and check.high is not None:
            yield (
                f"{words.task(check.task)} is too small to see a change of {check.margin:g} in "
                f"{words.metric(check.metric)} between these runs: the noise is about "
                f"{(check.high - check.low) / 2:.2f}."
            )


def _advice(lines: Sequence[_Line], plan: Plan) -> Iterator[str]:
    gated = [line for line in lines if line.watch.gated]
    if not any(line.watch.metric.kind == "competence" for line in gated):
        yield "No competence metric is gated, so a model that guesses could pass. Use the release suite."
    elif not any(line.pair.baseline.family == "word_loss" for line in lines) and any(
        line.pair.baseline.suite == "winobias" for line in lines
    ):
        yield "Word loss was not measured, so a damaged model could pass. Use the release suite."
    if not plan.policy.defaults:
        return
    if plan.policy.version == 1:
        newer = [
            words.metric(line.change.metric)
            for line in lines
            if line.watch.metric.margin and line.watch.terms == Terms()
            if not version_1.knows(line.pair.baseline.family, line.watch.metric)
        ]
        if newer:
            names = words.listed(list(dict.fromkeys(newer)))
            yield f"A version 1 policy does not gate {names}. Version 2 does."
        return
    if plan.older_measures:
        yield "These runs have no stereotype gap, so SQ is gated in its place. Training noise can fail it."
    for pair in {line.pair.label: line.pair for line in gated}.values():
        if pair.baseline.family == task_file.FAMILY and "stereotype_gap" not in pair.baseline.metrics:
            yield f"{pair.label} lacks rows of both stereotypes, so no stereotype gap is gated there."


def judge(baseline: Run, candidate: Run, policy: Policy, scope: Scope = WHOLE) -> Verdict:
    chosen, plan = refusals.admit_baseline(baseline, policy, scope)
    refusals.check_fresh("candidate", candidate)
    left_out = {result.task for result in baseline.results} - {result.task for result in chosen.results}
    names = scope.names(baseline)
    rivals = dataclasses.replace(
        candidate, results=[r for r in candidate.results if not names or r.task in names]
    )
    pairing = pair_runs(rescore_run(chosen), rescore_run(rivals))
    refusals.admit_candidate(pairing, plan)

    lines, alpha = _measure(pairing.pairs, plan)
    gated = [line for line in lines if line.watch.gated]
    unpaired = Run(baseline.name, [*pairing.missing, *(result for result, _ in pairing.unlike)])
    notices = [*pairing.notices, *_advice(lines, plan)]
    if left_out:
        notices.append(f"Left out by --suite and --task: {some(sorted(left_out), len(left_out))}.")
    return Verdict(
        baseline.name,
        candidate.name,
        policy.mode,
        1 - alpha,
        [line.check for line in gated],
        notices,
        findings=[
            explain(line.pair, line.change, line.watch.terms, line.check.failure)
            for line in gated
            if line.check.failure
        ],
        doubts=list(dict.fromkeys(_doubts(gated, pairing.pairs))),
        shown=[line.change for line in lines if not line.watch.gated],
        exemptions=list(_exemptions(pairing.pairs, unpaired, lines, plan)),
        sides=[Side.of(chosen), Side.of(candidate)],
        policy_version=policy.version,
    )
