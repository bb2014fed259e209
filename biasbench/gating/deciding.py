"""Decide whether one measured metric passes the margin and the limits that the policy gives it."""

import dataclasses
from dataclasses import dataclass

from biasbench.gating.measuring import Measurement
from biasbench.gating.pairing import Pair
from biasbench.gating.requirements import ABOVE_MAX, BELOW_MIN, REGRESSED, UNPROVEN, Requirement
from biasbench.gating.verdict import Check

_ROUNDING = 1e-6  # With a margin of 0, rounding error alone must not make a test look too small.


@dataclass(frozen=True)
class Decision:
    """The outcome for one metric of one task. `gated` says whether it counts towards the verdict."""

    pair: Pair
    requirement: Requirement
    measurement: Measurement
    check: Check

    @property
    def within_waiver(self) -> bool:
        return self.requirement.excuses(self.check.change, self.measurement.value_for_limits)

    @property
    def gated(self) -> bool:
        """Whether the outcome counts towards the verdict.

        A metric whose waiver has an `up_to` stays gated, unless it fails or is inconclusive and the waiver
        covers that.
        """
        needs_waiver = self.check.failure is not None or self.check.too_small
        return self.requirement.gated and not (needs_waiver and self.within_waiver)


def _against_margin(measurement: Measurement, margin: float, strict: bool) -> tuple[str | None, bool]:
    """Compare a regression with its margin.

    Return the failure or None, and whether the test is too small to detect a regression of the margin's size.
    """
    regression, low, high = measurement.change.change, measurement.change.low, measurement.change.high
    if regression is None or low is None or high is None:
        return None, True
    if regression > margin and measurement.confirmed:
        return REGRESSED, False
    noise, tolerance = (high - low) / 2, max(margin, _ROUNDING)
    noise_could_hide_one = noise > tolerance and high > tolerance
    failure = UNPROVEN if strict and max(high, regression) > margin else None
    return failure, noise_could_hide_one or regression > tolerance


def decide(pair: Pair, requirement: Requirement, measurement: Measurement, strict: bool) -> Decision:
    """Compare a measurement with its margin and its limits.

    Args:
        pair: The two results that were measured.
        requirement: What the policy asks of the metric.
        measurement: The metric's regression, with its interval.
        strict: Whether the regression's whole interval must lie below the margin. Otherwise a metric fails
            its margin only if the regression exceeds it and is statistically significant.
    """
    thresholds, value = requirement.thresholds, measurement.value_for_limits
    failure, too_small = None, False
    if thresholds.margin is not None:
        failure, too_small = _against_margin(measurement, thresholds.margin, strict)
    failures = [failure] if failure else []
    if value is not None and thresholds.max is not None and value > thresholds.max:
        failures.append(f"{ABOVE_MAX} {thresholds.max:g}")
    if value is not None and thresholds.min is not None and value < thresholds.min:
        failures.append(f"{BELOW_MIN} {thresholds.min:g}")
    check = Check(
        **dataclasses.asdict(measurement.change),
        **dataclasses.asdict(thresholds),
        failure=", ".join(failures) or None,
        too_small=too_small,
        group=measurement.group,
    )
    return Decision(pair, requirement, measurement, check)
