"""The things on a forge. The structs are read straight from both forges' answers."""

from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from checkrein.review.findings.finding import Side

Event = Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"]
State = Literal["APPROVE", "REQUEST_CHANGES", "COMMENT", "DISMISSED", "PENDING", "OTHER"]


class User(msgspec.Struct):
    login: str


class Commit(msgspec.Struct):
    sha: str
    parents: list["Commit"] = []


class Repository(msgspec.Struct):
    id: int = 0
    owner: User | None = None


class Branch(msgspec.Struct):
    sha: str
    repo: Repository | None = None


class Pull(msgspec.Struct):
    state: str
    head: Branch
    base: Branch
    user: User | None = None
    changed_files: int | None = None
    node_id: str = ""


class ListedPull(msgspec.Struct):
    number: int
    updated_at: datetime


class IssueComment(msgspec.Struct):
    id: int
    body: str = ""
    user: User | None = None
    html_url: str = ""


class Reaction(msgspec.Struct):
    content: str
    user: User | None = None


class Permission(msgspec.Struct):
    permission: str

    @property
    def can_write(self) -> bool:
        return self.permission in ("write", "admin", "owner")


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
    url: str = ""
    node_id: str = ""
    resolved_by: str | None = None
    """Only where the forge lists it with the comment."""
    may_have_downvotes: bool = True


class Thread(NamedTuple):
    id: str
    resolved_by: str | None
    """None while it is open, and empty if the forge doesn't say who."""


class Review(NamedTuple):
    id: int
    author: str
    state: State
    commit: str | None
    body: str
    url: str
    has_comments: bool = True


class Dismissal(NamedTuple):
    review_id: int
    actor: str
    message: str


class Submission(NamedTuple):
    event: Event
    commit: str | None
    body: str
    comments: list[Comment]


def login_of(user: User | None) -> str:
    """Empty for an account that is gone."""
    return user.login.lower() if user else ""
