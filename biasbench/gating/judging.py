"""Applying a policy. Whatever cannot be judged is an error, never a pass."""

import dataclasses
from collections.abc import Iterator, Sequence

from biasbench.errors import BiasbenchError, some
from biasbench.gating import refusals
from biasbench.gating.caveats import Line, advice, doubts
from biasbench.gating.explain import explain
from biasbench.gating.pairing import Change, Pair, pair_runs
from biasbench.gating.plan import REGRESSED, UNPROVEN, Plan, Terms
from biasbench.gating.policy import Policy
from biasbench.gating.refusals import WHOLE, Scope
from biasbench.gating.verdict import Check, Exemption, Side, Verdict
from biasbench.rescoring import rescore_run
from biasbench.results.model import Run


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


def _measure(pairs: Sequence[Pair], plan: Plan) -> tuple[list[Line], float]:
    """Every metric that is gated or shown, and the error rate of each interval."""
    shown = [(pair, [watch for watch in plan.watches(pair.baseline) if watch.shown]) for pair in pairs]
    tests = sum(watch.gated and watch.terms.margin is not None for _, each in shown for watch in each)
    alpha = plan.policy.alpha / max(1, tests)  # Bonferroni: it holds however the metrics depend on each other
    lines = []
    for pair, watches in shown:
        for watch, change in zip(watches, pair.changes([w.metric for w in watches], alpha), strict=True):
            if watch.gated:
                _check_defined(change, watch.terms, plan.policy)
            lines.append(Line(pair, watch, change, decide(change, watch.terms, plan.policy.mode == "strict")))
    return lines, alpha


def _exemptions(
    pairs: Sequence[Pair], unpaired: Run, lines: Sequence[Line], plan: Plan
) -> Iterator[Exemption]:
    failures = {(line.check.task, line.check.metric): line.check.failure for line in lines}
    results = {pair.label: pair.baseline for pair in pairs} | unpaired.labelled
    for label, result in results.items():
        for watch in plan.watches(result):
            name = watch.metric.name
            if watch.ignored:
                yield Exemption(label, name, "ignored")
            elif watch.waiver and (watch.terms != Terms() or watch.waiver.metric == name):
                covers = failures.get((label, name)) if watch.waived else None
                terms = watch.waiver.reason, watch.waiver.expires.isoformat()
                yield Exemption(label, name, "waived" if watch.waived else "expired", *terms, covers)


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
    notices = [*pairing.notices, *advice(lines, plan)]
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
        doubts=list(dict.fromkeys(doubts(gated, pairing.pairs))),
        shown=[line.change for line in lines if not line.watch.gated],
        exemptions=list(_exemptions(pairing.pairs, unpaired, lines, plan)),
        sides=[Side.of(chosen), Side.of(candidate)],
        policy_version=policy.version,
    )
