"""Hidden notes in what Checkrein posts, so that the pull request alone tells what it has said."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from checkrein.review.rereview.fingerprints import digest

_MARKER = re.compile(r"<!-- checkrein (\w+) (\S*) -->")
_LOOKALIKE = re.compile(r"(?i)(<!--\s*)(checkrein)")


class Marked(NamedTuple):
    kind: str
    fields: dict[str, str]
    text: str
    """What comes between it and the marker before."""


def tidy(body: str) -> str:
    """As it is compared, since a forge may change line ends and trim."""
    return body.replace("\r\n", "\n").strip()


def defused(text: str) -> str:
    """For text in a code block, where nothing is escaped."""
    return _LOOKALIKE.sub("\\1\u200b\\2", text)


def marker(kind: str, **fields: str) -> str:
    return f"<!-- checkrein {kind} {urlencode(fields).replace('-', '%2D')} -->"


def signed(text: str, kind: str, **fields: str) -> str:
    """Ends with a marker that also holds the text's digest, by which an edit shows."""
    return f"{tidy(text)}\n\n{marker(kind, **fields, sum=digest(tidy(text)))}"


def markers_in(body: str) -> Iterator[Marked]:
    start = 0
    for found in _MARKER.finditer(body):
        yield Marked(found[1], dict(parse_qsl(found[2])), body[start : found.start()])
        start = found.end()


def signature(body: str, *kinds: str) -> Marked | None:
    found = list(markers_in(body))
    return found[-1] if found and found[-1].kind in kinds else None


def is_as_signed(body: str) -> bool:
    text, _, last = tidy(body).rpartition("\n")
    found = _MARKER.fullmatch(last)
    return found is not None and dict(parse_qsl(found[2])).get("sum") == digest(tidy(text))
