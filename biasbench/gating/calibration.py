"""Fit a policy's margins to a team's own harmless training runs.

Harmless training moves every metric a little. A margin should be just wide enough to let that drift pass,
and how wide that is depends on the model and on the training.
"""

import itertools
import json
import math
import statistics
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from biasbench.errors import BiasbenchError, UsageError
from biasbench.gating import phrases
from biasbench.gating.judging import judge
from biasbench.gating.policy import DEFAULT_POLICY, POLICY_VERSION
from biasbench.gating.verdict import Check
from biasbench.results.model import Run
from biasbench.tables import number, printable

_DEVIATIONS = 3
_SMALLEST_SHARE_OF_DEFAULT = 0.1  # A few runs may agree exactly by chance, and no margin should then be 0.
_ENOUGH_RUNS = 10


def _rounded_up(value: float) -> float:
    """Round up to two significant digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return round(math.ceil(round(value / step, 6)) * step, 10)


@dataclass(frozen=True)
class Fit:
    """The outcomes of one check in all the harmless runs, from which its margin is fitted."""

    task: str
    checks: Sequence[Check]

    @property
    def metric(self) -> str:
        return self.checks[0].metric

    @property
    def default(self) -> float:
        return self.checks[0].margin or 0

    @property
    def regressions(self) -> list[float]:
        return [check.change or 0 for check in self.checks]

    @property
    def margin(self) -> float:
        """The mean regression plus three standard deviations, where a mean below 0 counts as 0.

        The margin is never less than the largest regression seen, the test's own noise, or a tenth of the
        default margin. A margin below the noise would make every verdict inconclusive.
        """
        mean, deviation = statistics.fmean(self.regressions), statistics.stdev(self.regressions)
        drift = max(mean, 0) + _DEVIATIONS * deviation
        noise = max(min(((c.high or 0) - (c.low or 0)) / 2, c.high or 0) for c in self.checks)
        return _rounded_up(max(drift, *self.regressions, noise, _SMALLEST_SHARE_OF_DEFAULT * self.default))

    def rejects_left_out(self, run: int) -> bool:
        """Whether this run's regression exceeds a margin that is fitted to the other runs alone."""
        others = Fit(self.task, [check for index, check in enumerate(self.checks) if index != run])
        return self.regressions[run] > others.margin


def _refuse_repeats(baseline: Run, harmless: Sequence[Run]) -> None:
    runs = [baseline, *harmless]
    for first, run in itertools.combinations(runs, 2):
        if first.results[0].system.same_as(run.results[0].system):
            raise BiasbenchError(
                f"{first.path or first.name} and {run.path or run.name} have the same weights, which would "
                "make the margins too narrow. Give each harmless run once, and leave out the baseline."
            )


def fit_margins(baseline: Run, harmless: Sequence[Run]) -> list[Fit]:
    """Gate each harmless run against the baseline, and fit a margin to every check of the default policy.

    Raises:
        UsageError: There are fewer than two harmless runs.
        BiasbenchError: A run is given twice, or cannot be gated against the baseline.
    """
    if len(harmless) < 2:
        raise UsageError("Give at least two harmless runs, since one does not show how much training varies.")
    _refuse_repeats(baseline, harmless)
    checks: dict[tuple[str, str], list[Check]] = {}
    for run in harmless:
        try:
            verdict = judge([baseline], run, DEFAULT_POLICY)
        except BiasbenchError as error:
            raise BiasbenchError(
                f"{run.path or run.name} cannot be gated against the baseline. {error}"
            ) from error
        for check in verdict.checks:
            checks.setdefault((check.task, check.metric), []).append(check)
    tasks = {label: result.task for label, result in baseline.labelled.items()}
    return [Fit(tasks[label], found) for (label, _), found in checks.items() if len(found) == len(harmless)]


def _reliability_sentences(fits: Sequence[Fit]) -> list[str]:
    """Say how often a new harmless run would be past one of these margins."""
    from scipy.special import stdtr

    runs = len(fits[0].checks)
    # A new run's distance from the mean of n runs, in their standard deviations, follows Student's t.
    each = float(stdtr(runs - 1, -_DEVIATIONS / math.sqrt(1 + 1 / runs)))
    any_of_them = 1 - (1 - each) ** len(fits)
    sentences = [
        f"With {runs} runs, and if their drift is normally distributed, a new harmless run exceeds one "
        f"given margin with a chance of up to {each:.1%}, and at least one of the {len(fits)} margins with "
        f"a chance of up to {any_of_them:.0%}."
    ]
    if runs > 2:
        rejected = sum(any(fit.rejects_left_out(run) for fit in fits) for run in range(runs))
        sentences.append(
            f"Left out in turn, {rejected} of the {runs} runs were past a margin fitted to the rest."
        )
    if runs < _ENOUGH_RUNS:
        sentences.append(
            f"So few runs give only a first guess. Fit again when you have {_ENOUGH_RUNS} or more."
        )
    return [*sentences, "The margins hold only for training of the same kind and length."]


def _warnings(fits: Sequence[Fit]) -> list[str]:
    wider = [phrases.subject(fit.task, fit.metric) for fit in fits if fit.margin > fit.default]
    if not wider:
        return []
    return [
        f"The margin is wider than the default for {phrases.listed(wider)}. A real regression of that size "
        "will pass too, so make sure that every run was harmless."
    ]


def _comment(text: str) -> str:
    return textwrap.fill(printable(text), 100, initial_indent="# ", subsequent_indent="# ")


def _rule(fit: Fit) -> str:
    lowest, highest = (number(pick(fit.regressions), signed=True, decimals=3) for pick in (min, max))
    return (
        f"[[rule]]\ntask = {json.dumps(fit.task, ensure_ascii=False)}\nmetric = {json.dumps(fit.metric)}\n"
        f"margin = {fit.margin:g}  # Harmless regressions: {lowest} to {highest}. Default: {fit.default:g}."
    )


def policy_text(baseline: Run, fits: Sequence[Fit]) -> str:
    """Write the fitted margins as a policy file, with comments that say how far to trust them."""
    title = f"Margins fitted by `biasbench calibrate` to harmless runs against {baseline.name}."
    comments = "\n#\n".join(map(_comment, [title, " ".join(_reliability_sentences(fits)), *_warnings(fits)]))
    # A rule applies to every protocol and split of its task, and later rules win, so the widest margin
    # comes last.
    places = list(dict.fromkeys((fit.task, fit.metric) for fit in fits))
    ordered = sorted(fits, key=lambda fit: (places.index((fit.task, fit.metric)), fit.margin))
    return "\n\n".join([f"{comments}\nversion = {POLICY_VERSION}", *map(_rule, ordered)]) + "\n"
