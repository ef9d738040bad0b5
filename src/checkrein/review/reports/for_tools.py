"""The posted findings as SARIF, rdjson and GitHub Actions annotations. What was set aside is left out."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from checkrein.review.anchoring.decision import Decision
from checkrein.review.verdict import Report, left_out


class _Remark(NamedTuple):
    """These formats know only the new file, so a finding on a removed line goes where that line was."""

    decision: Decision
    path: str | None
    lines: tuple[int, int] | None
    message: str

    @property
    def level(self) -> str:
        return "error" if self.decision.finding.severity == "blocking" else "warning"


def sarif(report: Report) -> dict[str, Any]:
    results = []
    standing = (path for path, file in report.diff.files.items() if not file.is_deleted and path not in report.excluded)
    stand_in = next(standing, next(iter(report.diff.files), "."))
    for remark in _remarks(report):
        finding = remark.decision.finding
        # GitHub refuses a whole upload for one result without a location, and shows none without a line.
        path = remark.path or stand_in
        first, last = remark.lines or (_first_changed_line(report, path),) * 2
        physical = {
            "artifactLocation": {"uri": quote(path, errors="replace")},
            "region": {"startLine": first, "endLine": last},
        }
        results.append(
            {
                "ruleId": finding.severity,
                "level": remark.level,
                "message": {"text": remark.message if remark.path else f"About the whole change: {remark.message}"},
                "locations": [{"physicalLocation": physical}],
                "properties": {"id": finding.id, "outcome": remark.decision.outcome, "rule": remark.decision.rule},
            }
        )
    verdict = {
        "verdict": report.verdict,
        "reasons": report.reasons,
        "warnings": report.warnings,
        "excluded": report.excluded,
    }
    run = {"tool": {"driver": {"name": "checkrein"}}, "results": results, "properties": verdict}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def rdjson(report: Report) -> dict[str, Any]:
    diagnostics = []
    for remark in _remarks(report):
        location: dict[str, Any] = {"path": remark.path} if remark.path else {}
        if remark.lines:
            location["range"] = {"start": {"line": remark.lines[0]}, "end": {"line": remark.lines[1]}}
        diagnostics.append({"message": remark.message, "location": location, "severity": remark.level.upper()})
    return {"source": {"name": "checkrein"}, "diagnostics": diagnostics}


def github_annotations(report: Report) -> Iterator[str]:
    for remark in _remarks(report):
        properties = {"file": remark.path, "title": f"Checkrein: {remark.decision.finding.id}"}
        if remark.lines:
            properties |= {"line": str(remark.lines[0]), "endLine": str(remark.lines[1])}
        written = ",".join(f"{name}={_property(value)}" for name, value in properties.items() if value)
        yield f"::{remark.level} {written}::{_data(remark.message)}"
    summary = "\n".join(dict.fromkeys(report.reasons + report.warnings + left_out(report)))
    yield f"::notice title={_property(f'Checkrein: {report.verdict}')}::{_data(summary)}"


def _first_changed_line(report: Report, path: str) -> int:
    file = report.diff.files.get(path)
    return file.added[0] if file and file.added else 1


def _remarks(report: Report) -> Iterator[_Remark]:
    for decision in report.posted:
        finding, line = decision.finding, decision.line
        message = finding.message or "(no message)"
        lines = None if line is None else (decision.start_line or line, line)
        if line is not None and decision.side == "LEFT":
            file = report.diff.files[str(finding.path)]
            place = file.place_of_old(line)
            there = place if place > 0 else file.gap_of(line)
            there = min(there, there if file.line_count is None else file.line_count)
            lines, message = (there, there) if there else None, f"About removed line {line}: {message}"
        yield _Remark(decision, finding.path, lines, message)


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
