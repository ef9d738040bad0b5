"""Anchoring by line numbers alone: `off`, and `snap`, the rule that Khan/actions published."""

from bisect import bisect_left
from collections.abc import Iterator

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import Decision, describe, kept, moved, set_aside
from checkrein.review.findings.finding import Finding, Side

WINDOW = 3


def anchor_off(file: ChangedFile, finding: Finding) -> Decision:
    return kept(finding) if file.traces(finding) else set_aside(finding)


def anchor_by_snap(file: ChangedFile, finding: Finding) -> Decision:
    if file.traces(finding):
        return kept(finding)
    for line in _lines_worth_trying(file, finding):
        if snapped := snap_line(file, line, finding.side):
            target, rule = snapped
            return overflow_move(file, finding) if rule == "overflow" else _near_move(finding, line, target)
    return set_aside(finding)


def snap_line(file: ChangedFile, line: int, side: Side) -> tuple[int, str] | None:
    """Where a line that isn't changed goes, and by which rule."""
    changed = file.changed_lines(side)
    index = bisect_left(changed, line)
    nearest = min(changed[max(index - 1, 0) : index + 1], key=lambda other: abs(other - line), default=None)
    if nearest is not None and abs(nearest - line) <= WINDOW:
        return nearest, "near_miss"
    if side == "RIGHT" and overflows(file, range(line, line + 1)):
        return changed[-1], "overflow"
    return None


def snap_lookup(file: ChangedFile, side: Side) -> dict[int, int]:
    """Every line that `snap` moves, and where to."""
    changed = file.changed_lines(side)
    candidates = {line + step for line in changed for step in range(-WINDOW, WINDOW + 1)}.difference(changed)
    if side == "RIGHT":
        candidates.update(_overflow_zone(file))
    snapped = {line: snap_line(file, line, side) for line in sorted(candidates) if line > 0}
    return {line: target[0] for line, target in snapped.items() if target}


def overflows(file: ChangedFile, lines: range) -> bool:
    """Whether a line is past the file's real end, by no more than counting the diff's text would explain."""
    zone = _overflow_zone(file)
    last = min(lines.stop, zone.stop) - 1
    return last >= max(lines.start, zone.start) and file.line_count is not None and last > file.line_count


def overflow_move(file: ChangedFile, finding: Finding) -> Decision:
    reason = (
        f"Line {finding.line} is past the end of the {file.line_count}-line file, so it goes to the last changed line."
    )
    return moved(finding, file.changed_lines("RIGHT")[-1], "overflow", reason)


def _overflow_zone(file: ChangedFile) -> range:
    changed = file.changed_lines("RIGHT")
    if not changed:
        return range(0)
    return range(max([changed[-1], *file.diff.shown[-1:]]) + 1, changed[-1] + file.diff.overhead + 1)


def _lines_worth_trying(file: ChangedFile, finding: Finding) -> Iterator[int]:
    """In order. With no changed line inside a range, its middle is near none, however long it is."""
    lines = finding.lines
    yield lines[0]
    yield from lines[1:][-WINDOW:]
    if finding.side == "RIGHT" and overflows(file, lines):
        yield min(lines.stop, _overflow_zone(file).stop) - 1


def _near_move(finding: Finding, line: int, target: int) -> Decision:
    place = target if finding.side == "RIGHT" else -target
    return moved(finding, place, "near_miss", f"The nearest change, {describe(place)}, is {abs(target - line)} away.")
