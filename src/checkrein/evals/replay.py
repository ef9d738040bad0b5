"""Sends each case's recorded findings through the gate, and checks what it expects."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from checkrein.errors import BadInput
from checkrein.evals.case import Expected
from checkrein.evals.corpus import Stored
from checkrein.evals.stages import recorded_review
from checkrein.review.anchoring.decision import Decision
from checkrein.review.reports.data import as_json
from checkrein.review.verdict import Report, location

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Replayed(NamedTuple):
    id: str
    status: Literal["passed", "failed", "skipped"]
    reasons: list[str]
    report: Report | None = None
    misses: Sequence[dict[str, str | None]] = ()
    seconds: float = 0

    def as_json(self) -> dict[str, Any]:
        gated = as_json(self.report) if self.report else {"verdict": None, "findings": []}
        own = {"id": self.id, "status": self.status, "reasons": self.reasons, "misses": self.misses}
        return own | {"verdict": gated["verdict"], "findings": gated["findings"]}


def replay(stored: Stored, anchoring: str) -> Replayed:
    case, started = stored.case, time.perf_counter()
    if why := case.why_not_replayed():
        return Replayed(case.id, "skipped", [why])
    try:
        report = recorded_review(stored, anchoring)
    except BadInput as error:
        return Replayed(case.id, "failed", [error.message])
    decisions = {one.finding.id: one for one in sorted(report.decisions, key=lambda one: one.is_posted)}
    missed = [(id_, decisions.get(id_)) for id_ in case.expected.must_catch]
    misses = [
        {"id": id_, "bucket": "found_but_dropped" if found else "never_found", "rule": found.rule if found else None}
        for id_, found in missed
        if not (found and found.is_posted)
    ]
    reasons = list(_unmet(case.expected, report, decisions))
    return Replayed(case.id, "failed" if reasons else "passed", reasons, report, misses, time.perf_counter() - started)


def tally(results: Sequence[Replayed]) -> dict[str, int]:
    counts = Counter(result.status for result in results)
    return {status: counts[status] for status in ("passed", "failed", "skipped")}


def junit_xml(results: Sequence[Replayed], anchoring: str) -> bytes:
    counts = tally(results)
    totals = {"tests": len(results), "failures": counts["failed"], "errors": 0, "skipped": counts["skipped"]}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {name: str(count) for name, count in totals.items()}, name="replay"
    )
    for result in results:
        name, reasons = (_NOT_IN_XML.sub("\ufffd", text) for text in (result.id, " ".join(result.reasons)))
        case = ElementTree.SubElement(
            suite, "testcase", name=name, classname=f"replay.{anchoring}", time=f"{result.seconds:.4f}"
        )
        if result.status != "passed":
            ElementTree.SubElement(case, "failure" if result.status == "failed" else "skipped", message=reasons)
    written: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return written


def _unmet(expected: Expected, report: Report, decisions: dict[str, Decision]) -> Iterator[str]:
    if report.verdict != expected.verdict:
        yield f"The verdict is {report.verdict}, not {expected.verdict}. {report.reasons[0]}"
    for id_ in expected.must_catch:
        if (found := decisions.get(id_)) is None:
            yield f"{id_} was never found: no recorded finding has that id."
        elif not found.is_posted:
            yield f"{id_} was found but dropped, by the rule {found.rule}. {found.reason}"
    for id_ in expected.must_not_post:
        if (found := decisions.get(id_)) is None:
            yield f"mustNotPost names {id_}, but no recorded finding has that id."
        elif found.is_posted:
            yield f"{id_} must not be posted, and was, at {location(found)}, by the rule {found.rule}."
    # An earlier review's finding has its comment already.
    comments = sum(one.rule != "still_open" for one in report.posted)
    if expected.posted_comment_count not in (None, comments):
        yield f"{comments:,} findings were posted, not {expected.posted_comment_count:,}."
    if expected.needs_a_comment and not comments:
        yield "The verdict COMMENT needs a posted finding, and there is none."
