"""The Markdown of a review and its comments."""

import re
from collections.abc import Iterator, Mapping, Sequence

from checkrein.review.reports.markup import blocks, fenced, inert
from checkrein.review.rereview.fingerprints import place_digest
from checkrein.review.rereview.history import EarlierFinding
from checkrein.targets.forges.drafting.assessment import Assessment
from checkrein.targets.forges.drafting.gated import GatedFinding
from checkrein.targets.forges.posted.markers import defused, marker, signed
from checkrein.text import counted, shortened

MAX_BODY_BYTES = 60_000
"""GitHub takes 65,536 characters, and Gitea on MySQL as many bytes."""
LABELS = {"blocking": "Blocking", "advisory": "Advisory", "unknown": "Unknown severity"}

_LONGEST_IN_BODY = 6000
_ROOM_FOR_A_LIST = 7000
_MOST_LISTED = 30
_HEADINGS = {
    "APPROVE": "nothing blocks",
    "REQUEST_CHANGES": "changes requested",
    "HOLD_FOR_HUMAN": "a person must look",
}


def comment_body(remark: GatedFinding, number: int, *, says_lines: bool, suggests: bool) -> str:
    lines = f" (lines {remark.start_line}–{remark.line})" if says_lines else ""
    code = _replacement(remark, suggests=suggests)
    message = _message(remark, MAX_BODY_BYTES - 1000 - len(code.encode()))
    return signed(f"**{LABELS[remark.severity]}**{lines}\n\n{message}{code}", "remark", **_marks(remark, number))


def review_text(
    assessment: Assessment,
    commit: str | None,
    in_body: Mapping[int, GatedFinding],
    notes: Sequence[str],
    *,
    reserved: int,
) -> str:
    """The body before it is signed. It speaks of its own commit, since it stays when later ones come."""
    verdict, doubts = assessment.verdict, assessment.gated.doubts
    blocking: list[GatedFinding | EarlierFinding] = [one for one in assessment.new if one.severity == "blocking"]
    blocking += assessment.open_blocks
    at = f"At commit {commit[:10]}" if commit else "In this review"
    parts = [f"### Checkrein: {_HEADINGS[verdict]} (`{verdict}`)"]
    if blocking:
        parts += [f"{at}, {counted(len(blocking), 'finding')} blocked:", bullets(list(map(described, blocking)))]
    if doubts:
        parts += ["What to look at:", bullets(list(map(inert, doubts)))]
    if not (blocking or doubts):
        parts += [f"{at}, no finding blocked."]
    if assessment.changed:
        changes = [f"{inert(became(one))}, {described(one)}" for one in assessment.changed]
        parts += ["Since the last review:", bullets(changes)]
    parts += [inert(note) for note in (*notes, *_not_posted(assessment))]
    parts += [f"#### Not on a line of the diff\n\n{marker('list')}"] if in_body else []
    room, shown = MAX_BODY_BYTES - 1000 - reserved - len("\n\n".join(parts).encode()), 0
    for number, remark in in_body.items():
        heading = f"**{LABELS[remark.severity]}**, about {_where(remark)}"
        text = _message(remark, _LONGEST_IN_BODY) + _replacement(remark, suggests=False)
        written = f"{heading}\n\n{text}\n\n{marker('remark', **_marks(remark, number))}"
        if (room := room - len(written.encode()) - 2) < 0:
            break
        parts.append(written)
        shown += 1
    if left_out := assessment.gated.left_out + len(in_body) - shown:
        parts.append(f"*There is no room for {counted(left_out, 'more finding')}. The gate's report has them all.*")
    return "\n\n".join(parts)


def withdrawal_notice(agent: str, *, still: str | None) -> str:
    stays = f" Its {still} couldn't be dismissed, so a maintainer has to do that." if still else ""
    return signed(f"*This review was withdrawn.{stays}*", "withdrawn", agent=agent)


def described(finding: GatedFinding | EarlierFinding) -> str:
    """Its place and first sentence, so that a block has its reasons even if their comments are taken back."""
    opening = shortened(re.split(r"(?<=[.!?])\s|\n", finding.message, maxsplit=1)[0], 200)
    return f"{_where(finding)}: {inert(opening)}"


def became(finding: EarlierFinding) -> str:
    if finding.is_dismissed:
        return f"Dismissed by {finding.dismissed_by}"
    if finding.is_open:
        return f"Open and {LABELS[finding.severity].lower()}"
    return "Fixed" if finding.status == "fixed" else "Refuted by the validator"


def bullets(items: Sequence[str]) -> str:
    """The items are Markdown already."""
    lines, room = [], _ROOM_FOR_A_LIST
    for item in items[:_MOST_LISTED]:
        line = f"- {item}"
        if (room := room - len(line.encode())) < 0:
            break
        lines.append(line)
    return "\n".join(lines + [f"- and {len(items) - len(lines):,} more"] * (len(lines) < len(items)))


def _not_posted(assessment: Assessment) -> Iterator[str]:
    counts = assessment.counts
    if counts["repeat"]:
        yield f"Earlier comments already have {counted(counts['repeat'], 'finding')} of this review."
    if counts["dismissed"]:
        yield f"Not posted: {counted(counts['dismissed'], 'finding')} about what a person has dismissed."
    if counts["already_seen"]:
        yield f"Not posted: {counted(counts['already_seen'], 'advisory finding')} on code that was reviewed before."
    if assessment.gated.set_aside:
        yield f"The gate set aside {counted(assessment.gated.set_aside, 'finding')}."


def _where(finding: GatedFinding | EarlierFinding) -> str:
    if finding.path is None:
        return "the whole change"
    lines = f"{finding.start_line}-{finding.line}" if finding.start_line else finding.line
    removed = " (removed)" if lines and finding.side == "LEFT" else ""
    return inert(f"`{finding.path}{f':{lines}' if lines else ''}{removed}`")


def _marks(remark: GatedFinding, number: int) -> dict[str, str]:
    return {
        "id": str(number),
        "place": place_digest(remark.path, remark.side, remark.code),
        "severity": remark.severity,
    }


def _message(remark: GatedFinding, most_bytes: int) -> str:
    message, cut = remark.message or "(no message)", ""
    while len((written := defused(blocks(message))).encode()) > most_bytes:
        message = message[: len(message) * most_bytes * 9 // (10 * len(written.encode()))]
        cut = "\n\n*The rest is too long to post.*"
    return written + cut


def _replacement(remark: GatedFinding, *, suggests: bool) -> str:
    if remark.replacement is None:
        return ""
    code = defused(remark.replacement)
    if suggests and code == remark.replacement:
        block = fenced(code, "suggestion") if code else "```suggestion\n```"
    else:
        block = f"The reviewer proposes:\n\n{fenced(code)}"
    return f"\n\n{marker('replacement')}\n\n{block}"
