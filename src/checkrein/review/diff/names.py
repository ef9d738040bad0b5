"""File names in a diff's headers: quoting, prefixes and spaces."""

import codecs
import posixpath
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


def quote(name: str) -> bytes:
    written = name.encode()
    escaped = re.sub(rb'["\\\x00-\x1f]', lambda match: b"\\%03o" % match[0][0], written)
    return written if escaped == written else b'"%s"' % escaped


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
    spaces = [space.start() for space in re.finditer(" ", text)]
    if len(spaces) > 1:
        agreement = _agreement_with_ending(text)
        spaces = [max(spaces, key=lambda space: min(agreement[space], len(text) - space - 1))]
    return (text[: spaces[0]], text[spaces[0] + 1 :]) if spaces else None


def _agreement_with_ending(text: str) -> list[int]:
    """For each n, how many last characters `text[:n]` shares with `text`. The Z algorithm, which is linear."""
    backwards, size = text[::-1], len(text)
    lengths, left, right = [0] * (size + 1), 0, 0
    for start in range(1, size):
        length = min(right - start, lengths[start - left]) if start < right else 0
        while start + length < size and backwards[length] == backwards[start + length]:
            length += 1
        lengths[start] = length
        if start + length > right:
            left, right = start, start + length
    return lengths[::-1]


def compared_path(old: str, new: str) -> str:
    """For `diff -u`. Twin trees lie side by side, so an old file that is elsewhere is a copy, and its name no guide."""
    path = posixpath.normpath(new)
    is_copy = old.startswith("/") or posixpath.normpath(old).count("/") != path.count("/")
    return (
        path
        if is_copy and NO_FILE not in (old, new) and not path.startswith(("/", "../"))
        else without_prefix(old, new)
    )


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
