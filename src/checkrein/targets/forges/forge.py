"""One pull request on a forge, in terms that GitHub and Gitea share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from checkrein.errors import NotFound
from checkrein.http_client import Rejection, TooLarge
from checkrein.review.diff.file import Diff
from checkrein.targets.forges.address import PullAddress
from checkrein.targets.forges.api import Api, Request
from checkrein.targets.forges.config import ForgeConfig
from checkrein.targets.forges.resources import (
    Comment,
    Commit,
    Dismissal,
    IssueComment,
    ListedPull,
    Pull,
    Review,
    Submission,
    Thread,
    User,
    login_of,
)

Item = TypeVar("Item")

MAX_PAGES = 1000
LOCK_SECONDS = 120
"""How long a write waits for another to the same pull request."""


class Forge(ABC):
    name: ClassVar[str]
    write_gap: ClassVar[float] = 0
    most_inline: ClassVar[int]
    """Comments in one review."""
    undo_leaves: ClassVar[str]
    shows_ranges: ClassVar[bool]
    keeps_reviews: ClassVar[bool]
    """A submitted review can only be emptied, not deleted."""
    resolving_needs: ClassVar[str]
    """What to say when a thread can't be resolved."""
    discussion_needs: ClassVar[str]
    """What to say when the pull request's discussion can't be read or written."""
    _latest_first: ClassVar[dict[str, str]]

    def __init__(self, address: PullAddress, config: ForgeConfig) -> None:
        self.address, self.config = address, config
        self.api = Api(self.name, config.api_url or address.usual_api_url, config.token_for(address), self.write_gap)
        self.unread: set[str] = set()
        """The parts of the discussion that the token turned out not to be allowed to read."""
        self._repository = f"repos/{address.repository}"
        self._pull = f"{self._repository}/pulls/{address.number}"
        self._issue = f"{self._repository}/issues/{address.number}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    @cached_property
    def pull(self) -> Pull:
        try:
            return self.api.get(self._pull).read_as(Pull)
        except Rejection as rejection:
            if rejection.status != 404:
                raise
            raise NotFound(f"{self.address.url} doesn't exist, or the token may not see it.") from None

    @cached_property
    def login(self) -> str:
        if self.config.login:
            return self.config.login.lower()
        try:
            return login_of(self.api.get("user").read_as(User))
        except Rejection as rejection:
            if rejection.status != 403:
                raise
            return self._login_of_a_token_that_may_not_ask()

    def head_has_moved(self) -> bool:
        """Since `pull` was read."""
        return self.api.get(self._pull).read_as(Pull).head.sha != self.pull.head.sha

    def find_commit(self, start: str) -> str | None:
        """The pull request's commit whose hash starts so."""
        if self.pull.head.sha.startswith(start):
            return self.pull.head.sha
        commits = self._pages(f"{self._pull}/commits", Commit)
        return next((commit.sha for commit in commits if commit.sha.startswith(start)), None)

    def parents_of(self, commit: str) -> list[str]:
        """Empty for a commit that the forge doesn't have."""
        try:
            found = self.api.get(f"{self._repository}/git/commits/{commit}").read_as(Commit)
        except Rejection as rejection:
            if rejection.status not in (403, 404, 422):
                raise
            return []
        return [parent.sha for parent in found.parents]

    def pulls_updated_since(self, since: datetime) -> Iterator[int]:
        """The numbers of the repository's pull requests, open or not."""
        for pull in self._pages(f"{self._repository}/pulls", ListedPull, state="all", **self._latest_first):
            if pull.updated_at < since:
                return
            yield pull.number

    def issue_comments(self) -> list[IssueComment]:
        """The comments that belong to no review."""
        return self._if_allowed("comments", self._issue_comments)

    def write(self, request: Request) -> None:
        """For a request whose answer says only whether it worked."""
        self.api.write(request)

    def to_submit(self, submission: Submission) -> Request:
        pinned = {"commit_id": submission.commit} if submission.commit else {}
        return Request("POST", f"{self._pull}/reviews", pinned | self._submitted(submission))

    def to_delete(self, review: Review) -> Request:
        return Request("DELETE", f"{self._pull}/reviews/{review.id}")

    def to_set_comment(self, existing: IssueComment | None, body: str | None) -> Request:
        """Creates it, edits it or, with no body, deletes it."""
        if existing is None:
            return Request("POST", f"{self._issue}/comments", {"body": body})
        path = f"{self._repository}/issues/comments/{existing.id}"
        return Request("DELETE", path) if body is None else Request("PATCH", path, {"body": body})

    @abstractmethod
    def diff(self, commit: str) -> Diff:
        """The diff in which a comment pinned to this commit is shown. Its warnings say what it leaves out."""

    @abstractmethod
    def file(self, commit: str, path: str) -> bytes | None: ...

    @abstractmethod
    def reviews(self) -> list[Review]:
        """Oldest first."""

    @abstractmethod
    def comments(self, reviews: Sequence[Review]) -> list[Comment]:
        """All the inline comments, given all the reviews."""

    @abstractmethod
    def threads(self, comments: Sequence[Comment]) -> dict[int, Thread]:
        """Those that these comments began, by the comment's id."""

    @abstractmethod
    def downvoters(self, comment: Comment) -> list[str]:
        """Who gave it a thumbs-down."""

    @abstractmethod
    def dismissals(self) -> list[Dismissal]:
        """Of whole reviews, oldest first."""

    @abstractmethod
    def has_write_access(self, login: str, *, resolved_a_thread: bool = False) -> bool:
        """False also if the forge won't say."""

    @abstractmethod
    def to_resolve(self, thread: Thread, *, resolved: bool) -> Request: ...

    @abstractmethod
    def to_dismiss(self, review: Review, message: str) -> Request: ...

    @abstractmethod
    def to_remove(self, review: Review, comments: Sequence[Comment], withdrawal_notice: str) -> list[Request]:
        """`withdrawal_notice` replaces the body of a review that the forge keeps."""

    @abstractmethod
    def _submitted(self, submission: Submission) -> dict[str, Any]: ...

    @abstractmethod
    def _pages(self, path: str, item: type[Item], **query: str) -> Iterator[Item]: ...

    @abstractmethod
    def _issue_comments(self) -> list[IssueComment]: ...

    @abstractmethod
    def _login_of_a_token_that_may_not_ask(self) -> str: ...

    def _if_allowed(self, what: str, read: Callable[[], list[Item]]) -> list[Item]:
        """A token that can post reviews still can when it may not read the rest."""
        if what not in self.unread:
            try:
                return read()
            except Rejection as rejection:
                if rejection.status not in (403, 404):
                    raise
                self.unread.add(what)
        return []

    def _raw(self, path: str, accept: str, **query: str) -> bytes | None:
        try:
            return self.api.get(path, accept, **query).content
        except TooLarge:
            return None
        except Rejection as rejection:
            if rejection.status in (403, 404, 406, 413, 422):  # Missing, or too large.
                return None
            raise
