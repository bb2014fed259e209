"""Render a verdict as JUnit XML, the test report format that most CI systems display."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from biasbench.gating.output import verdict_text
from biasbench.gating.verdict import Verdict
from biasbench.tables import bounds, number, printable


@dataclass(frozen=True)
class _Case:
    group: str
    name: str
    outcome: Literal["failure", "error", "skipped"] | None
    lines: Sequence[str]
    """The text of the case. The first line is also its short message."""


def _text(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))


def _document(cases: Sequence[_Case], seconds: float, output: Sequence[str] = ()) -> str:
    outcomes = [case.outcome for case in cases]
    totals = {
        "name": "biasbench gate",
        "tests": str(len(cases)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
        "time": f"{seconds:.3f}",
    }
    # Jenkins's schema allows `skipped` on a suite, but not on the root.
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, skipped=str(outcomes.count("skipped")))
    for case in cases:
        # The checks are scored together, so each gets an equal share of the time.
        names = {"classname": printable(case.group), "name": printable(case.name)}
        element = ElementTree.SubElement(suite, "testcase", names, time=f"{seconds / len(cases):.3f}")
        message = {"message": printable(case.lines[0])} if case.outcome else {}
        ElementTree.SubElement(element, case.outcome or "system-out", message).text = _text(case.lines)
    ElementTree.SubElement(suite, "system-out").text = _text(output)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _cases(found: Verdict) -> Iterator[_Case]:
    findings = {(finding.task, finding.metric): finding for finding in found.findings}
    for check in found.checks:
        figures = (
            f"{check.failure or 'pass'}: {number(check.baseline)} to {number(check.candidate)}, "
            f"a difference of {number(check.move, signed=True)} {bounds(check.move_low, check.move_high)}, "
            f"allowed {verdict_text.allowed(check)}"
        )
        finding = findings.get((check.task, check.metric))
        why = [finding.sentence, *verdict_text.details(finding)] if finding else []
        yield _Case(check.task, check.metric, "failure" if check.failure else None, [*why, figures])
    for exemption in found.exemptions:
        if exemption.status == "waived":
            yield _Case(exemption.task, exemption.metric, "skipped", [verdict_text.exemption_line(exemption)])
    if found.outcome == "inconclusive":
        lines = [found.headline, *found.doubts]
        yield _Case("biasbench", "conclusive", "skipped" if found.passed else "failure", lines)


def of_verdict(found: Verdict, seconds: float) -> str:
    """One test case for each check. With several baselines, each case also names its baseline."""
    cases, output = [], []
    for verdict in (found, *found.others):
        suffix = f" against {verdict.baseline}" if found.others else ""
        cases += [dataclasses.replace(case, name=case.name + suffix) for case in _cases(verdict)]
        output += [verdict.headline, *verdict_text.context(verdict), *verdict.doubts, *verdict.notices]
    return _document(cases, seconds, output)


def of_error(message: str, seconds: float) -> str:
    """A single test case that says why the gate could not judge."""
    return _document([_Case("biasbench", "gate", "error", [message])], seconds)
