"""The report as text and as Markdown, with each finding under its code."""

from collections import Counter
from collections.abc import Iterator

from checkrein.review.anchoring.decision import Decision
from checkrein.review.diff.file import decode
from checkrein.review.reports.markup import fenced, inert, paragraph
from checkrein.review.verdict import Report, left_out, location

_CONTEXT_ROWS = 2
_MOST_ROWS = 8
_WIDEST_CODE = 200
_MOST_OLD_FINDINGS = 10


def text_lines(report: Report) -> Iterator[tuple[str, str]]:
    """Each line with its role, by which a terminal can colour it."""
    for decision in report.posted:
        finding = decision.finding
        yield finding.severity, f"{finding.severity} at {location(decision)} [{finding.id}]"
        for number, row in _code(report, decision):
            yield {"+": "added", "-": "removed"}.get(row[:1], "code"), f"  {number:>5} {row}"
        # Never at the start of a line, where a CI log would take it for a command.
        yield from (("message", f"      > {line}") for line in finding.message.strip().split("\n"))
        if remark := _remark(report, decision):
            yield "aside", f"        {remark}"
        yield "", ""
    if aside := [decision for decision in report.decisions if not decision.is_posted]:
        yield "heading", "Set aside"
        shown, summary = _without_backlog(aside)
        for decision in shown:
            yield "aside", f"  - {_heading(decision)}. {decision.reason}"
            yield "aside", f"      > {' '.join(decision.finding.message.split())}"
        yield from (("aside", f"  - {sentence}") for sentence in summary)
        yield "", ""
    yield from (("aside", sentence) for sentence in left_out(report))
    yield from (("unknown", f"Warning: {warning}") for warning in report.warnings if warning not in report.reasons)
    yield report.verdict, f"{report.verdict} ({_tally(report)})"
    yield from (("", f"  - {reason}") for reason in report.reasons)


def markdown_lines(report: Report) -> Iterator[str]:
    yield f"## {report.verdict}\n\n{_tally(report)}.\n"
    yield from (f"- {inert(line)}" for line in dict.fromkeys(report.reasons + report.warnings + left_out(report)))
    for decision in report.posted:
        yield f"\n### {inert(_heading(decision))}\n"
        if code := "\n".join(row for _, row in _code(report, decision)):
            yield f"{fenced(code, 'diff')}\n"
        yield paragraph(decision.finding.message)
        if remark := _remark(report, decision):
            yield f"\n*{inert(remark)}*"
    if aside := [decision for decision in report.decisions if not decision.is_posted]:
        yield f"\n<details><summary>Set aside: {len(aside):,}</summary>\n"
        shown, summary = _without_backlog(aside)
        yield from (f"- {inert(f'{_heading(one)}: {one.finding.message} ({one.reason})')}" for one in shown)
        yield from (f"- {sentence}" for sentence in summary)
        yield "\n</details>"


def _without_backlog(aside: list[Decision]) -> tuple[list[Decision], list[str]]:
    """A project's old faults would bury the change's own, so many of them are only counted."""
    others = [one for one in aside if one.rule != "already_there"]
    if (old := len(aside) - len(others)) <= _MOST_OLD_FINDINGS:
        return aside, []
    return others, [f"{old:,} findings are on the base too. The JSON report lists them."]


def _remark(report: Report, decision: Decision) -> str:
    """Why it is posted as it is, unless that is plain."""
    validation = report.validations.get(decision.finding.id)
    conclusion = validation.conclusion if validation else None
    said = [f"Moved from line {decision.finding.line}."] if decision.outcome == "moved" else []
    if said or decision.rule == "new" or conclusion == "plausible":
        said.append(decision.reason)
    return " ".join(said + ["The validator confirmed it."] * (conclusion == "confirmed"))


def _heading(decision: Decision) -> str:
    if decision.finding.problem is not None:
        return decision.finding.id
    return f"{decision.finding.severity} at {location(decision)} [{decision.finding.id}]"


def _tally(report: Report) -> str:
    counts = Counter(decision.outcome for decision in report.decisions)
    return f"{counts['kept']:,} kept, {counts['moved']:,} moved, {counts['set_aside']:,} set aside"


def _code(report: Report, decision: Decision) -> list[tuple[int, str]]:
    """The diff's rows down to the finding's last line."""
    if decision.line is None or (file := report.diff.files.get(str(decision.finding.path))) is None:
        return []
    lines = range(decision.start_line or decision.line, decision.line + 1)[-_MOST_ROWS:]
    places = lines if decision.side == "RIGHT" else map(file.place_of_old, lines)
    rows = [row for place in places if (row := file.row_of(place)) is not None]
    if not rows:
        return []
    first = rows[0]
    while first > rows[0] - _CONTEXT_ROWS and file.rows[first - 1]:
        first -= 1
    shown = range(first, rows[-1] + 1)[-_MOST_ROWS:]
    return [
        (abs(file.rows[row]), decode(file.row_texts[row][:_WIDEST_CODE]).rstrip()) for row in shown if file.rows[row]
    ]
