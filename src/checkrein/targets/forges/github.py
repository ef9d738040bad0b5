"""GitHub, and GitHub Enterprise."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import msgspec

from checkrein.errors import Unavailable
from checkrein.review.diff.file import Diff
from checkrein.review.diff.parser import parse_diff
from checkrein.review.findings.finding import Side
from checkrein.targets.forges.api import Request
from checkrein.targets.forges.forge import MAX_PAGES, Comment, Forge, Item, Review, State, Submission, User, login_of

_DIFF = "application/vnd.github.diff"
_STATES: dict[str, State] = {
    "APPROVED": "APPROVE",
    "CHANGES_REQUESTED": "REQUEST_CHANGES",
    "COMMENTED": "COMMENT",
    "DISMISSED": "DISMISSED",
    "PENDING": "PENDING",
}


class _Review(msgspec.Struct):
    id: int
    state: str
    user: User | None = None
    commit_id: str | None = None
    body: str | None = None
    html_url: str = ""


class _Comment(msgspec.Struct):
    id: int
    path: str
    body: str
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    user: User | None = None
    side: Side | None = None
    original_line: int | None = None
    original_start_line: int | None = None


class _File(msgspec.Struct):
    filename: str
    status: str
    changes: int = 0
    previous_filename: str | None = None
    patch: str | None = None

    def as_diff(self) -> str:
        old, new = self.previous_filename or self.filename, self.filename
        lines = [f"diff --git {_quoted(f'a/{old}')} {_quoted(f'b/{new}')}"]
        lines += {"added": ["new file mode 100644"], "removed": ["deleted file mode 100644"]}.get(self.status, [])
        if old != new:
            lines += ["similarity index 100%", f"rename from {_quoted(old)}", f"rename to {_quoted(new)}"]
        before = "/dev/null" if self.status == "added" else _quoted(f"a/{old}")
        after = "/dev/null" if self.status == "removed" else _quoted(f"b/{new}")
        if self.patch:
            lines += [f"--- {before}", f"+++ {after}", self.patch]
        elif old == new or self.changes:
            lines += [f"Binary files {before} and {after} differ"]
        return "\n".join(lines) + "\n"


class GitHub(Forge):
    name = "GitHub"
    write_gap = 1.0
    shows_ranges = keeps_reviews = True
    undo_leaves = (
        "GitHub keeps the review's entry, with its text replaced and its edit history, and notifications stay sent. "
        "Its approval or block stays too if the token may not dismiss reviews."
    )

    def diff(self, commit: str) -> Diff:
        if commit != self.pull.head.sha:
            written = self._raw(f"{self._repository}/compare/{self.pull.base.sha}...{commit}", _DIFF)
            return Diff({}, ["GitHub gives no diff of that commit."]) if written is None else parse_diff(written)
        if (written := self._raw(self._pull, _DIFF)) is not None:
            return parse_diff(written)
        files = list(self._pages(f"{self._pull}/files", _File))
        diff = parse_diff("".join(file.as_diff() for file in files))
        if (self.pull.changed_files or 0) > len(files):
            diff.warnings.append(f"GitHub lists only {len(files):,} of the {self.pull.changed_files:,} changed files.")
        return diff

    def file(self, commit: str, path: str) -> bytes | None:
        where = f"{self._repository}/contents/{quote(path, errors='replace')}"
        return self._raw(where, "application/vnd.github.raw+json", ref=commit)

    def reviews(self) -> list[Review]:
        return [
            Review(
                one.id, login_of(one.user), _STATES.get(one.state, "OTHER"), one.commit_id, one.body or "", one.html_url
            )
            for one in self._pages(f"{self._pull}/reviews", _Review)
        ]

    def comments(self, reviews: Sequence[Review]) -> list[Comment]:
        return [
            Comment(
                one.path,
                one.original_line,
                one.side or "RIGHT",
                one.body,
                one.original_start_line,
                one.id,
                one.pull_request_review_id,
                login_of(one.user),
                thread=one.in_reply_to_id or one.id,
            )
            for one in self._pages(f"{self._pull}/comments", _Comment)
        ]

    def to_dismiss(self, review: Review, message: str) -> Request:
        return Request("PUT", f"{self._pull}/reviews/{review.id}/dismissals", {"message": message})

    def to_remove(self, review: Review, comments: Sequence[Comment], epitaph: str) -> list[Request]:
        deletions = [Request("DELETE", f"{self._repository}/pulls/comments/{comment.id}") for comment in comments]
        return [*deletions, Request("PUT", f"{self._pull}/reviews/{review.id}", {"body": epitaph})]

    def _submitted(self, submission: Submission) -> dict[str, Any]:
        comments = [
            {"path": one.path, "line": one.line, "side": one.side, "body": one.body}
            | ({"start_line": one.start_line, "start_side": one.side} if one.start_line else {})
            for one in submission.comments
        ]
        return {"event": submission.event, "body": submission.body, "comments": comments}

    def _pages(self, path: str, item: type[Item]) -> Iterator[Item]:
        reply = self.api.get(path, per_page=100)
        for _ in range(MAX_PAGES):
            yield from reply.read_as(list[item])  # type: ignore[valid-type]
            if not (link := reply.response.links.get("next", {}).get("url")):
                return
            self.api.require_own(link, "next page")
            reply = self.api.get(link)
        raise Unavailable(f"GitHub's list has more than {MAX_PAGES:,} pages.")

    def _login_of_a_token_that_may_not_ask(self) -> str:
        return "github-actions[bot]"


def _quoted(path: str) -> str:
    """As git quotes a name."""
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in path.encode())
    return f'"{"".join(plain)}"'
