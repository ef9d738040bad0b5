"""Earlier reviews' findings and people's replies, as a reviewer is shown them."""

import json
from collections.abc import Sequence

from checkrein.review.rereview.history import EarlierFinding
from checkrein.text import shortened

_LONGEST_TEXT = 1000
_LAST_REPLIES = 5


def earlier_rows(findings: Sequence[EarlierFinding], length: int) -> dict[str, str]:
    """A line of JSON by each id, for as many as fit in `length` characters. Open blockers come first."""
    rows = {}
    for finding in sorted(findings, key=lambda one: (not one.is_open, one.severity != "blocking")):
        if len(row := _row(finding)) < length:
            rows[finding.id], length = row, length - len(row) - 1
    return rows


def _row(finding: EarlierFinding) -> str:
    replies = [
        {"author": one.author, "has_write_access": one.has_write_access, "text": shortened(one.text, _LONGEST_TEXT)}
        for one in finding.replies[-_LAST_REPLIES:]
    ]
    location = {"path": finding.path, "line": finding.line, "side": finding.side}
    said = {"severity": finding.severity, "message": shortened(finding.message, _LONGEST_TEXT), "replies": replies}
    return json.dumps({"id": finding.id, "status": finding.current_status} | location | said, ensure_ascii=False)
