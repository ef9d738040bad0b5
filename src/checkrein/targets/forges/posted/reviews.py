"""The reviews on a pull request, and which of them are Checkrein's."""

from typing import NamedTuple

from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.markers import Marked, is_as_signed, signature
from checkrein.targets.forges.resources import Comment, Review

STAYS_LIFTED = "An earlier block or approval that it lifted may not come back: review again to restore it."


class Posted(NamedTuple):
    """A review of Checkrein's that hasn't been withdrawn."""

    review: Review
    marks: dict[str, str]
    comments: dict[str, Comment]
    """By the id in each one's marker."""
    replies: list[Comment]

    @property
    def lasting_effects(self) -> list[str]:
        return [STAYS_LIFTED] if self.marks.get("lifts") else []

    @property
    def id(self) -> str:
        return self.marks.get("id", "")

    @property
    def agent(self) -> str:
        return self.marks.get("agent", "")

    @property
    def edits(self) -> int:
        bodies = (self.review.body, *(comment.body for comment in self.comments.values()))
        return sum(not is_as_signed(body) for body in bodies)


class PostedReviews:
    """A marker counts only under the login that posts, since anyone can paste one."""

    def __init__(self, forge: Forge, login: str) -> None:
        everyones = forge.reviews()
        self._everyones = everyones
        self.own = [review for review in everyones if review.author == login]
        self._comments = forge.comments(everyones) if self.own else []
        self.login = login
        signed = ((review, signature(review.body, "review")) for review in self.own if review.state != "PENDING")
        self.posted = [self._posted(review, marked) for review, marked in signed if marked]

    def find(self, review_id: str) -> Posted | None:
        return next((one for one in reversed(self.posted) if one.id == review_id), None)

    def by(self, agent: str) -> list[Posted]:
        return [one for one in self.posted if one.agent == agent]

    def in_force(self, state: str) -> list[tuple[Review, str | None]]:
        """The login's approvals or blocks that nothing has replaced, each with its agent if Checkrein posted it."""
        found: list[Review] = []
        for review in self.own:
            if review.state == state:
                found.append(review)
            elif review.state in ("APPROVE", "REQUEST_CHANGES"):
                found.clear()
        marks = (signature(review.body, "review", "withdrawn") for review in found)
        return [
            (review, marked.fields.get("agent") if marked else None)
            for review, marked in zip(found, marks, strict=True)
        ]

    @property
    def is_blocking(self) -> bool:
        """A forge counts only a login's last approval or block, even if that was dismissed."""
        decisive = (one.state for one in reversed(self.own) if one.state in ("APPROVE", "REQUEST_CHANGES", "DISMISSED"))
        return next(decisive, None) == "REQUEST_CHANGES"

    def comments_of(self, review: Review) -> list[Comment]:
        return [comment for comment in self._comments if comment.review_id == review.id]

    def replies_to(self, comment: Comment) -> list[Comment]:
        """Gitea knows a thread only by its line, but keeps a reply in the review that it answers."""
        others = {one.review.id for one in self.posted} - {comment.review_id}
        return [
            one
            for one in self._comments
            if one.thread == comment.thread
            and one.id > comment.id
            and one.review_id not in others
            and not self.is_ours(one)
        ]

    def hint_at_other_logins(self, agent: str) -> str:
        """For someone who uses their own token, and finds none of the agent's reviews."""
        marked = ((review.author, signature(review.body, "review")) for review in self._everyones)
        others = {author for author, mark in marked if mark and mark.fields.get("agent") == agent} - {self.login}
        return (
            f"{min(others)} has posted reviews by {agent}. To use those, add --login {min(others)}." if others else ""
        )

    def is_ours(self, comment: Comment) -> bool:
        return comment.author == self.login and signature(comment.body, "remark") is not None

    def _posted(self, review: Review, marked: Marked) -> Posted:
        comments: dict[str, Comment] = {}
        replies = []
        for comment in self.comments_of(review):
            found = signature(comment.body, "remark") if self.is_ours(comment) else None
            if found is None or comments.setdefault(found.fields.get("id", ""), comment) is not comment:
                replies.append(comment)
        threads = {comment.thread: comment.id for comment in comments.values()}
        replies += [
            one
            for one in self._comments
            if one.review_id != review.id and one.id > threads.get(one.thread, one.id) and not self.is_ours(one)
        ]
        return Posted(review, marked.fields, comments, replies)
