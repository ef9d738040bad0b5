"""GitHub's API for one pull request, refusing what GitHub is documented or reported to refuse."""

import itertools
import re
from subprocess import CalledProcessError
from urllib.parse import parse_qsl, unquote, urlsplit

import unidiff

from tests.support.gitea import REPOSITORY

LOGINS = {"bot": "github-actions[bot]", "read-only": "github-actions[bot]"}
_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
_COMMENT_FIELDS = {"path", "body", "line", "side", "start_line", "start_side"}


class Refusal(Exception):
    def __init__(self, status, *errors):
        self.answer = status, {"message": "Unprocessable Entity" if status == 422 else errors[0], "errors": errors}


class GitHub:
    """As with Gitea's accounts, of those who review only `maintainer` may dismiss, if the branch is protected."""

    def __init__(self, repository, base):
        self.repository, self.base, self.head = repository, base, repository.head
        self.reviews, self.comments, self._ids = [], [], itertools.count(1)
        self.state, self.is_protected, self.actions_may_approve = "open", False, True
        self.page_size, self.most_files, self.most_listed_files = 3, 300, 3000

    def answer(self, asked):
        url = urlsplit(asked.path)
        path = re.sub(f"^/api/v3/(repos/{REPOSITORY}/)?", "", url.path)
        routes = {
            "GET user": self._user,
            "GET pulls/1": self._pull,
            "GET pulls/1/(files|commits|reviews|comments)": self._list,
            r"GET compare/(\w+)\.\.\.(\w+)": self._compare,
            "GET contents/(.+)": self._content,
            "POST pulls/1/reviews": self._submit,
            r"PUT pulls/1/reviews/(\d+)": self._edit,
            r"PUT pulls/1/reviews/(\d+)/dismissals": self._dismiss,
            r"DELETE pulls/1/reviews/(\d+)": self._delete_review,
            r"DELETE pulls/comments/(\d+)": self._delete_comment,
        }
        try:
            if _token(asked) not in ("author", "bot", "colleague", "maintainer", "read-only"):
                raise Refusal(401, "Bad credentials")
            if asked.method != "GET" and _token(asked) == "read-only":
                raise Refusal(403, "Resource not accessible by integration")
            for pattern, handle in routes.items():
                if found := re.fullmatch(pattern, f"{asked.method} {path}"):
                    return handle(asked, *found.groups())
            raise Refusal(404, "Not Found")
        except Refusal as refusal:
            return refusal.answer

    def add_comment(self, login, review_id, **fields):
        places = {"original_line": fields.get("line"), "original_start_line": fields.get("start_line")}
        own = {"id": next(self._ids), "user": {"login": login}, "pull_request_review_id": review_id}
        self.comments.append(fields | places | own | {"body": fields["body"].strip()})

    def add_review(self, login, state, body="", commit=None):
        review = {"id": next(self._ids), "user": {"login": login}, "state": state, "body": body.strip()}
        self.reviews.append(review | {"commit_id": commit or self.head, "html_url": f"#review-{review['id']}"})
        return self.reviews[-1]

    def _diff(self, commit):
        return self.repository.git("-c", "core.quotePath=false", "diff", f"{self.base}...{commit}")

    def _commits(self):
        return self.repository.git("rev-list", f"{self.base}..{self.head}").split()

    def _files(self):
        return [
            {
                "filename": file.path,
                "status": "added" if file.is_added_file else "removed" if file.is_removed_file else "modified",
                "changes": file.added + file.removed,
            }
            | ({"patch": "".join(map(str, file)).rstrip("\n")} if 0 < file.added + file.removed < 3000 else {})
            for file in unidiff.PatchSet(self._diff(self.head))
        ]

    def _user(self, asked):
        if _token(asked) in LOGINS:
            raise Refusal(403, "Resource not accessible by integration")
        return 200, {"login": _login(asked)}

    def _pull(self, asked):
        if "diff" in asked.headers["accept"]:
            return self._compare(asked, self.base, self.head)
        ends = {"head": {"sha": self.head}, "base": {"sha": self.base}}
        return 200, ends | {"state": self.state, "user": {"login": "author"}, "changed_files": len(self._files())}

    def _compare(self, asked, base, commit):
        diff = self._diff(commit)
        if diff.count("\n") > 20_000 or diff.count("diff --git") > self.most_files:
            raise Refusal(406, "Sorry, the diff exceeded the maximum number of files or lines.")
        return 200, diff.encode()

    def _content(self, asked, path):
        try:
            return 200, self.repository.git("show", f"{_query(asked)['ref']}:{unquote(path)}").encode()
        except CalledProcessError:
            raise Refusal(404, "Not Found") from None

    def _list(self, asked, name):
        items = {
            "files": lambda: self._files()[: self.most_listed_files],
            "commits": lambda: [{"sha": sha} for sha in self._commits()],
            "reviews": lambda: self.reviews,
            "comments": lambda: self.comments,
        }[name]()
        page = int(_query(asked).get("page", 1))
        link = f'<http://{asked.headers["host"]}{urlsplit(asked.path).path}?page={page + 1}>; rel="next"'
        more = {"link": link} if page * self.page_size < len(items) else {}
        return 200, items[(page - 1) * self.page_size : page * self.page_size], more

    def _submit(self, asked):
        given, login = asked.json, _login(asked)
        event, commit = given["event"], given.get("commit_id", self.head)
        if event not in _STATES or commit not in self._commits():
            raise Refusal(422, "The event or the commitOID is not part of the pull request")
        if event != "APPROVE" and not given.get("body"):
            raise Refusal(422, "Body is required")
        if any(len(one["body"]) > 65_536 for one in (given, *given["comments"])):
            raise Refusal(422, "Body is too long (maximum is 65536 characters)")
        if event != "COMMENT" and login == "author":
            raise Refusal(422, "Can not approve or request changes on your own pull request")
        if event == "APPROVE" and _token(asked) == "bot" and not self.actions_may_approve:
            raise Refusal(422, "GitHub Actions is not permitted to approve pull requests.")
        files = {file.path: file for file in unidiff.PatchSet(self._diff(commit))}
        for comment in given["comments"]:
            _check(comment, files.get(comment["path"], ()))
        review = self.add_review(login, _STATES[event], given["body"], commit)
        for comment in given["comments"]:
            self.add_comment(login, review["id"], **comment)
        return 200, review

    def _edit(self, asked, review_id):
        review = _find(self.reviews, review_id)
        review["body"] = asked.json["body"]
        return 200, review

    def _dismiss(self, asked, review_id):
        review = _find(self.reviews, review_id)
        if self.is_protected and _login(asked) != "maintainer":
            raise Refusal(403, "Branch protections do not permit dismissing this review")
        if review["state"] not in ("APPROVED", "CHANGES_REQUESTED") or not asked.json.get("message"):
            raise Refusal(422, "Can not dismiss a commented pull request review")
        review["state"] = "DISMISSED"
        return 200, review

    def _delete_review(self, asked, review_id):
        raise Refusal(422, "Can not delete a non-pending pull request review")

    def _delete_comment(self, asked, comment_id):
        self.comments.remove(_find(self.comments, comment_id))
        return 204, b""


def _check(comment, hunks):
    def hunk_of(line, side):
        for number, hunk in enumerate(hunks):
            lines = [one.source_line_no for one in hunk if one.is_removed]
            if line in (lines if side == "LEFT" else [one.target_line_no for one in hunk]):
                return number
        raise Refusal(422, "Line could not be resolved")

    if set(comment) - _COMMENT_FIELDS:
        raise Refusal(422, "Field is not defined on DraftPullRequestReviewComment")
    last = hunk_of(comment["line"], comment["side"])
    if "start_line" in comment and (
        comment["start_line"] >= comment["line"] or hunk_of(comment["start_line"], comment["start_side"]) != last
    ):
        raise Refusal(422, "start_line must precede the end line, and be part of the same hunk")


def _find(items, id_):
    found = [item for item in items if item["id"] == int(id_)]
    if not found:
        raise Refusal(404, "Not Found")
    return found[0]


def _token(asked):
    return asked.headers.get("authorization", "").removeprefix("Bearer token-of-")


def _login(asked):
    return LOGINS.get(_token(asked), _token(asked))


def _query(asked):
    return dict(parse_qsl(urlsplit(asked.path).query))
