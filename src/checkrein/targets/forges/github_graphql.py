"""What GitHub offers only through GraphQL: an App's own login, and whether a thread is resolved."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

from checkrein.errors import Unavailable
from checkrein.http_client import Rejection, Reply
from checkrein.targets.forges.api import Api, Request
from checkrein.targets.forges.forge import MAX_PAGES
from checkrein.targets.forges.resources import Thread, User, login_of

Data = TypeVar("Data")

_THREADS = """\
query($pull: ID!, $after: String) { node(id: $pull) { ... on PullRequest {
  reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { id } } }
} } } }"""
_STATUSES = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404, "RATE_LIMITED": 429}


class _Error(msgspec.Struct):
    message: str = ""
    type: str = ""


class _Envelope(msgspec.Struct):
    data: object = None
    errors: list[_Error] = []


class _Viewer(msgspec.Struct):
    viewer: User


class _Node(msgspec.Struct):
    id: str


class _Comments(msgspec.Struct):
    nodes: list[_Node]


class _Thread(msgspec.Struct, rename="camel"):
    id: str
    is_resolved: bool
    comments: _Comments
    resolved_by: User | None = None


class _PageInfo(msgspec.Struct, rename="camel"):
    has_next_page: bool
    end_cursor: str | None = None


class _Threads(msgspec.Struct, rename="camel"):
    page_info: _PageInfo
    nodes: list[_Thread]


class _Pull(msgspec.Struct, rename="camel"):
    review_threads: _Threads


class _FoundPull(msgspec.Struct):
    node: _Pull


class GraphQL:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.url = f"{api.url.removesuffix('/v3')}/graphql"

    def viewer(self) -> str:
        return login_of(self._query(_Viewer, "query { viewer { login } }").viewer)

    def threads(self, pull_id: str) -> Iterator[tuple[str, Thread]]:
        """Each with the node id of its first comment."""
        after = None
        for _ in range(MAX_PAGES):
            page = self._query(_FoundPull, _THREADS, pull=pull_id, after=after).node.review_threads
            for one in page.nodes:
                thread = Thread(one.id, login_of(one.resolved_by) if one.is_resolved else None)
                yield from ((first.id, thread) for first in one.comments.nodes)
            if not page.page_info.has_next_page:
                return
            after = page.page_info.end_cursor
        raise Unavailable(f"GitHub's list has more than {MAX_PAGES:,} pages.")

    def to_resolve(self, thread: Thread, *, resolved: bool) -> Request:
        verb = "resolveReviewThread" if resolved else "unresolveReviewThread"
        mutation = f"mutation($thread: ID!) {{ {verb}(input: {{threadId: $thread}}) {{ thread {{ id }} }} }}"
        return Request("POST", self.url, {"query": mutation, "variables": {"thread": thread.id}})

    def _query(self, form: type[Data], query: str, **variables: str | None) -> Data:
        data = data_in(self._api.read(Request("POST", self.url, {"query": query, "variables": variables})))
        try:
            return msgspec.convert(data, form)
        except msgspec.ValidationError as error:
            raise Unavailable(f"The answer from {self.url} isn't GitHub's ({error}).") from None


def data_in(reply: Reply) -> object:
    """GraphQL reports its errors with the status 200."""
    envelope = reply.read_as(_Envelope)
    for error in envelope.errors:
        raise Rejection("GitHub", _STATUSES.get(error.type, 422), error.message)
    return envelope.data
