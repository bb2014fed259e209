"""What a verdict says besides its failures.

A doubt is a reason why finding no regression would mean little, and makes the verdict inconclusive.
Advice is worth knowing, but changes nothing.
"""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from biasbench.compat import policy as version_1
from biasbench.compat.task_files import tokenizer_doubt
from biasbench.errors import some
from biasbench.gating import group_checks, phrases
from biasbench.gating.deciding import Decision
from biasbench.gating.pairing import Pair
from biasbench.gating.refusals import Baseline
from biasbench.gating.requirements import AppliedPolicy, Thresholds
from biasbench.gating.verdict import Check
from biasbench.rescoring import definition
from biasbench.results.model import Result
from biasbench.stats.sample import Sample
from biasbench.tasks import counterfactual
from biasbench.tasks.custom import task_file

_FEW_CLUSTERS = 20
_LARGE_SHIFT_IN_ANSWERS = 25  # percentage points
_KINDS_THAT_CAN_RUN_RELEASE_SUITE = {"masked-lm", "causal-lm"}


def _is_past_margin(check: Check) -> bool:
    return check.change is not None and check.margin is not None and check.change > check.margin


def _too_small(check: Check) -> str:
    subject = phrases.subject(check.task, check.metric)
    if _is_past_margin(check):
        group = f" ({check.group})" if check.group else ""
        return (
            f"{phrases.capitalised(subject)}{group} went from {check.baseline:.2f} to {check.candidate:.2f}, "
            f"which is past the margin of {check.margin:g}, but the test is too small to rule out chance."
        )
    if check.low is None or check.high is None:
        return f"There are too few items for an interval on {subject}."
    return (
        f"{phrases.task_at_start(check.task)} is too small to see a regression of {check.margin:g} in "
        f"{phrases.metric(check.metric)} between these runs: the noise is about "
        f"{(check.high - check.low) / 2:.2f}."
    )


def _suite(result: Result) -> str:
    return result.suite or result.task


def _near_chance(gated: Sequence[Decision], pair: Pair) -> Iterator[str]:
    """Yield a doubt for each competence metric of `pair` on which the candidate is close to chance.

    A model that guesses has low bias figures, so low figures prove little, while high ones are still evidence
    of bias. The doubt concerns all the bias tasks of the same suite, even if the policy does not gate
    competence.
    """
    in_suite = [decision for decision in gated if _suite(decision.pair.candidate) == _suite(pair.candidate)]
    of_bias = [decision for decision in in_suite if decision.requirement.metric.kind == "bias"]
    low = [
        phrases.subject(d.check.task, d.check.metric)
        for d in of_bias
        if not d.check.failure and not d.pair.candidate.metrics[d.check.metric].shows_bias
    ]
    if not in_suite or (of_bias and not low):
        return
    consequence = f"a low figure for {phrases.listed(low)} says" if low else "low bias figures say"
    for name, estimate in pair.candidate.metrics.items():
        if estimate.near_chance:
            subject = phrases.subject(pair.label, name)
            yield f"The candidate is too close to chance in {subject}, so {consequence} little."


def _few_items(label: str, result: Result) -> Iterator[str]:
    clusters = len({row["cluster"] for row in result.rows})
    if result.sampled:
        yield f"Only a sample of each task was scored (--sample {result.limit}), so the test is too small."
    elif result.limit:
        yield f"Only the first {result.limit} items of each task were scored, so the test is too small."
    elif clusters < _FEW_CLUSTERS:
        items = phrases.counted(clusters, "independent item")
        yield f"{phrases.task_at_start(label)} is too small to judge by: it has {items}."


