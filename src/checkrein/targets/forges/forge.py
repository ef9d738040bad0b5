"""One pull request on a forge, in terms that GitHub and Gitea share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import msgspec

from checkrein.errors import NotFound
from checkrein.http_client import Rejection, TooLarge
from checkrein.review.diff.file import Diff
from checkrein.review.findings.finding import Side
from checkrein.targets.forges.address import PullAddress
from checkrein.targets.forges.api import Api, Request
from checkrein.targets.forges.config import ForgeConfig

Item = TypeVar("Item")
Event = Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"]
State = Literal["APPROVE", "REQUEST_CHANGES", "COMMENT", "DISMISSED", "PENDING", "OTHER"]

MAX_PAGES = 1000


class User(msgspec.Struct):
    login: str


class _Tip(msgspec.Struct):
    sha: str


class Pull(msgspec.Struct):
    state: str
    head: _Tip
    base: _Tip
    user: User | None = None
    changed_files: int | None = None


class Comment(NamedTuple):
    path: str
    line: int | None
    side: Side
    body: str
    start_line: int | None = None
    id: int = 0
    review_id: int | None = None
    author: str = ""
    thread: object = None
    """The same for a comment and its replies."""


class Review(NamedTuple):
    id: int
    author: str
    state: State
    commit: str | None
    body: str
    url: str
    has_comments: bool = True


class Submission(NamedTuple):
    event: Event
    commit: str | None
    body: str
    comments: Sequence[Comment]


class Forge(ABC):
    name: ClassVar[str]
    write_gap: ClassVar[float] = 0
    undo_leaves: ClassVar[str]
    shows_ranges: ClassVar[bool]
    keeps_reviews: ClassVar[bool]
    """A submitted review can only be emptied, not deleted."""

    def __init__(self, address: PullAddress, config: ForgeConfig) -> None:
        self.address, self.config = address, config
        self.api = Api(self.name, config.api_url or address.usual_api_url, config.token_for(address), self.write_gap)
        self._repository = f"repos/{address.repository}"
        self._pull = f"{self._repository}/pulls/{address.number}"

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
        return self.api.get(self._pull).read_as(Pull).head != self.pull.head

    def find_commit(self, start: str) -> str | None:
        """The pull request's commit whose hash starts so."""
        if self.pull.head.sha.startswith(start):
            return self.pull.head.sha
        commits = self._pages(f"{self._pull}/commits", _Tip)
        return next((commit.sha for commit in commits if commit.sha.startswith(start)), None)

    def to_submit(self, submission: Submission) -> Request:
        pinned = {"commit_id": submission.commit} if submission.commit else {}
        return Request("POST", f"{self._pull}/reviews", pinned | self._submitted(submission))

    def to_delete(self, review: Review) -> Request:
        return Request("DELETE", f"{self._pull}/reviews/{review.id}")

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
    def to_dismiss(self, review: Review, message: str) -> Request: ...

    @abstractmethod
    def to_remove(self, review: Review, comments: Sequence[Comment], epitaph: str) -> list[Request]:
        """`epitaph` replaces the body of a review that the forge keeps."""

    @abstractmethod
    def _submitted(self, submission: Submission) -> dict[str, Any]: ...

    @abstractmethod
    def _pages(self, path: str, item: type[Item]) -> Iterator[Item]: ...

    @abstractmethod
    def _login_of_a_token_that_may_not_ask(self) -> str: ...

    def _raw(self, path: str, accept: str, **query: str) -> bytes | None:
        try:
            return self.api.get(path, accept, **query).content
        except TooLarge:
            return None
        except Rejection as rejection:
            if rejection.status in (403, 404, 406, 413, 422):  # Missing, or too large.
                return None
            raise


def login_of(user: User | None) -> str:
    """Empty for an account that is gone."""
    return user.login.lower() if user else ""
