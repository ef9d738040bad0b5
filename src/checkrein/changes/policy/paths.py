"""The places that a path in a call may lead to, however it is spelt."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

LONGEST_PATH = 4096
_NAMES_A_PATH = re.compile(r"path|file|dir|folder|source|dest|uri|cwd", re.IGNORECASE)
_TAKES_A_FOLDER_WHOLE = re.compile(r"move|rename|delete|remove|trash|copy|archive|zip", re.IGNORECASE)
_URL_START = re.compile(r"[a-z][a-z0-9+.-]*://[^/]*", re.IGNORECASE)
_FILE_URL_START = re.compile(r"file:(//[^/]*)?", re.IGNORECASE)


def may_be_path(argument: str, text: str) -> bool:
    """What `.` and `..` cancel doesn't count, since a server drops it before it looks at the disk."""
    is_named = names_a_path(argument)
    if not (text and (is_named or "/" in text or text.startswith("~"))):
        return False
    left = posixpath.normpath(f"/{text}")
    return len(left) <= LONGEST_PATH and (is_named or "\n" not in left)


def names_a_path(argument: str) -> bool:
    return bool(_NAMES_A_PATH.search(argument))


def takes_folders_whole(tool: str) -> bool:
    """Whether a tool that is given a folder is likely to carry off all that is in it."""
    return bool(_TAKES_A_FOLDER_WHOLE.search(tool))


def normalised(text: str) -> str:
    """Without `.`, `..` and doubled slashes. It looks at no disk, so it also serves for URLs and other machines."""
    if start := _URL_START.match(text):
        path, *query = re.split(r"(?=[?#])", text[start.end() :], maxsplit=1)
        return "".join([start[0], path and normalised(unquote(path)), *query])
    return posixpath.normpath(re.sub("^/+", "/", text))


def destinations(text: str, bases: Sequence[Path]) -> set[str]:
    """Servers differ in whether they follow a link before `..`, and in whether they follow the last one at all."""
    if start := _FILE_URL_START.match(text):
        text = unquote(text[start.end() :])
    text = os.path.expanduser(text.partition("\0")[0])
    found = set()
    for path in [text] if text.startswith("/") else [f"{base}/{text}" for base in bases]:
        folder, name = posixpath.split(plain := normalised(path))
        found.add(unfollowed := posixpath.join(os.path.realpath(folder), name))
        if not plain.startswith("/") or os.path.islink(unfollowed):  # noqa: PTH114
            found.add(os.path.realpath(plain))
        if path != plain and len(text) <= LONGEST_PATH:
            found.add(os.path.realpath(path))
    return found


def glob_destinations(glob: str, bases: Sequence[Path]) -> list[tuple[str, str]]:
    """Each place that the glob's fixed start may lead to, with the rest of the glob."""
    fixed = re.split(r"[*?\[]", glob)[0]
    if fixed == glob:
        return [(place, "") for place in destinations(glob, bases)]
    folder = fixed[: fixed.rfind("/") + 1]
    if not fixed:
        return [("", glob)]
    places = {os.path.realpath(place) for place in destinations(folder or ".", bases)}
    return [(place.rstrip("/") + "/", glob.removeprefix(folder)) for place in places]
