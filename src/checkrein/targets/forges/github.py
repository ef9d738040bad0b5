"""GitHub, and GitHub Enterprise."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import quote

import msgspec

from checkrein.errors import Unavailable
from checkrein.http_client import Rejection
from checkrein.review.diff.file import Diff
from checkrein.review.diff.parser import parse_diff
from checkrein.review.findings.finding import Side
from checkrein.targets.forges.api import Request
from checkrein.targets.forges.forge import MAX_PAGES, Forge, Item
from checkrein.targets.forges.github_files import ListedFile
from checkrein.targets.forges.github_graphql import GraphQL, data_in
from checkrein.targets.forges.resources import (
    Comment,
    Dismissal,
    IssueComment,
    Permission,
    Reaction,
    Review,
    State,
    Submission,
    Thread,
    User,
    login_of,
)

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
    node_id: str = ""
    html_url: str = ""
    reactions: dict[str, Any] | None = None


class _DismissedReview(msgspec.Struct):
    review_id: int
    dismissal_message: str | None = None


class _Event(msgspec.Struct):
    actor: User | None = None
    dismissed_review: _DismissedReview | None = None


class GitHub(Forge):
    name = "GitHub"
    write_gap = 1.0
    most_inline = 30  # With many more, GitHub times out and answers 502, however often it is asked.
    resolving_needs = "GitHub lets a token resolve threads only if it may also write the repository's contents."
    discussion_needs = "Give the token write access to pull requests."
    _latest_first: ClassVar = {"sort": "updated", "direction": "desc"}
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
        files = list(self._pages(f"{self._pull}/files", ListedFile))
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
        listed = {one.id: one for one in self._pages(f"{self._pull}/comments", _Comment)}
        for draft in (review for review in reviews if review.state == "PENDING"):  # The list leaves theirs out.
            listed |= {one.id: one for one in self._pages(f"{self._pull}/reviews/{draft.id}/comments", _Comment)}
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
                url=one.html_url,
                node_id=one.node_id,
                may_have_downvotes=bool(one.reactions and one.reactions.get("-1")),
            )
            for one in listed.values()
        ]

    def threads(self, comments: Sequence[Comment]) -> dict[int, Thread]:
        found = dict(self._if_allowed("resolved threads", lambda: list(self._graphql.threads(self.pull.node_id))))
        return {comment.id: found[comment.node_id] for comment in comments if comment.node_id in found}

    def downvoters(self, comment: Comment) -> list[str]:
        path = f"{self._repository}/pulls/comments/{comment.id}/reactions"
        reactions = self._if_allowed("reactions", lambda: list(self._pages(path, Reaction, content="-1")))
        return [login_of(one.user) for one in reactions]

    def dismissals(self) -> list[Dismissal]:
        events = self._if_allowed("dismissed reviews", lambda: list(self._pages(f"{self._issue}/events", _Event)))
        return [
            Dismissal(review.review_id, login_of(event.actor), review.dismissal_message or "")
            for event in events
            if (review := event.dismissed_review)
        ]

    def has_write_access(self, login: str, *, resolved_a_thread: bool = False) -> bool:
        if resolved_a_thread and login != login_of(self.pull.user):
            return True  # Only the author may resolve a thread without it.
        try:
            path = f"{self._repository}/collaborators/{quote(login, safe='')}/permission"
            return self.api.get(path).read_as(Permission).can_write
        except Rejection as rejection:
            if rejection.status not in (403, 404):
                raise
            if rejection.status == 403:
                self.unread.add("collaborators")
            return False

    def write(self, request: Request) -> None:
        reply = self.api.write(request)
        if request.path == self._graphql.url:
            data_in(reply)

    def to_resolve(self, thread: Thread, *, resolved: bool) -> Request:
        return self._graphql.to_resolve(thread, resolved=resolved)

    def to_dismiss(self, review: Review, message: str) -> Request:
        return Request("PUT", f"{self._pull}/reviews/{review.id}/dismissals", {"message": message})

    def to_remove(self, review: Review, comments: Sequence[Comment], withdrawal_notice: str) -> list[Request]:
        deletions = [Request("DELETE", f"{self._repository}/pulls/comments/{comment.id}") for comment in comments]
        return [*deletions, Request("PUT", f"{self._pull}/reviews/{review.id}", {"body": withdrawal_notice})]

    def _submitted(self, submission: Submission) -> dict[str, Any]:
        comments = [
            {"path": one.path, "line": one.line, "side": one.side, "body": one.body}
            | ({"start_line": one.start_line, "start_side": one.side} if one.start_line else {})
            for one in submission.comments
        ]
        return {"event": submission.event, "body": submission.body, "comments": comments}

    def _pages(self, path: str, item: type[Item], **query: str) -> Iterator[Item]:
        reply = self.api.get(path, per_page=100, **query)
        for _ in range(MAX_PAGES):
            yield from reply.read_as(list[item])  # type: ignore[valid-type]
            if not (link := reply.response.links.get("next", {}).get("url")):
                return
            self.api.require_own(link, "next page")
            reply = self.api.get(link)
        raise Unavailable(f"GitHub's list has more than {MAX_PAGES:,} pages.")

    def _issue_comments(self) -> list[IssueComment]:
        return list(self._pages(f"{self._issue}/comments", IssueComment))

    def _login_of_a_token_that_may_not_ask(self) -> str:
        """An App's token, of which an Actions job's is one."""
        try:
            return self._graphql.viewer()
        except Rejection as rejection:
            if rejection.status not in (403, 404):
                raise
            return "github-actions[bot]"  # If this is wrong, the answer to the post says so.

    @cached_property
    def _graphql(self) -> GraphQL:
        return GraphQL(self.api)
