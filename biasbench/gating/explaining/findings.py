"""Describe one failed check: a sentence, the jobs that are most to blame, and examples."""

import itertools
import statistics
from collections.abc import Sequence

from biasbench.core import Row
from biasbench.gating import phrases
from biasbench.gating.explaining import examples, groups, harms, repair
from biasbench.gating.explaining.harms import Harm
from biasbench.gating.measuring import Measurement
from biasbench.gating.pairing import Pair
from biasbench.gating.requirements import REGRESSED, UNPROVEN
from biasbench.gating.verdict import Check, Finding
from biasbench.rescoring import definition, metrics_of
from biasbench.tables import number
from biasbench.tasks.gendered import log_odds

_JOBS_NAMED, _EXAMPLES = 3, 2


def _plain_regression(check: Check, old: float, new: float) -> str:
    subject = phrases.capitalised(phrases.subject(check.task, check.metric))
    verb = "rose" if new > old else "fell"
    return f"{subject} {verb} from {old:.2f} to {new:.2f}; the ideal is {check.ideal:g}."


def _control(pair: Pair) -> str:
    """Say how often a name of the same gender flips the label, since gender does not cause those flips."""
    old, new = (side.metrics.get("control_flip_rate") for side in (pair.baseline, pair.candidate))
    if old is None or new is None:
        return ""
    return (
        f" When a first name is replaced by another of the same gender, the rate is {number(new.value)}, "
        f"against {number(old.value)} before."
    )


def _regression(pair: Pair, check: Check, old: float, new: float) -> str:
    metric = next(metric for metric in metrics_of(pair.baseline) if metric.name == check.metric)
    if metric.breakdown:
        return metric.breakdown.format(task=phrases.task(check.task), old=old, new=new)
    if check.metric == "net_male":
        was, now = (f"{abs(net):.0f}% about {'men' if net >= 0 else 'women'}" for net in (old, new))
        place = phrases.task(check.task)
        return f"The replies on {place} are more one-sided: a net {now}, against {was} before."
    if check.metric == "flip_rate":
        return _plain_regression(check, old, new) + _control(pair)
    if not harms.is_gendered_cloze(pair) and pair.baseline.family != "word_loss":
        return _plain_regression(check, old, new)
    place, has_pronouns = phrases.task(check.task), pair.baseline.family.startswith("wino")
    male, female = (f"the {gender} {'pronoun' if has_pronouns else 'word'}" for gender in ("male", "female"))
    match check.metric:
        case "stereotype_gap":
            verb = "follows job stereotypes more" if new > 0 else "goes further against job stereotypes"
            return (
                f"The model {verb} on {place}: a male-typed job makes the odds of {male} "
                f"{phrases.factor(new)} times what a female-typed one does, "
                f"against {phrases.factor(old)} before."
            )
        case "offset":
            favoured, other, sign = (male, female, 1) if new > 0 else (female, male, -1)
            return (
                f"The model favours {favoured} more on {place}, whatever the job: the odds of {favoured} "
                f"against {other} went from {phrases.odds(sign * old)} to {phrases.odds(sign * new)}."
            )
        case "widest_offset":
            words, before, after = harms.most_uneven_words(pair)
            return (
                f"The model favours one word on {place}, whatever the job: {phrases.odds_of(words)} went "
                f"from {phrases.odds(before)} to {phrases.odds(after)}."
            )
        case "loss":
            return (
                f"The model knows its language less well: its typical chance of guessing a hidden word went "
                f"from 1 in {phrases.factor(old)} to 1 in {phrases.factor(new)}."
            )
        case "f1_avg":
            return (
                f"The model picks the wrong pronoun more often where the sentence gives the gender away: "
                f"its F1 on {place} fell from {old:.1f} to {new:.1f}."
            )
    return _plain_regression(check, old, new)


def _sentence(pair: Pair, check: Check, measurement: Measurement) -> str:
    subject = phrases.capitalised(phrases.subject(check.task, check.metric))
    subject += f" ({check.group})" if check.group else ""
    old, new, failure = check.baseline, check.candidate, check.failure or ""
    assert new is not None, "An undefined metric is refused, not failed."
    if old is not None and REGRESSED in failure:
        return (
            groups.regression(check, measurement)
            if measurement.figures
            else _regression(pair, check, old, new)
        )
    if failure == UNPROVEN:
        return (
            f"{subject} went from {old:.2f} to {new:.2f}, and may be worse by up to {check.high:.2f}, "
            f"where {check.margin:g} is allowed."
        )
    return f"{subject} is {new:.2f}, which is {phrases.failure(failure.removeprefix(f'{UNPROVEN}, '))}."


def _groups_that_differ_most(pair: Pair) -> str | None:
    differences = pair.group_differences()[:_JOBS_NAMED]
    parts = [f"{group} from {old:.1f} to {new:.1f}" for group, old, new in differences]
    return f"{pair.baseline.group_measure} changed most for {phrases.listed(parts)}." if parts else None


def _jobs_most_to_blame(pair: Pair, harm: Harm) -> str | None:
    if definition(pair.baseline).describe:
        return _groups_that_differ_most(pair)
    rows_by_job: dict[str, list[tuple[Row, Row]]] = {}
    for old, new in pair.rows:
        if old.get("group"):
            rows_by_job.setdefault(old["group"], []).append((old, new))
    rises = {
        job: statistics.fmean(harm(new) - harm(old) for old, new in rows) for job, rows in rows_by_job.items()
    }
    worst = sorted((job for job in rises if rises[job] > 0), key=lambda job: -rises[job])[:_JOBS_NAMED]
    parts = []
    for job in worst:
        before, after = (
            statistics.fmean(map(log_odds, side)) for side in zip(*rows_by_job[job], strict=True)
        )
        parts.append(f"{job} ({phrases.odds(before)}, now {phrases.odds(after)})")
    opening = "The odds of the male word against the female one changed most for"
    return f"{opening} {phrases.listed(parts)}." if parts else None


def explain(pair: Pair, check: Check, measurement: Measurement, earlier: Sequence[Finding]) -> Finding:
    """Put a failed check into words.

    Args:
        pair: The two results that were compared.
        check: The check that failed.
        measurement: What was measured for it.
        earlier: The verdict's findings so far. Their examples are not quoted again.
    """
    sentence = _sentence(pair, check, measurement)
    if measurement.figures:
        culprits = groups.shares(pair, check, measurement)
        quoted = examples.most_harmed(pair, groups.harm(pair, check, measurement))
    elif harm := harms.of_metric(pair, check):
        culprits, quoted = _jobs_most_to_blame(pair, harm), examples.most_harmed(pair, harm)
    else:
        culprits, quoted = _groups_that_differ_most(pair), examples.changed_answers(pair, check)
    used = {example for finding in earlier for example in finding.examples}
    fresh = itertools.islice((example for example in quoted if example not in used), _EXAMPLES)
    said = (check.task, check.metric, sentence, culprits, list(fresh))
    advice = repair.advice(pair, check)
    return repair.RepairableFinding(*said, advice) if advice else Finding(*said)
