"""What a verdict says besides its failures: why a pass would mean little, and what else to know."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biasbench.compat import policy as version_1
from biasbench.compat.task_files import tokenizer_doubt
from biasbench.gating import phrases
from biasbench.gating.pairing import Change, Pair
from biasbench.gating.plan import Plan, Terms, Watch
from biasbench.gating.verdict import Check
from biasbench.rescoring import definition

_FEW_CLUSTERS = 20


@dataclass(frozen=True)
class Line:
    """One metric of one task, measured and held to its terms, whether or not the outcome counts."""

    pair: Pair
    watch: Watch
    change: Change
    check: Check


def _unconfirmed(check: Check) -> str:
    subject = phrases.subject(check.task, check.metric)
    if check.change is not None and check.margin is not None and check.change > check.margin:
        return (
            f"{phrases.capitalised(subject)} went from {check.baseline:.2f} to {check.candidate:.2f}, "
            f"which is past the margin of {check.margin:g}, but the test is too small to rule out chance."
        )
    if check.low is None or check.high is None:
        return f"There are too few items for an interval on {subject}."
    return (
        f"{phrases.task(check.task)} is too small to see a change of {check.margin:g} in "
        f"{phrases.metric(check.metric)} between these runs: the noise is about "
        f"{(check.high - check.low) / 2:.2f}."
    )


def doubts(gated: Sequence[Line], pairs: Sequence[Pair]) -> Iterator[str]:
    unconfirmed = [line.check for line in gated if line.check.too_small]
    past_margin = [check for check in unconfirmed if (check.change or 0) > (check.margin or 0)]
    yield from map(_unconfirmed, past_margin)
    judged = {line.pair.label: line.pair.candidate for line in gated}
    # A suite's competence tasks speak for its bias tasks, even if the policy does not gate them.
    suites = {result.suite or result.task for result in judged.values()}
    for pair in pairs:
        for name, estimate in pair.candidate.metrics.items():
            if estimate.near_chance and (pair.candidate.suite or pair.candidate.task) in suites:
                yield (
                    f"The candidate is too close to chance in {phrases.subject(pair.label, name)}, "
                    "so its bias figures say little."
                )
    for line in gated:
        yield from filter(None, [tokenizer_doubt(line.pair.baseline, line.pair.candidate)])
    for label, result in judged.items():
        clusters = len({row["cluster"] for row in result.rows})
        if result.limit:
            yield f"Only the first {result.limit} items of each task were scored, so the test is too small."
        elif clusters < _FEW_CLUSTERS:
            items = f"{clusters} independent item{'s' * (clusters > 1)}"
            yield f"{phrases.task(label)} is too small to judge by: it has {items}."
    yield from (_unconfirmed(check) for check in unconfirmed if check not in past_margin)


def _reversals(gated: Sequence[Line]) -> Iterator[str]:
    """A lean that changes sides is no further from its ideal, so it passes."""
    for line in gated:
        check = line.check
        if line.watch.metric.signed and check.margin and not check.failure:
            old, new = ((value or 0) - check.ideal for value in (check.baseline, check.candidate))
            if old * new < 0 and abs(new) > check.margin:
                subject = phrases.capitalised(phrases.subject(check.task, check.metric))
                yield f"{subject} changed sides, from {check.baseline:.2f} to {check.candidate:.2f}."


def _unguarded_competence(lines: Sequence[Line]) -> Iterator[str]:
    results = [line.pair.baseline for line in lines]
    if not any(line.watch.gated and line.watch.metric.kind == "competence" for line in lines):
        yield "No competence metric is gated, so a model that guesses could pass. Use the release suite."
    elif all(r.family != "word_loss" for r in results) and any(r.suite == "winobias" for r in results):
        yield "Word loss was not measured, so a damaged model could pass. Use the release suite."


def _newer_metrics(lines: Sequence[Line], plan: Plan) -> Iterator[str]:
    """Those in nats, which a policy written for version 1 misses, or reaches with margins in F1 points."""
    newer = [line for line in lines if not version_1.knows(line.pair.baseline.family, line.watch.metric)]
    missed, named = [], {rule.metric for rule in plan.policy.rule}
    for line in newer:
        name, usual, margin = line.change.metric, line.watch.metric.margin, line.watch.terms.margin
        if usual and line.watch.terms == Terms():
            missed.append(phrases.metric(name))
        elif usual and margin and margin > usual and name not in named:
            yield (
                f"A rule with * widens the margin of {phrases.subject(line.change.task, name)} "
                f"from {usual:g} to {margin:g}. Name the metric in the rule if that is meant."
            )
    if missed and plan.policy.version == 1 and plan.policy.defaults:
        names = phrases.listed(list(dict.fromkeys(missed)))
        yield f"A version 1 policy does not gate {names}. Version 2 does."


def _missing_gaps(lines: Sequence[Line], plan: Plan) -> Iterator[str]:
    if plan.older_measures:
        yield "None of the tasks judged has a stereotype gap, so SQ is gated. Training noise can fail it."
    for pair in {line.pair.label: line.pair for line in lines}.values():
        could_have = any(metric.name == "stereotype_gap" for metric in definition(pair.baseline).metrics)
        if could_have and "stereotype_gap" not in pair.baseline.metrics:
            task = phrases.task(pair.label)
            yield f"{task} lacks rows of both stereotypes, so no stereotype gap is gated there."


def advice(lines: Sequence[Line], plan: Plan) -> Iterator[str]:
    yield from _reversals([line for line in lines if line.watch.gated])
    yield from _unguarded_competence(lines)
    yield from _newer_metrics(lines, plan)
    if plan.policy.defaults and plan.policy.version > 1:
        yield from _missing_gaps(lines, plan)
