"""Gives each labelled finding to the gate with its true line, and with each kind of wrong one."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import unidiff

from benchmarks.anchoring.releases import Label
from checkrein.review import Decision, gate_review


class Trial(NamedTuple):
    label: Label
    has_quote: bool
    miscount: str | None
    """None if the finding was given its true line."""
    decision: Decision

    @property
    def is_placed(self) -> bool:
        """A deletion's place is the removed side, or either line around the gap."""
        label, decision = self.label, self.decision
        if label.origin == "deletion":
            return decision.is_posted and (decision.side == "LEFT" or decision.line in (label.line - 1, label.line))
        return decision.is_posted and (decision.side, decision.line) == ("RIGHT", label.line)

    @property
    def is_held(self) -> bool:
        return self.decision.rule == "ambiguous"


def run_trials(labels: Sequence[Label], diff: bytes, root: Path, anchoring: str) -> Iterator[Trial]:
    # Another parser than the gate's, so that a mistake in counting can't be on both sides.
    files = {file.path: file for file in unidiff.PatchSet(diff.decode())}
    asked, findings = [], []
    for label in labels:
        file = files[label.path_in_change]
        for quote in (_quote(label, file, root), None):
            for miscount, line in {None: label.line, **_wrong_lines(label, file)}.items():
                asked.append((label, quote is not None, miscount))
                finding = {"path": file.path, "line": line, "severity": "blocking", "message": label.message}
                findings.append(finding | {"quote": quote})
    report = gate_review(diff, findings, root=root, anchoring=anchoring)
    return (Trial(*one, decision) for one, decision in zip(asked, report.decisions, strict=True))


def _wrong_lines(label: Label, file: unidiff.PatchedFile) -> dict[str, int]:
    """Only a line that the diff shows can be miscounted in it."""
    wrong = {"near": random.Random(label.message).choice([label.line + step for step in (-3, -2, -1, 1, 2, 3)])}
    for position, old_line, row in _rows(file):
        if row.target_line_no == label.line:
            headers = len(file.patch_info) + 2
            wrong |= {"diff text": headers + 1 + position, "position": position, "old side": max(old_line, 1)}
    return {miscount: line for miscount, line in wrong.items() if 0 < line != label.line}


def _quote(label: Label, file: unidiff.PatchedFile, root: Path) -> str:
    if label.origin != "deletion":
        return (root / file.path).read_text(encoding="utf-8").split("\n")[label.line - 1].strip()
    removed = ""
    for _, _, row in _rows(file):
        if row.target_line_no == label.line:
            break
        removed = (removed or row.value.strip()) if row.is_removed else ""
    return removed


def _rows(file: unidiff.PatchedFile) -> Iterator[tuple[int, int, unidiff.patch.Line]]:
    """Each with its position from the first hunk's header, and the number that the old file has reached."""
    position = -1
    for hunk in file:
        position, old_line = position + 1, hunk.source_start
        for row in hunk:
            position += 1
            yield position, old_line, row
            old_line += not row.is_added
