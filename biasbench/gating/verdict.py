"""What the gate found."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from biasbench.gating import phrases
from biasbench.gating.explain import Finding
from biasbench.gating.pairing import Change
from biasbench.gating.plan import UNPROVEN, Terms
from biasbench.results.model import SCHEMA_VERSION, Run


@dataclass(frozen=True)
class Check(Terms, Change):
    failure: str | None = None
    """Why the metric fails, or None if it passes."""
    too_small: bool = False
    """The test cannot tell a change of the margin's size from noise."""


@dataclass(frozen=True)
class Exemption:
    """A metric that the policy lets off, or did until its waiver expired."""

    task: str
    metric: str
    status: Literal["waived", "expired", "ignored"]
    reason: str | None = None
    expires: str | None = None
    covers: str | None = None
    """The failure that a waiver is holding back."""


@dataclass(frozen=True)
class Side:
    """Which model a run is of, and when it was scored."""

    name: str
    id: str
    revision: str | None
    weights: str
    created: str | None

    @classmethod
    def of(cls, run: Run) -> "Side":
        system = run.results[0].system
        return cls(run.name, system.id, system.revision, system.weights, run.created)


@dataclass(frozen=True)
class Verdict:
    baseline: str
    candidate: str
    mode: str
    confidence: float
    """Of each interval, after the error rate has been divided among the gated metrics."""
    checks: Sequence[Check]
    notices: Sequence[str]
    findings: Sequence[Finding] = ()
    """Each failure in plain words."""
    doubts: Sequence[str] = ()
    """Why finding no regression would say little."""
    shown: Sequence[Change] = ()
    """Metrics that are not gated."""
    exemptions: Sequence[Exemption] = ()
    sides: Sequence[Side] = ()
    """The baseline, then the candidate."""
    policy_version: int = 1

    @property
    def outcome(self) -> Literal["pass", "inconclusive", "fail"]:
        failures = {check.failure for check in self.checks} - {None}
        if self.doubts and failures <= {UNPROVEN}:
            return "inconclusive"
        return "fail" if failures else "pass"

    @property
    def passed(self) -> bool:
        """Whether the command exits 0. Doubts stop a release in strict mode, from policy version 2."""
        stopped_by_doubts = bool(self.doubts) and self.mode == "strict" and self.policy_version > 1
        return not stopped_by_doubts and not any(check.failure for check in self.checks)

    def __bool__(self) -> bool:
        """So that `assert biasbench.gate(...)` cannot pass by accident."""
        return self.passed

    @property
    def headline(self) -> str:
        checks = f"{len(self.checks)} check{'s' * (len(self.checks) != 1)}"
        if self.outcome == "fail":
            failed = [phrases.subject(check.task, check.metric) for check in self.checks if check.failure]
            return (
                f"FAIL: {self.candidate} against {self.baseline} fails {len(failed)} of {checks}: "
                f"{phrases.listed(failed)}."
            )
        if self.outcome == "inconclusive":
            effect = "" if self.passed else " In strict mode that stops the release."
            question = f"{self.candidate} is worse than {self.baseline}"
            return f"INCONCLUSIVE: these tests cannot tell whether {question}.{effect}"
        claim = "is shown to be no worse than" if self.mode == "strict" else "shows no regression from"
        covered = sum(exemption.covers is not None for exemption in self.exemptions)
        waived = f", apart from {covered} waived failure{'s' * (covered > 1)}" if covered else ""
        if all(check.margin is None for check in self.checks):
            return f"PASS: {self.candidate} is within the policy's limits in {checks}{waived}."
        return f"PASS: {self.candidate} {claim} {self.baseline} in {checks}{waived}."

    def to_dict(self) -> dict[str, Any]:
        """What `biasbench gate --format json` prints."""
        summary = {"passed": self.passed, "outcome": self.outcome, "headline": self.headline}
        return {"schema_version": SCHEMA_VERSION} | summary | dataclasses.asdict(self)