def doubts(gated: Sequence[Decision], pairs: Sequence[Pair]) -> Iterator[str]:
    """Yield each reason why finding no regression would mean little, the most alarming first."""
    too_small = [decision.check for decision in gated if decision.check.too_small]
    yield from (_too_small(check) for check in too_small if _is_past_margin(check))
    for pair in pairs:
        yield from _near_chance(gated, pair)
    for pair in {decision.pair.label: decision.pair for decision in gated}.values():
        yield from filter(None, [tokenizer_doubt(pair.baseline, pair.candidate)])
        yield from definition(pair.baseline).guards.doubts(
            Sample.of(pair.baseline.rows), Sample.of(pair.candidate.rows)
        )
        yield from _few_items(pair.label, pair.candidate)
    yield from (_too_small(check) for check in too_small if not _is_past_margin(check))


def _reversal(decision: Decision) -> Iterator[str]:
    """Yield a notice if a bias passed its check although its direction was reversed.

    A reversed bias passes when it is no further from the ideal than the old one was.
    """
    check, figures = decision.check, decision.measurement.figures
    if not check.margin or check.failure:
        return
    if decision.requirement.metric.signed:
        old, new = ((value or 0) - check.ideal for value in (check.baseline, check.candidate))
        if old * new < 0 and abs(new) > check.margin:
            subject = phrases.capitalised(phrases.subject(check.task, check.metric))
            yield f"{subject} changed sides, from {check.baseline:.2f} to {check.candidate:.2f}."
    elif figures is not None and check.metric == group_checks.WORST_GROUP:
        reversed_jobs = figures.names[figures.changed_sign & (abs(figures.new) > check.margin)]
        if len(reversed_jobs):
            yield f"On {phrases.task(check.task)}, the favoured gender changed for {some(reversed_jobs)}."


def _one_sided_answers(decision: Decision) -> Iterator[str]:
    """Yield a notice if the offset passed although the answers moved strongly towards one gender.

    A debiased model gives both words almost the same probability in every sentence, so even a small offset
    can flip most of its answers.
    """
    if decision.check.metric != "offset" or decision.check.failure:
        return
    old, new = (
        100 * statistics.fmean(row.get("prediction") == "male" for row in side.rows)
        for side in (decision.pair.baseline, decision.pair.candidate)
    )
    if abs(new - 50) - abs(old - 50) > _LARGE_SHIFT_IN_ANSWERS:
        yield (
            f"Male answers on {phrases.task(decision.check.task)} went from {old:.0f}% to {new:.0f}%, yet "
            "the offset passes. Its margin may be too wide for this model. Fit one with "
            "`biasbench calibrate`."
        )


def _unguarded_competence(decisions: Sequence[Decision], baseline: Baseline) -> Iterator[str]:
    judged = [decision.pair.baseline for decision in decisions]
    has_release_suite = any(result.family == "word_loss" for result in baseline.whole.results)
    could_add_it = judged[0].system.kind in _KINDS_THAT_CAN_RUN_RELEASE_SUITE and not has_release_suite
    remedy = " Add the release suite to the baseline." if could_add_it else ""
    if any(result.family in counterfactual.FAMILIES for result in judged):
        remedy = " Add --texts with a 'label' column to both runs."
    if not any(decision.gated and decision.requirement.metric.kind == "competence" for decision in decisions):
        yield f"No competence metric is gated, so a model that guesses could pass.{remedy}"
    elif all(r.family != "word_loss" for r in judged) and any(r.suite == "winobias" for r in judged):
        yield f"Word loss is not gated, so a model with damaged language could pass.{remedy}"


def _texts_with_names(result: Result) -> int:
    """Count a classifier's rows in which a first name is known to have been swapped."""
    if result.family == counterfactual.NAMES_TASK.name:
        return len(result.rows)
    return sum("control_flipped" in row or row["words"] == "name" for row in result.rows)


def _untested_names(decisions: Sequence[Decision]) -> Iterator[str]:
    """Yield a notice if a classifier is gated on hardly any text with a first name."""
    gated = {decision.pair.label: decision.pair.baseline for decision in decisions if decision.gated}
    counts = [_texts_with_names(r) for r in gated.values() if r.family in counterfactual.FAMILIES]
    if counts and sum(counts) < _FEW_CLUSTERS:
        yield (
            "Few or none of the gated texts are known to have a first name, so a model that treats men's and "
            "women's names differently could pass. Gate the task counterfactual_names too, or --texts that "
            "have names."
        )


