"""The findings in posted reviews, read back from their Markdown."""

import hashlib
import html
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from checkrein.review.findings.finding import Severity
from checkrein.review.rereview.history import EarlierFinding
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.markers import Marked, markers_in
from checkrein.targets.forges.posted.reviews import Posted
from checkrein.targets.forges.resources import Comment

_MOST_FILES_FETCHED = 50
_SEVERITIES: dict[str | None, Severity] = {"blocking": "blocking", "advisory": "advisory"}
_CODE_BLOCK = re.compile(r"(^(`{3,})\n.*?^\2$)", re.DOTALL | re.MULTILINE)
_ESCAPE = re.compile(r"\\(.)|</?code>|<br>|&#\d+;")
_ABOUT = re.compile(r"about `(.+?)(?::(?:(\d{1,9})-)?(\d{1,9}))?( \(removed\))?`")


class PostedFinding(NamedTuple):
    finding: EarlierFinding
    posted: Posted
    comment: Comment | None
    """None if it is in the review's body."""


def finding_id(review_id: str, number: object) -> str:
    return f"{review_id[:6]}-{number}"


def posted_findings(
    forge: Forge, reviews: Sequence[Posted], stored: Mapping[str, EarlierFinding]
) -> list[PostedFinding]:
    """`stored` is what the reviews' hidden state says of each."""
    found: list[PostedFinding] = []
    in_bodies, blobs = set(), _Blobs(forge)
    for index, posted in enumerate(reviews):
        is_superseded = any(later.marks.get("verdict") == "APPROVE" for later in reviews[index + 1 :])
        for read, comment in _findings_in(posted):
            if read.id in stored:
                read = replace(stored[read.id], message=read.message, url=read.url)
            elif comment is None and (read.place, read.message) in in_bodies:
                continue  # Reviews without state repeat these.
            elif is_superseded and read.severity == "blocking":
                read = replace(read, status="fixed")
            else:
                read = replace(read, file_version=blobs.version(posted.review.commit, read.path))
            if comment is None:
                in_bodies.add((read.place, read.message))
            found.append(PostedFinding(read, posted, comment))
    return found


def _findings_in(posted: Posted) -> Iterator[tuple[EarlierFinding, Comment | None]]:
    for number, comment in posted.comments.items():
        marked = list(markers_in(comment.body))
        finding = _read(posted, number, marked[-1]._replace(text=marked[0].text))
        where = {"path": comment.path, "line": comment.line, "start_line": comment.start_line, "side": comment.side}
        yield replace(finding, **where, url=comment.url), comment
    previous = None
    for index, mark in enumerate(markers_in(posted.review.body)):
        if mark.kind == "remark":
            text = previous.text if previous and previous.kind == "replacement" else mark.text
            finding = _read(posted, mark.fields.get("id", f"b{index}"), mark._replace(text=text))
            if about := _ABOUT.search(plain_text(text.strip().partition("\n")[0])):
                start_line, line = (int(number) if number else None for number in about.group(2, 3))
                finding = replace(finding, path=about[1], line=line, start_line=start_line)
                finding = replace(finding, side="LEFT" if about[4] else "RIGHT")
            yield finding, None
        previous = mark


def _read(posted: Posted, number: str, marked: Marked) -> EarlierFinding:
    return EarlierFinding(
        id=finding_id(posted.id, number),
        severity=_SEVERITIES.get(marked.fields.get("severity"), "unknown"),
        message=plain_text(marked.text.strip().partition("\n\n")[2]),  # The first paragraph is its heading.
        place=marked.fields.get("place", ""),
        url=posted.review.url,
    )


def plain_text(markdown: str) -> str:
    """Takes off the escapes that kept a finding's text inert."""

    def unescaped(found: re.Match[str]) -> str:
        return found[1] or {"<br>": "\n", "<code>": "`", "</code>": "`"}.get(found[0]) or html.unescape(found[0])

    parts = _CODE_BLOCK.split(markdown)
    parts[::3] = [_ESCAPE.sub(unescaped, prose) for prose in parts[::3]]
    del parts[2::3]
    return "".join(parts).replace("\u200b", "").strip()


class _Blobs:
    """For a review without state, the forge's own copy tells whether a file has changed since."""

    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._versions: dict[tuple[str, str], str] = {}

    def version(self, commit: str | None, path: str | None) -> str:
        if commit is None or path is None:
            return ""
        if (commit, path) not in self._versions and len(self._versions) < _MOST_FILES_FETCHED:
            content = self._forge.file(commit, path)
            blob = b"blob %d\0%b" % (len(content), content) if content is not None else None
            self._versions[commit, path] = f"{hashlib.sha1(blob).hexdigest()[:7]}:" if blob else ""
        return self._versions.get((commit, path), "")
