"""The part of the stand-in for GitHub in which people answer a review: comments, threads, reactions and rights."""

import itertools
from urllib.parse import parse_qsl, urlencode, urlsplit

APPS = {"bot": "github-actions[bot]", "read-only": "github-actions[bot]", "app": "shop-review[bot]"}
"""The logins of the tokens that get 403 from `GET /user`."""
_PERMISSIONS = {"author": "admin", "maintainer": "write"}


class Refusal(Exception):
    def __init__(self, status, *errors):
        self.answer = status, {"message": "Unprocessable Entity" if status == 422 else errors[0], "errors": errors}


class Discussion:
    def __init__(self):
        self.comments, self.issue_comments, self.events, self.downvotes = [], [], [], []
        self.resolvers, self._ids = {}, itertools.count(1)
        self.page_size, self.may_write_contents, self.permissions = 3, True, dict(_PERMISSIONS)

    def routes(self):
        return {
            "POST graphql": self._graphql,
            "GET issues/1/comments": lambda asked: self.page(asked, self.issue_comments),
            "GET issues/1/events": lambda asked: self.page(asked, [{"event": "labeled"}, *self.events]),
            "POST issues/1/comments": self._comment,
            r"(PATCH|DELETE) issues/comments/(\d+)": self._change_comment,
            r"GET pulls/comments/(\d+)/reactions": self._reactions,
            "GET collaborators/(.+)/permission": self._permission,
        }

    def page(self, asked, items):
        query = query_of(asked)
        page = int(query.get("page", 1))
        url = f"http://{asked.headers['host']}{urlsplit(asked.path).path}?{urlencode(query | {'page': page + 1})}"
        more = {"link": f'<{url}>; rel="next"'} if page * self.page_size < len(items) else {}
        return 200, items[(page - 1) * self.page_size : page * self.page_size], more

    def _comment(self, asked):
        self.issue_comments.append({"id": next(self._ids), "user": {"login": login_of(asked)}} | _body(asked))
        return 201, self.issue_comments[-1]

    def _change_comment(self, asked, method, comment_id):
        comment = find(self.issue_comments, comment_id)
        if method == "DELETE":
            self.issue_comments.remove(comment)
            return 204, b""
        comment.update(_body(asked))
        return 200, comment

    def _reactions(self, asked, comment_id):
        logins = [login for voted, login in self.downvotes if voted == int(comment_id)]
        return self.page(asked, [{"content": "-1", "user": {"login": login}} for login in logins])

    def _permission(self, asked, login):
        return 200, {"permission": self.permissions.get(login, "read")}

    def _graphql(self, asked):
        """Its errors come with the status 200."""
        query, variables = asked.json["query"], asked.json.get("variables", {})
        if "viewer" in query:
            return 200, {"data": {"viewer": {"login": login_of(asked)}}}
        if "reviewThreads" in query:
            return 200, {"data": {"node": {"reviewThreads": self._threads(int(variables["after"] or 0))}}}
        if not self.may_write_contents:
            return 200, {"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]}
        first = find(self.comments, variables["thread"].removeprefix("T_"))
        self.resolvers[first["id"]] = None if "unresolveReviewThread" in query else login_of(asked)
        return 200, {"data": {}}

    def _threads(self, start):
        firsts, end = [one for one in self.comments if "in_reply_to_id" not in one], start + self.page_size
        nodes = [
            {
                "id": f"T_{one['id']}",
                "isResolved": bool(login := self.resolvers.get(one["id"])),
                "resolvedBy": {"login": login} if login else None,
                "comments": {"nodes": [{"id": one["node_id"]}]},
            }
            for one in firsts[start:end]
        ]
        return {"pageInfo": {"hasNextPage": end < len(firsts), "endCursor": str(end)}, "nodes": nodes}


def is_write(asked):
    return asked.json["query"].startswith("mutation") if asked.path.endswith("/graphql") else asked.method != "GET"


def find(items, id_):
    found = [item for item in items if item["id"] == int(id_)]
    if not found:
        raise Refusal(404, "Not Found")
    return found[0]


def token_of(asked):
    return asked.headers.get("authorization", "").removeprefix("Bearer token-of-")


def login_of(asked):
    return APPS.get(token_of(asked), token_of(asked))


def query_of(asked):
    return dict(parse_qsl(urlsplit(asked.path).query))


def _body(asked):
    if len(asked.json["body"]) > 65_536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return {"body": asked.json["body"].strip()}
