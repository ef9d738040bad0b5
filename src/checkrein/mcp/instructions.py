"""Joins the gate's instructions with those of the servers behind it, within what clients keep."""

from collections.abc import Mapping

from checkrein.changes.target import Tool

MOST_BYTES = 2048
"""Claude Code drops the rest."""

GET_INSTRUCTIONS = Tool(
    "get_instructions",
    "Read the whole instructions of the servers whose tools you have here. You were given only part of them.",
    {"type": "object", "properties": {}},
)

_OWN = (
    "Changes made with these tools are journaled, and a person can undo them. Name each task with begin_run. Where a "
    "tool takes evidence, say what justifies the change. A held call waits for a person: use wait_for_change. "
    "Don't work around a refusal."
)
_CUT = "… (more: get_instructions)"


def whole(texts: Mapping[str, str]) -> str:
    """`texts` has each server's under its heading."""
    return "\n\n".join([_OWN, *(f"{heading}:\n\n{text}" for heading, text in texts.items())])


def fitted(texts: Mapping[str, str]) -> str:
    """Each server gets an equal share, and what the short ones don't need goes to the long ones."""
    room, kept = MOST_BYTES - len(whole(dict.fromkeys(texts, "")).encode()), dict(texts)
    for done, heading in enumerate(sorted(texts, key=lambda heading: len(texts[heading].encode()))):
        kept[heading] = _cut(texts[heading], room // (len(texts) - done))
        room -= len(kept[heading].encode())
    return _cut(whole(kept), MOST_BYTES)


def _cut(text: str, size: int) -> str:
    if len(encoded := text.encode()) <= size:
        return text
    return encoded[: max(size - len(_CUT.encode()), 0)].decode(errors="ignore") + _CUT
