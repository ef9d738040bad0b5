"""The Markdown of a review and its comments."""

import re
from collections.abc import Sequence

from checkrein.review.reports.markup import blocks, inert
from checkrein.targets.forges.gated import Gated, Remark
from checkrein.targets.forges.markers import defused, digest, marker, signed
from checkrein.text import counted, shortened

MAX_BODY_BYTES = 60_000
"""GitHub takes 65,536 characters, and Gitea on MySQL as many bytes."""

_LONGEST_IN_BODY = 6000
_ROOM_FOR_LISTS = 15_000
_MOST_LISTED = 30
_HEADINGS = {
    "APPROVE": "nothing blocks",
    "REQUEST_CHANGES": "changes requested",
    "HOLD_FOR_HUMAN": "a person must look",
}
_LABELS = {"blocking": "Blocking", "advisory": "Advisory", "unknown": "Unknown severity"}


def place_of(remark: Remark) -> str:
    """The same wherever the line has moved to."""
    return digest(remark.path, remark.side, remark.code)


def message_of(remark: Remark, most_bytes: int = MAX_BODY_BYTES - 1000) -> str:
    message, cut = remark.message or "(no message)", ""
    while len((written := defused(blocks(message))).encode()) > most_bytes:
        message = message[: len(message) * most_bytes * 9 // (10 * len(written.encode()))]
        cut = "\n\n*The rest is too long to post.*"
    return written + cut


def message_in(posted_text: str) -> str:
    """Without the heading, whose line number may have changed."""
    return posted_text.strip().partition("\n\n")[2]


def comment_body(remark: Remark, comment_id: str, *, says_lines: bool) -> str:
    lines = f" (lines {remark.start_line}–{remark.line})" if says_lines else ""
    text = f"**{_LABELS[remark.severity]}**{lines}\n\n{message_of(remark)}"
    return signed(text, "remark", id=comment_id, place=place_of(remark), severity=remark.severity)


def review_text(gated: Gated, in_body: Sequence[Remark], notes: Sequence[str]) -> tuple[str, int]:
    """The body before it is signed, and how many of `in_body` it has room for."""
    blocking = [remark for remark in gated.remarks if remark.severity == "blocking"]
    parts = [f"### Checkrein: {_HEADINGS[gated.verdict]} (`{gated.verdict}`)"]
    if blocking:
        parts += [
            f"{counted(len(blocking), 'finding')} must be dealt with:",
            _listed([f"`{one.where}`: {_opening(one)}" for one in blocking]),
        ]
    if gated.doubts:
        parts += ["What to look at:", _listed(gated.doubts)]
    if not (blocking or gated.doubts):
        parts += ["No blocking finding is about this change."]
    parts += [inert(note) for note in notes]
    parts += [f"#### Not on a line of the diff\n\n{marker('list')}"] if in_body else []
    room, shown = MAX_BODY_BYTES - 1000 - len("\n\n".join(parts).encode()), 0
    for remark in in_body:
        heading = f"**{_LABELS[remark.severity]}**, about {inert(f'`{remark.where}`' if remark.path else remark.where)}"
        end = marker("remark", place=place_of(remark), severity=remark.severity)
        written = f"{heading}\n\n{message_of(remark, _LONGEST_IN_BODY)}\n\n{end}"
        if (room := room - len(written.encode()) - 2) < 0:
            break
        parts.append(written)
        shown += 1
    if left_out := gated.left_out + len(in_body) - shown:
        parts.append(f"*There is no room for {counted(left_out, 'more finding')}. The gate's report has them all.*")
    return "\n\n".join(parts), shown


def epitaph(agent: str, *, still: str | None) -> str:
    stays = f" Its {still} couldn't be dismissed, so a maintainer has to do that." if still else ""
    return signed(f"*This review was withdrawn.{stays}*", "withdrawn", agent=agent)


def _opening(remark: Remark) -> str:
    """So that a block has its reasons even if the earlier review that holds their comments is taken back."""
    return shortened(re.split(r"(?<=[.!?])\s|\n", remark.message, maxsplit=1)[0], 200)


def _listed(items: Sequence[str]) -> str:
    lines, room = [], _ROOM_FOR_LISTS
    for item in items[:_MOST_LISTED]:
        line = f"- {inert(item)}"
        if (room := room - len(line.encode())) < 0:
            break
        lines.append(line)
    return "\n".join(lines + [f"- and {len(items) - len(lines):,} more"] * (len(lines) < len(items)))
