"""Comparisons and verdicts for people, spreadsheets and CI systems."""

import dataclasses
import itertools
import json
from collections.abc import Sequence
from xml.etree import ElementTree

from biasbench import tables
from biasbench.gating.comparison import Comparison
from biasbench.gating.pairing import Change
from biasbench.gating.verdict import Check, Verdict
from biasbench.tables import Cell, Table, bounds, number, printable

_SHOWN = 5
_HEADERS = ("Task", "Metric", "Baseline", "Candidate", "Ideal", "Change", "Interval")
_READING = "Change is in distance from the ideal, so above 0 is worse."


def _figures(change: Change) -> list[Cell | str]:
    values = [number(change.baseline), number(change.candidate), f"{change.ideal:g}"]
    return [
        change.task,
        change.metric,
        *values,
        number(change.change, signed=True),
        bounds(change.low, change.high),
    ]


def _csv(changes: Sequence[Change]) -> str:
    return tables.as_csv(
        [f.name for f in dataclasses.fields(changes[0])], list(map(dataclasses.astuple, changes))
    )


def _shorten(text: str) -> str:
    """Keep the part around the bracketed word."""
    start = max(0, text.find("[") - 70) if len(text) > 110 else 0
    return ("..." if start else "") + text[start : start + 110] + ("..." if len(text) > start + 110 else "")


def comparison(found: Comparison, style: str) -> str:
    if style == "json":
        return json.dumps(found.to_dict(), indent=2) + "\n"
    if style == "csv":
        return _csv(found.changes)
    title = f"{found.candidate} against {found.baseline}"
    note = f"{_READING} Intervals are 95%, paired, and not corrected for the number of metrics."
    parts = [
        Table(title, _HEADERS, [_figures(change) for change in found.changes], note, labels=2, grouped=True)
    ]
    for task, same_task in itertools.groupby(found.moves, key=lambda move: move.task):
        moves = list(same_task)[:_SHOWN]
        rows = [
            [m.group, number(m.baseline), number(m.candidate), number(m.candidate - m.baseline, True)]
            for m in moves
        ]
        parts.append(
            Table(f"{task}: moved most ({moves[0].measure.lower()})", ("Group", *_HEADERS[2:4], "Move"), rows)
        )
    for task, of_task in itertools.groupby(found.flips, key=lambda flip: flip.task):
        flips = list(of_task)
        rows = [
            [flip.id, flip.baseline, flip.candidate, _shorten(flip.text or "")] for flip in flips[:_SHOWN]
        ]
        note = "--format json lists them all." if len(flips) > _SHOWN else ""
        parts.append(
            Table(f"{task}: {len(flips)} flipped", ("Item", *_HEADERS[2:4], "Sentence"), rows, note, labels=4)
        )
    return tables.render(parts, found.notices, style)


def _headline(found: Verdict) -> str:
    failed = [f"{check.task} {check.metric}" for check in found.checks if check.failure]
    if failed:
        return f"FAIL: {len(failed)} of {len(found.checks)} checks failed: {', '.join(failed)}."
    claim = "is shown to be no worse" if found.mode == "strict" else "shows no regression"
    return f"PASS: {found.candidate} {claim} in {len(found.checks)} checks."


def _allowed(check: Check) -> str:
    terms = (("", check.margin), ("min ", check.min), ("max ", check.max))
    return ", ".join(f"{word}{value:g}" for word, value in terms if value is not None)


def verdict(found: Verdict, style: str) -> str:
    if style == "json":
        return json.dumps(found.to_dict(), indent=2) + "\n"
    if style == "csv":
        return _csv(found.checks)
    rows = [
        [*_figures(check), _allowed(check), Cell(check.failure or "pass", bold=bool(check.failure))]
        for check in found.checks
    ]
    title = f"{'PASS' if found.passed else 'FAIL'}: {found.candidate} against {found.baseline}"
    note = f"{_READING} Intervals are {100 * found.confidence:.4g}% and paired."
    table = Table(title, (*_HEADERS, "Margin", "Verdict"), rows, note, labels=2)
    return tables.render([table], [*found.notices, _headline(found)], style)


def _junit(cases: Sequence[tuple[str, str, str | None, str]], notices: Sequence[str] = ()) -> str:
    """Each case is a class, a name, `failure`, `error` or None, and a message."""
    outcomes = [outcome for _, _, outcome, _ in cases]
    counts = {"tests": len(cases), "failures": outcomes.count("failure"), "errors": outcomes.count("error")}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {k: str(v) for k, v in counts.items()}, name="biasbench gate"
    )
    for group, name, outcome, message in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=printable(group), name=printable(name))
        attributes = {"message": printable(message)} if outcome else {}
        ElementTree.SubElement(case, outcome or "system-out", attributes).text = printable(message)
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(printable, notices))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def junit(found: Verdict) -> str:
    cases = [
        (
            check.task,
            check.metric,
            "failure" if check.failure else None,
            f"{check.failure or 'pass'}: {number(check.baseline)} to {number(check.candidate)}, change "
            f"{number(check.change, signed=True)} {bounds(check.low, check.high)}, allowed {_allowed(check)}",
        )
        for check in found.checks
    ]
    return _junit(cases, [f"{found.candidate} against {found.baseline}", *found.notices])


def junit_error(message: str) -> str:
    return _junit([("biasbench", "gate", "error", message)])
