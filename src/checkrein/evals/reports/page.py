"""The report as one HTML page, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from checkrein.evals.ab.comparison import Comparison
from checkrein.evals.ab.measures import MEASURES
from checkrein.evals.ab.results import ROLES, CaseNote, Run
from checkrein.evals.reports import sentences
from checkrein.evals.reports.sentences import Json
from checkrein.review.diff.file import FileDiff, decode
from checkrein.review.diff.parser import parse_diff

_MOST_ROWS = 2000
"""Of one case's diff. Past them, only the rows that have a finding are shown."""


class _Note(NamedTuple):
    """Findings that differ only in their repeat are shown once."""

    role: str
    path: str | None
    line: int | None
    side: str
    severity: str
    standing: str
    rule: str
    message: str


class _Row(NamedTuple):
    kind: str
    number: int | None
    text: str
    defects: list[str]
    notes: list[tuple[_Note, int]]


def page(report: Json, comparison: Comparison) -> str:
    environment = Environment(
        loader=PackageLoader(__package__ or "", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    diffs = {case.id: _on_diff(case, pairs) for case, pairs in comparison.cases}
    template = environment.get_template("page.html")
    return template.render(report=report, say=sentences, measures=MEASURES, roles=ROLES, diffs=diffs)


def _on_diff(case: CaseNote, pairs: Sequence[tuple[Run, Run]]) -> tuple[list[_Row], list[tuple[_Note, int]]]:
    """The diff's rows, and the findings that are on none of them."""
    counts = Counter(
        _Note(run.role, one.path, one.line, one.side, one.severity, one.standing, one.rule, one.message)
        for runs in zip(*pairs, strict=True)
        for run in runs
        for one in run.findings
    )
    by_place: dict[tuple[str | None, int | None], list[tuple[_Note, int]]] = {}
    for note, count in counts.items():
        place = note.line and (note.line if note.side == "RIGHT" else -note.line)
        by_place.setdefault((note.path, place), []).append((note, count))
    rows = [
        row._replace(notes=by_place.pop((file.path, place), []))
        for file in parse_diff(case.diff).files.values()
        for place, row in _rows(file, case)
    ]
    shown = [row for index, row in enumerate(rows) if index < _MOST_ROWS or row.notes or row.kind == "file"]
    return shown, [one for notes in by_place.values() for one in notes]


def _rows(file: FileDiff, case: CaseNote) -> Iterator[tuple[int | None, _Row]]:
    windows = [(one.key, window.lines) for one in case.defects for window in one.windows if window.path == file.path]
    yield None, _Row("file", None, file.path, [key for key, lines in windows if lines is None], [])
    for place, raw in zip(file.rows, file.row_texts, strict=True):
        text = decode(raw).rstrip("\r")
        if place:
            kind = {"+": "added", "-": "removed"}.get(text[:1], "same")
            yield place, _Row(kind, abs(place), text, [key for key, lines in windows if lines and place in lines], [])
        elif text.startswith("@@"):
            yield 0, _Row("hunk", None, text, [], [])