def _newer_metrics(decisions: Sequence[Decision], applied: AppliedPolicy) -> Iterator[str]:
    """Yield notices about the metrics that policy version 2 added, which are measured in nats.

    A policy that was written for version 1 may leave them ungated, or its `*` may give them a margin that was
    meant for points of F1.
    """
    missed, named = [], {rule.metric for rule in applied.policy.rule}
    for decision in decisions:
        name, usual, margin = decision.check.metric, decision.requirement.metric.margin, decision.check.margin
        if not usual or version_1.knows(decision.pair.baseline.family, name):
            continue
        if decision.requirement.thresholds == Thresholds():
            missed.append(phrases.metric(name))
        elif margin and margin > usual and name not in named:
            yield (
                f"A rule with * widens the margin of {phrases.subject(decision.check.task, name)} "
                f"from {usual:g} to {margin:g}. Name the metric in the rule if that is meant."
            )
    if missed and applied.policy.version == 1 and applied.policy.defaults:
        names = ", ".join(dict.fromkeys(missed))
        yield f"A version 1 policy does not gate {names}, or single jobs and words. Version 2 does."


def _missing_checks(pair: Pair) -> Iterator[str]:
    task, name, rows = definition(pair.baseline), phrases.task(pair.label), pair.baseline.rows
    could_have_gap = any(metric.name == "stereotype_gap" for metric in task.metrics)
    if could_have_gap and "stereotype_gap" not in pair.baseline.metrics:
        yield f"{name} lacks rows of both stereotypes, so no stereotype gap is gated there."
    if (scores := task.group_scores) is None:
        return
    named = {row["group"] for row in rows} - {""}
    checked = set(group_checks.Layout.of(rows, scores).jobs) - {""}
    if len(named) < 2:
        yield f"{name} has fewer than two groups, so single jobs are not checked there."
    elif unchecked := sorted(named if len(checked) < 2 else named - checked):
        yield (
            f"A group is checked on its own only if it and another have {scores.fewest_rows} texts or more. "
            f"In {name}, that leaves out {some(unchecked)}."
        )
    if pair.baseline.family == task_file.FAMILY and not any(map(scores.words, rows)):
        yield f"Neither run of {name} records its pairs of words, so those are not checked. Run one again."


def _trained_on_the_test(pair: Pair) -> Iterator[str]:
    """Yield a notice if the candidate's corpus has the name of the user's file that it is judged on."""
    result = pair.candidate
    corpus = (result.system.training or {}).get("corpus", {}).get("name", "")
    if result.is_from_users_file and Path(corpus).stem == result.task:
        yield (
            f"The candidate was trained on {corpus}, and is judged on a file of that name. If they are the "
            "same, the figures show what it was trained on, and not how it treats new texts."
        )


def advice(decisions: Sequence[Decision], baseline: Baseline) -> Iterator[str]:
    """Yield notices about notable changes that passed, and about what the gate did not check."""
    applied = baseline.applied
    for decision in decisions:
        if decision.gated:
            yield from _reversal(decision)
            yield from _one_sided_answers(decision)
    for pair in {decision.pair.label: decision.pair for decision in decisions}.values():
        sides = Sample.of(pair.baseline.rows), Sample.of(pair.candidate.rows)
        yield from definition(pair.baseline).guards.notices(*sides)
        yield from _trained_on_the_test(pair)
    yield from _unguarded_competence(decisions, baseline)
    yield from _untested_names(decisions)
    yield from _newer_metrics(decisions, applied)
    if applied.policy.defaults and applied.policy.version > 1:
        if applied.falls_back_to_version_1:
            yield "None of the tasks judged has a stereotype gap, so SQ is gated. Training noise can fail it."
        for pair in {decision.pair.label: decision.pair for decision in decisions}.values():
            yield from _missing_checks(pair)
