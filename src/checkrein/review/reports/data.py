"""The report as JSON, and the audit folder."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from checkrein.errors import BadInput
from checkrein.review.anchoring.decision import Decision
from checkrein.review.findings.finding import Finding
from checkrein.review.verdict import Report

_GIVEN_FIELDS = ("id", "path", "line", "start_line", "side", "severity", "message", "quote", "replacement")


def as_json(report: Report) -> dict[str, Any]:
    return {
        "verdict": report.verdict,
        "reasons": report.reasons,
        "warnings": report.warnings,
        "findings": [_finding(report, decision) for decision in report.decisions],
        "excluded": list(report.excluded),
    }


def audit_files(report: Report) -> dict[str, Any]:
    return {
        "report.json": as_json(report),
        "snapped.json": [_move(decision) for decision in report.decisions if decision.outcome == "moved"],
        "set_aside.json": [_finding(report, decision) for decision in report.decisions if not decision.is_posted],
    }


def write_audit(folder: Path, report: Report, diff: bytes, findings: bytes, commit: str | None) -> None:
    for name, document in audit_files(report).items():
        write_json(folder, name, document)
    from_linters = [index for index, decision in enumerate(report.decisions) if decision.finding.from_linter]
    about = {"commit": commit, "doubts": report.doubts, "files": list(report.diff.files), "from_linters": from_linters}
    for_next_push = {"finished": report.finished, "earlier_answers": dict(report.earlier_answers)}
    write_json(folder, "review.json", about | {"gaps": report.gaps, "notes": report.notes} | for_next_push)
    write_file(folder, "change.diff", [diff])
    write_file(folder, "findings.txt", [findings])


def as_given(finding: Finding) -> dict[str, Any]:
    """In the form that the gate reads."""
    named = {name: getattr(finding, name) for name in _GIVEN_FIELDS}
    return {name: value for name, value in named.items() if value is not None} | (
        {"from_linter": True} if finding.from_linter else {}
    )


def write_file(folder: Path, name: str, parts: Iterable[bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Removed first, because in a checkout it could be a link that a pull request put there.
        (folder / name).unlink(missing_ok=True)
        with (folder / name).open("xb") as file:
            file.writelines(parts)
    except OSError as error:
        raise BadInput(f"{folder / name} can't be written: {error.strerror}.") from error


def write_json(folder: Path, name: str, document: object, *, indent: int | None = 2) -> None:
    write_file(folder, name, [json.dumps(document, indent=indent).encode(), b"\n"])


def _finding(report: Report, decision: Decision) -> dict[str, Any]:
    finding, was_moved = decision.finding, decision.outcome == "moved"
    validation = report.validations.get(finding.id)
    return {
        "id": finding.id,
        "outcome": decision.outcome,
        "rule": decision.rule,
        "path": finding.path,
        "line": decision.line,
        "start_line": decision.start_line,
        "side": decision.side,
        "severity": finding.severity,
        "from": finding.line if was_moved else None,
        "from_side": finding.side if was_moved else None,
        "reason": decision.reason,
        "message": finding.message,
        "quote": finding.quote,
        "replacement": finding.replacement,
        "reviewer": finding.reviewer,
        "from_linter": finding.from_linter,
        "validation": validation and validation.as_json(),
    }


def _move(decision: Decision) -> dict[str, Any]:
    finding, to = decision.finding, decision.line or 0
    return {
        "id": finding.id,
        "path": finding.path,
        "from": finding.line,
        "from_start_line": finding.start_line,
        "from_side": finding.side,
        "to": to,
        "side": decision.side,
        "rule": decision.rule,
        "distance": max(finding.lines[0] - to, to - finding.lines[-1], 0),
    }
