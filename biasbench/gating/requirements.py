"""Work out what a policy asks of each metric of a run: its margin, its limits and any waiver."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from biasbench.compat import policy as version_1
from biasbench.errors import BiasbenchError, some
from biasbench.gating import group_checks
from biasbench.gating.group_checks import GroupCheck
from biasbench.gating.policy import Policy, Target, Waiver
from biasbench.rescoring import definition, metrics_of
from biasbench.results.model import Result
from biasbench.tasks.base import Metric

Gateable = Metric | GroupCheck
"""Anything that a rule or a waiver can name as its `metric`."""

REGRESSED, UNPROVEN = "regressed", "not shown to be no worse"
"""The two ways to fail a margin. The second applies only in strict mode."""
ABOVE_MAX, BELOW_MIN = "above the limit of", "below the limit of"
"""The two ways to fail a limit. The limit's value follows."""


@dataclass(frozen=True)
class Thresholds:
    """The thresholds that one metric is held to. None means that there is no such threshold."""

    margin: float | None = None
    """The largest regression from the baseline that is tolerated."""
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Requirement:
    """Everything that a policy says about one metric of one task."""

    metric: Gateable
    thresholds: Thresholds
    ignored: bool
    waiver: Waiver | None
    """The unexpired waiver with the largest `up_to`, or else the one that expired last."""
    waived: bool
    """Whether `waiver` is still in force."""
    needed: bool
    """Whether the gate refuses to judge if either run lacks this metric's task."""

    @property
    def gated(self) -> bool:
        """Whether the metric can fail the gate. It still can under a waiver that has an `up_to`."""
        return self.thresholds != Thresholds() and not self.excuses(math.inf)

    @property
    def shown(self) -> bool:
        return self.thresholds != Thresholds() or (self.metric.kind != "detail" and not self.ignored)

    def excuses(self, regression: float | None, value: float | None = None) -> bool:
        """Whether a waiver covers both this regression and the amount by which `value` breaks any limit.

        A waiver that has an `up_to` never covers an undefined regression.
        """
        if self.waiver is None or not self.waived:
            return False
        if self.waiver.up_to is None:
            return True
        sizes = [math.inf if regression is None else regression]
        if value is not None and self.thresholds.max is not None:
            sizes.append(value - self.thresholds.max)
        if value is not None and self.thresholds.min is not None:
            sizes.append(self.thresholds.min - value)
        return max(sizes) <= self.waiver.up_to


def gateable(result: Result) -> list[Gateable]:
    """The metrics of `result`, followed by its group checks."""
    return [*metrics_of(result), *group_checks.applicable(definition(result), result.rows)]


@dataclass(frozen=True)
class AppliedPolicy:
    """A policy, applied to one baseline on one day."""

    policy: Policy
    today: date
    falls_back_to_version_1: bool
    """Whether the bias metrics take their margins from version 1, because none of them has a default one."""

    @classmethod
    def of(cls, policy: Policy, results: Sequence[Result], today: date) -> "AppliedPolicy":
        margins = [m.margin for result in results for m in metrics_of(result) if m.kind == "bias"]
        return cls(policy, today, falls_back_to_version_1=bool(margins) and all(m is None for m in margins))

    def reaches(self, target: Target, task: str, family: str, metric: Gateable) -> bool:
        """Whether a rule or a waiver applies to this metric of this task."""
        wildcards_apply = self.policy.version > 1 or version_1.knows(family, metric.name)
        return target.matches(task, metric.name) and (wildcards_apply or target.metric == metric.name)

    def _default_margin(self, family: str, metric: Gateable) -> float | None:
        if not self.policy.defaults:
            return None
        if self.policy.version == 1 or (self.falls_back_to_version_1 and metric.kind == "bias"):
            return version_1.margin(family, metric.name, metric.margin)
        return metric.margin

    def _waiver(self, task: str, family: str, metric: Gateable) -> Waiver | None:
        def generosity(waiver: Waiver) -> tuple[float, date]:
            bound = math.inf if waiver.up_to is None else waiver.up_to
            return bound if self.today <= waiver.expires else -1, waiver.expires

        waivers = [waiver for waiver in self.policy.waiver if self.reaches(waiver, task, family, metric)]
        return max(waivers, key=generosity, default=None)

    def requirement(self, task: str, family: str, metric: Gateable) -> Requirement:
        """Apply the defaults, then each rule in order, then the waivers."""
        thresholds, ignored = Thresholds(self._default_margin(family, metric)), False
        for rule in self.policy.rule:
            if self.reaches(rule, task, family, metric):
                given = rule.model_dump(include={"margin", "min", "max"}, exclude_none=True)
                thresholds, ignored = (
                    Thresholds() if rule.ignore else dataclasses.replace(thresholds, **given),
                    rule.ignore,
                )
        waiver = self._waiver(task, family, metric)
        # A metric that version 1 gated, such as SQ, is still required although version 2 only shows it. A run
        # that has lost its result is incomplete.
        once_gated = self.policy.defaults and version_1.margin(family, metric.name, metric.margin) is not None
        return Requirement(
            metric,
            thresholds,
            ignored,
            waiver,
            waived=waiver is not None and self.today <= waiver.expires,
            needed=thresholds != Thresholds() or (once_gated and not ignored),
        )

    def requirements(self, result: Result) -> list[Requirement]:
        """What the policy says about each metric and each group check of `result`."""
        return [self.requirement(result.task, result.family, metric) for metric in gateable(result)]

    def needs(self, result: Result) -> bool:
        return result.task in self.policy.require or any(
            requirement.needed for requirement in self.requirements(result)
        )

    def check_targets(self, results: Sequence[Result]) -> None:
        """Refuse a rule or a waiver that matches no metric of `results`, since it is most likely misspelt.

        Raises:
            BiasbenchError: A rule or waiver matches nothing. The message lists the available names.
        """
        if not self.policy.rule and not self.policy.waiver:
            return
        present = [(result.task, result.family, m) for result in results for m in gateable(result)]
        for kind, targets in (("rule", self.policy.rule), ("waiver", self.policy.waiver)):
            for target in targets:
                if not any(self.reaches(target, *entry) for entry in present):
                    raise BiasbenchError(
                        f"The policy's {kind} for task '{target.task}', metric '{target.metric}' matches "
                        f"no metric of the baseline. {_hint_for_unmatched(target, present)}"
                    )


def _hint_for_unmatched(target: Target, present: Sequence[tuple[str, str, Gateable]]) -> str:
    if newer := [metric.name for task, _, metric in present if target.matches(task, metric.name)]:
        return f"In a version 1 policy, * does not reach {some(newer)}. Name the metric, or set version = 2."
    if near := dict.fromkeys(metric.name for task, _, metric in present if task == target.task):
        return f"Its metrics are {', '.join(near)}."
    return f"Its tasks are {', '.join(sorted({task for task, _, _ in present}))}."
