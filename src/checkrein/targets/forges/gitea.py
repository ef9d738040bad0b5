"""Gitea."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import quote

import msgspec

from checkrein.errors import Unavailable
from checkrein.http_client import Rejection
from checkrein.review.diff.file import Diff
from checkrein.review.diff.parser import parse_diff
from checkrein.targets.forges.api import Request
from checkrein.targets.forges.forge import MAX_PAGES, Forge, Item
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

_STATES: dict[str, State] = {
    "APPROVED": "APPROVE",
    "REQUEST_CHANGES": "REQUEST_CHANGES",
    "COMMENT": "COMMENT",
    "PENDING": "PENDING",
}


class _Review(msgspec.Struct):
    id: int
    state: str
    dismissed: bool
    comments_count: int
    body: str
    commit_id: str
    html_url: str
    user: User | None = None


class _Comment(msgspec.Struct):
    id: int
    path: str
    body: str
    position: int
    original_position: int
    user: User | None = None
    resolver: User | None = None
    html_url: str = ""


class _Event(msgspec.Struct):
    id: int
    type: str
    user: User | None = None
    body: str = ""
    review_id: int = 0


class Gitea(Forge):
    name = "Gitea"
    most_inline = 100
    resolving_needs = "Gitea resolves threads through its API only from version 1.26, for an account with write access."
    discussion_needs = "Give the token the scope write:issue."
    _latest_first: ClassVar = {"sort": "recentupdate"}
    shows_ranges = keeps_reviews = False
    undo_leaves = "Gitea deletes the review with its comments. Notifications stay sent."

    def diff(self, commit: str) -> Diff:
        """Gitea shows every comment on the present diff, whichever commit it is pinned to."""
        written = self._raw(f"{self._pull}.diff", "text/plain")
        return Diff({}, ["Gitea gives no diff of the pull request."]) if written is None else parse_diff(written)

    def file(self, commit: str, path: str) -> bytes | None:
        return self._raw(f"{self._repository}/raw/{quote(path, errors='replace')}", "*/*", ref=commit)

    def reviews(self) -> list[Review]:
        return [
            Review(
                one.id,
                login_of(one.user),
                "DISMISSED" if one.dismissed else _STATES.get(one.state, "OTHER"),
                one.commit_id or None,
                one.body,
                one.html_url,
                has_comments=one.comments_count > 0,
            )
            for one in sorted(self._pages(f"{self._pull}/reviews", _Review), key=lambda review: review.id)
        ]

    def comments(self, reviews: Sequence[Review]) -> list[Comment]:
        found = [
            Comment(
                one.path,
                one.position or one.original_position,
                "RIGHT" if one.position else "LEFT",
                one.body,
                id=one.id,
                review_id=review.id,
                author=login_of(one.user),
                thread=(one.path, one.position, one.original_position),
                url=one.html_url,
                resolved_by=login_of(one.resolver) or None,
            )
            for review in reviews
            if review.has_comments
            for one in self.api.get(f"{self._pull}/reviews/{review.id}/comments").read_as(list[_Comment])
        ]
        return sorted(found, key=lambda comment: comment.id)  # Gitea lists them in a random order.

    def threads(self, comments: Sequence[Comment]) -> dict[int, Thread]:
        return {comment.id: Thread(str(comment.id), comment.resolved_by) for comment in comments}

    def downvoters(self, comment: Comment) -> list[str]:
        def reactions() -> list[Reaction]:
            reply = self.api.get(f"{self._repository}/issues/comments/{comment.id}/reactions")
            return reply.read_as(list[Reaction] | None) or []  # type: ignore[arg-type]

        return [login_of(one.user) for one in self._if_allowed("reactions", reactions) if one.content == "-1"]

    def dismissals(self) -> list[Dismissal]:
        events = self._if_allowed("dismissed reviews", self._timeline)
        return [
            Dismissal(one.review_id, login_of(one.user), one.body) for one in events if one.type == "dismiss_review"
        ]

    def has_write_access(self, login: str, *, resolved_a_thread: bool = False) -> bool:
        is_author = login == login_of(self.pull.user)
        if resolved_a_thread and not is_author:
            return True  # Gitea lets only the author, writers and a protected branch's approvers do that.
        try:
            path = f"{self._repository}/collaborators/{quote(login, safe='')}/permission"
            return self.api.get(path).read_as(Permission).can_write
        except Rejection as rejection:
            if rejection.status not in (403, 404):
                raise
        # Only an administrator may ask that. Anyone may list the assignees: the writers and, in an organisation,
        # also the teams that only read. So there it takes more: a branch pushed to the repository itself.
        if login not in self._assignees:
            return False
        base, head = self.pull.base.repo, self.pull.head.repo
        is_a_persons = base is not None and login_of(base.owner) in self._assignees
        return is_a_persons or (is_author and base is not None and head is not None and base.id == head.id)

    def to_resolve(self, thread: Thread, *, resolved: bool) -> Request:
        return Request(
            "POST", f"{self._repository}/pulls/comments/{thread.id}/{'resolve' if resolved else 'unresolve'}"
        )

    def to_dismiss(self, review: Review, message: str) -> Request:
        return Request("POST", f"{self._pull}/reviews/{review.id}/dismissals", {"message": message})

    def to_remove(self, review: Review, comments: Sequence[Comment], withdrawal_notice: str) -> list[Request]:
        return [self.to_delete(review)]

    def _submitted(self, submission: Submission) -> dict[str, Any]:
        comments = [
            {"path": one.path, "new_position" if one.side == "RIGHT" else "old_position": one.line, "body": one.body}
            for one in submission.comments
        ]
        event = "APPROVED" if submission.event == "APPROVE" else submission.event  # APPROVE would leave a draft.
        return {"event": event, "body": submission.body, "comments": comments}

    def _pages(self, path: str, item: type[Item], **query: str) -> Iterator[Item]:
        """A page comes short, or even empty, where it had others' drafts, so its length says nothing of the end."""
        size = 50
        for page in range(1, MAX_PAGES):
            reply = self.api.get(path, page=page, limit=size, **query)
            items: list[Item] = reply.read_as(list[item])  # type: ignore[valid-type]
            yield from items
            total = reply.response.headers.get("x-total-count", "")
            total_count = int(total) if total.isdecimal() else 0
            if (page == 1 and len(items) >= total_count > 0) or (not items and page * size >= total_count):
                return
        raise Unavailable(f"Gitea's list has more than {MAX_PAGES:,} pages.")

    def _timeline(self) -> list[_Event]:
        """Its total is only that of the page, and a page with nothing is null."""
        events: dict[int, _Event] = {}
        for page in range(1, MAX_PAGES):
            reply = self.api.get(f"{self._issue}/timeline", page=page, limit=50)
            listed: list[_Event] = reply.read_as(list[_Event] | None) or []  # type: ignore[arg-type]
            if all(event.id in events for event in listed):
                return list(events.values())
            events |= {event.id: event for event in listed}
        raise Unavailable(f"Gitea's list has more than {MAX_PAGES:,} pages.")

    def _issue_comments(self) -> list[IssueComment]:
        return self.api.get(f"{self._issue}/comments").read_as(list[IssueComment])

    @cached_property
    def _assignees(self) -> set[str]:
        path = f"{self._repository}/assignees"
        return set(map(login_of, self._if_allowed("collaborators", lambda: self.api.get(path).read_as(list[User]))))

    def _login_of_a_token_that_may_not_ask(self) -> str:
        raise Unavailable("Gitea won't say whose token this is. Give it the scope read:user, or name its login.")
