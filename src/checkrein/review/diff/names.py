"""File names in a diff's headers: quoting, prefixes and spaces."""

import codecs
import re

from checkrein.review.diff.file import decode

NO_FILE = "/dev/null"

_QUOTED = rb'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"'
_QUOTED_NAME = re.compile(_QUOTED)
_QUOTED_PAIR = re.compile(rb'(%s) (.+)|([^"]+) (%s)' % (_QUOTED, _QUOTED))
_LONGEST_PAIR = 10_000


def unquote(written: bytes) -> str:
    if _QUOTED_NAME.fullmatch(written):
        written = codecs.decode(written[1:-1], "unicode_escape").encode("latin-1")
    return decode(written)


def name_on_marker_line(line: bytes) -> str:
    """From a `---` or `+++` line. A name with spaces is followed by a tab, after which `diff -u` puts a time."""
    return unquote(line[4:].rstrip(b" ").partition(b"\t")[0])


def split_pair(pair: bytes) -> tuple[str, str] | None:
    """The two names of a `diff --git` line. Spaces aren't quoted, so take the split at which they agree most."""
    if len(pair) > _LONGEST_PAIR:
        return None
    if quoted := _QUOTED_PAIR.fullmatch(pair):
        return unquote(quoted[1] or quoted[3]), unquote(quoted[2] or quoted[4])
    text = decode(pair)
    splits = [(text[: space.start()], text[space.end() :]) for space in re.finditer(" ", text)]
    return max(splits, key=lambda names: len(_shared_ending(*names)), default=None)


def without_prefix(old: str, new: str) -> str:
    """The file's own path. Prefixes can be anything or nothing, so it is the part that both names share."""
    if NO_FILE in (old, new):
        return re.sub(r"^[ab]/", "", old if new == NO_FILE else new)
    # `git diff --no-index` of two folders gives a/old/x and b/new/x.
    path = _shared_ending(old, new) or (new[2:] if (old[:2], new[:2]) == ("a/", "b/") else new)
    return path.removeprefix("./")


def _shared_ending(old: str, new: str) -> str:
    shared = []
    for old_part, new_part in zip(reversed(old.split("/")), reversed(new.split("/")), strict=False):
        if old_part != new_part:
            break
        shared.append(new_part)
    return "/".join(reversed(shared))
