"""What a repository tells coding agents about itself."""

import re
from collections.abc import Collection

from checkrein.errors import BadInput
from checkrein.review.base import BaseVersion, with_each_folder
from checkrein.review.checkout import is_plain_path
from checkrein.review.diff.file import decode
from checkrein.review.exclusions import matcher
from checkrein.text import shortened

_NAMES = ("AGENTS.md", "CLAUDE.md", ".cursor/rules", ".cursorrules")
_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n", re.DOTALL)
_SHORTEST_SHARE = 200


def guidance(base: BaseVersion, paths: Collection[str], length: int) -> str:
    """From the root and the folders of `paths`, in about `length` characters. Long files are cut, short ones not."""
    plain = list(filter(is_plain_path, paths))
    found = base.read([path for name in _NAMES for path in with_each_folder(plain, name)])
    titles: dict[str, str] = {}  # By text, since one of these files is often a copy of another.
    for path in sorted(found, key=lambda one: (one.count("/"), one)):
        text = decode(found[path]).removeprefix("\ufeff").replace("\r\n", "\n")
        if text.strip() and "\0" not in text and _applies(path, text, plain):
            titles.setdefault(text.strip(), path)
    sections = [f"## {path}\n\n{text}" for text, path in titles.items()][: max(1, length // _SHORTEST_SHARE)]
    left = length
    for count, index in enumerate(sorted(range(len(sections)), key=lambda one: len(sections[one]))):
        sections[index] = shortened(sections[index], left // (len(sections) - count))
        left -= len(sections[index])
    return "\n\n".join(sections)


def _applies(path: str, text: str, changed: Collection[str]) -> bool:
    """A rule of Cursor's may be for certain files. Its front matter is often not valid YAML, as in `globs: *.py`."""
    folder, is_rule, _ = path.partition(".cursor/rules/")
    front = _FRONT_MATTER.match(text) if is_rule else None
    if front is None or re.search(r"(?m)^alwaysApply: *true", front[1]):
        return True
    written = re.search(r"(?m)^globs:(.*(?:\n\s*- .*)*)", front[1])
    if written is None or "{" in written[1]:  # Braces aren't in .gitignore's syntax, so such a rule is always shown.
        return True
    globs = [glob for glob in re.findall(r"""[^\s,\[\]"']+""", written[1]) if glob != "-"]
    try:
        fits = matcher(globs)
    except BadInput:
        return True
    return not globs or any(fits(one) or fits(one.removeprefix(folder)) for one in changed)
