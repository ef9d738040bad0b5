"""Gitea."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

import msgspec

from checkrein.errors import Unavailable
from checkrein.review.diff.file import Diff
from checkrein.review.diff.parser import parse_diff
from checkrein.targets.forges.api import Request
from checkrein.targets.forges.forge import MAX_PAGES, Comment, Forge, Item, Review, State, Submission, User, login_of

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


class Gitea(Forge):
    name = "Gitea"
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
            )
            for review in reviews
            if review.has_comments
            for one in self.api.get(f"{self._pull}/reviews/{review.id}/comments").read_as(list[_Comment])
        ]
        return sorted(found, key=lambda comment: comment.id)  # Gitea lists them in a random order.

    def to_dismiss(self, review: Review, message: str) -> Request:
        return Request("POST", f"{self._pull}/reviews/{review.id}/dismissals", {"message": message})

    def to_remove(self, review: Review, comments: Sequence[Comment], epitaph: str) -> list[Request]:
        return [self.to_delete(review)]

    def _submitted(self, submission: Submission) -> dict[str, Any]:
        comments = [
            {"path": one.path, "new_position" if one.side == "RIGHT" else "old_position": one.line, "body": one.body}
            for one in submission.comments
        ]
        event = "APPROVED" if submission.event == "APPROVE" else submission.event  # APPROVE would leave a draft.
        return {"event": event, "body": submission.body, "comments": comments}

    def _pages(self, path: str, item: type[Item]) -> Iterator[Item]:
        """A page comes short, or even empty, where it had others' drafts, so its length says nothing of the end."""
        size = 50
        for page in range(1, MAX_PAGES):
            reply = self.api.get(path, page=page, limit=size)
            items: list[Item] = reply.read_as(list[item])  # type: ignore[valid-type]
            yield from items
            total = reply.response.headers.get("x-total-count", "")
            total_count = int(total) if total.isdecimal() else 0
            if (page == 1 and len(items) >= total_count > 0) or (not items and page * size >= total_count):
                return
        raise Unavailable(f"Gitea's list has more than {MAX_PAGES:,} pages.")

    def _login_of_a_token_that_may_not_ask(self) -> str:
        raise Unavailable("Gitea won't say whose token this is. Give it the scope read:user, or name its login.")
