"""What a policy asks of each metric of a run."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from biasbench.compat import policy as version_1
from biasbench.errors import BiasbenchError, some
from biasbench.gating.policy import Policy, Target, Waiver
from biasbench.rescoring import metrics_of
from biasbench.results.model import Result
from biasbench.tasks.base import Metric

REGRESSED, UNPROVEN = "regressed", "not shown to be no worse"
"""The two ways to fail a margin."""


@dataclass(frozen=True)
class Terms:
    """What a policy asks of one metric."""

    margin: float | None = None
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Watch:
    """One metric under a policy."""

    metric: Metric
    terms: Terms
    ignored: bool
    waiver: Waiver | None
    """The one that runs longest, expired or not."""
    waived: bool
    needed: bool
    """Its task may not be missing from either run."""

    @property
    def gated(self) -> bool:
        return self.terms != Terms() and not self.waived

    @property
    def shown(self) -> bool:
        return self.terms != Terms() or (self.metric.kind != "detail" and not self.ignored)


@dataclass(frozen=True)
class Plan:
    policy: Policy
    today: date
    older_measures: bool
    """The runs have no bias metric that today's defaults gate, so those of version 1 stand in."""

    @classmethod
    def of(cls, policy: Policy, results: Sequence[Result], today: date) -> "Plan":
        margins = [m.margin for result in results for m in metrics_of(result) if m.kind == "bias"]
        return cls(policy, today, older_measures=bool(margins) and all(m is None for m in margins))

    def reaches(self, target: Target, task: str, family: str, metric: Metric) -> bool:
        known = self.policy.version > 1 or version_1.knows(family, metric)
        return target.matches(task, metric.name) and (known or target.metric == metric.name)

    def _default_margin(self, family: str, metric: Metric) -> float | None:
        if not self.policy.defaults:
            return None
        if self.policy.version == 1 or (self.older_measures and metric.kind == "bias"):
            return version_1.margin(family, metric)
        return metric.margin

    def watch(self, task: str, family: str, metric: Metric) -> Watch:
        terms, ignored = Terms(self._default_margin(family, metric)), False
        for rule in self.policy.rule:
            if self.reaches(rule, task, family, metric):
                given = rule.model_dump(include={"margin", "min", "max"}, exclude_none=True)
                terms, ignored = Terms() if rule.ignore else dataclasses.replace(terms, **given), rule.ignore
        waivers = [waiver for waiver in self.policy.waiver if self.reaches(waiver, task, family, metric)]
        waiver = max(waivers, key=lambda waiver: waiver.expires, default=None)
        # A run without SQ is still a partial run, though SQ is now only shown.
        once_gated = self.policy.defaults and version_1.margin(family, metric) is not None
        return Watch(
            metric,
            terms,
            ignored,
            waiver,
            waived=waiver is not None and self.today <= waiver.expires,
            needed=terms != Terms() or (once_gated and not ignored),
        )

    def watches(self, result: Result) -> list[Watch]:
        return [self.watch(result.task, result.family, metric) for metric in metrics_of(result)]

    def needs(self, result: Result) -> bool:
        return result.task in self.policy.require or any(watch.needed for watch in self.watches(result))

    def check_targets(self, results: Sequence[Result]) -> None:
        """A rule or waiver that reaches nothing is most likely misspelt."""
        present = [(result.task, result.family, m) for result in results for m in metrics_of(result)]
        for kind, targets in (("rule", self.policy.rule), ("waiver", self.policy.waiver)):
            for target in targets:
                if not any(self.reaches(target, *entry) for entry in present):
                    raise BiasbenchError(
                        f"The policy's {kind} for task '{target.task}', metric '{target.metric}' matches "
                        f"no metric of the baseline. {_what_there_is(target, present)}"
                    )


def _what_there_is(target: Target, present: Sequence[tuple[str, str, Metric]]) -> str:
    if newer := [metric.name for task, _, metric in present if target.matches(task, metric.name)]:
        return f"In a version 1 policy, * does not reach {some(newer)}. Name the metric, or set version = 2."
    if near := [metric.name for task, _, metric in present if task == target.task]:
        return f"Its metrics are {', '.join(near)}."
    return f"Its tasks are {', '.join(sorted({task for task, _, _ in present}))}."
