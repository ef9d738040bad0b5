"""GitHub's API for one pull request, refusing what GitHub is documented or reported to refuse."""

import re
from datetime import UTC, datetime
from subprocess import CalledProcessError
from urllib.parse import unquote, urlsplit

import unidiff

from tests.support.gitea import REPOSITORY
from tests.support.github_discussion import APPS, Discussion, Refusal, find, is_write, login_of, query_of, token_of

_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
_COMMENT_FIELDS = {"path", "body", "line", "side", "start_line", "start_side"}


class GitHub(Discussion):
    """As with Gitea's accounts, of those who review only `maintainer` may dismiss, if the branch is protected."""

    def __init__(self, repository, base):
        super().__init__()
        self.repository, self.base, self.head = repository, base, repository.head
        self.reviews, self.is_renamed = [], False
        self.state, self.is_protected, self.actions_may_approve = "open", False, True
        self.most_files, self.most_listed_files = 300, 3000
        self.trial_merge, self.updated_at = None, datetime.now(UTC).isoformat()

    def answer(self, asked):
        url = urlsplit(asked.path)
        if self.is_renamed and f"/repos/{REPOSITORY}/" in url.path:
            moved = asked.path.replace(f"/repos/{REPOSITORY}/", "/repositories/9/")
            status = 301 if asked.method == "GET" else 307
            return status, {"message": "Moved"}, {"location": f"http://{asked.headers['host']}{moved}"}
        path = re.sub(f"^/api/(v3/)?(repos/{REPOSITORY}/|repositories/9/)?", "", url.path)
        routes = self.routes() | {
            "GET user": self._user,
            "GET pulls": lambda asked: self.page(asked, [{"number": 1, "updated_at": self.updated_at}]),
            "GET pulls/1": self._pull,
            r"GET pulls/1/reviews/(\d+)/comments": self._comments_of,
            r"GET git/commits/(\w+)": self._commit,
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
            if token_of(asked) not in ("author", "bot", "colleague", "maintainer", "read-only", "app"):
                raise Refusal(401, "Bad credentials")
            if is_write(asked) and token_of(asked) == "read-only":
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
        names = {"node_id": f"C_{own['id']}", "html_url": f"#comment-{own['id']}", "reactions": {"-1": 0}}
        self.comments.append(fields | places | own | names | {"body": fields["body"].strip()})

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
        if token_of(asked) in APPS:
            raise Refusal(403, "Resource not accessible by integration")
        return 200, {"login": login_of(asked)}

    def _pull(self, asked):
        if "diff" in asked.headers["accept"]:
            return self._compare(asked, self.base, self.head)
        ends = {"head": {"sha": self.head}, "base": {"sha": self.base}, "node_id": "PR_1"}
        return 200, ends | {"state": self.state, "user": {"login": "author"}, "changed_files": len(self._files())}

    def _commit(self, asked, sha):
        if sha != self.trial_merge:
            raise Refusal(404, "Not Found")
        return 200, {"sha": sha, "parents": [{"sha": self.base}, {"sha": self.head}]}

    def _comments_of(self, asked, review_id):
        return self.page(asked, [one for one in self.comments if one["pull_request_review_id"] == int(review_id)])

    def _compare(self, asked, base, commit):
        diff = self._diff(commit)
        if diff.count("\n") > 20_000 or diff.count("diff --git") > self.most_files:
            raise Refusal(406, "Sorry, the diff exceeded the maximum number of files or lines.")
        return 200, diff.encode()

    def _content(self, asked, path):
        try:
            return 200, self.repository.git("show", f"{query_of(asked)['ref']}:{unquote(path)}").encode()
        except CalledProcessError:
            raise Refusal(404, "Not Found") from None

    def _list(self, asked, name):
        items = {
            "files": lambda: self._files()[: self.most_listed_files],
            "commits": lambda: [{"sha": sha} for sha in self._commits()],
            "reviews": lambda: self.reviews,
            "comments": lambda: [one for one in self.comments if one["pull_request_review_id"] not in self._pending()],
        }[name]()
        return self.page(asked, items)

    def _pending(self):
        return {one["id"]: one["user"]["login"] for one in self.reviews if one["state"] == "PENDING"}

    def _submit(self, asked):
        given, login = asked.json, login_of(asked)
        event, commit = given["event"], given.get("commit_id", self.head)
        if event not in _STATES or commit not in self._commits():
            raise Refusal(422, "The event or the commitOID is not part of the pull request")
        if login in self._pending().values():
            raise Refusal(422, "User can only have one pending review per pull request")
        if len(given["comments"]) > 30:
            raise Refusal(502, "Server Error")
        if event != "APPROVE" and not given.get("body"):
            raise Refusal(422, "Body is required")
        if any(len(one["body"]) > 65_536 for one in (given, *given["comments"])):
            raise Refusal(422, "Body is too long (maximum is 65536 characters)")
        if event != "COMMENT" and login == "author":
            raise Refusal(422, "Can not approve or request changes on your own pull request")
        if event == "APPROVE" and token_of(asked) == "bot" and not self.actions_may_approve:
            raise Refusal(422, "GitHub Actions is not permitted to approve pull requests.")
        files = {file.path: file for file in unidiff.PatchSet(self._diff(commit))}
        for comment in given["comments"]:
            _check(comment, files.get(comment["path"], ()))
        review = self.add_review(login, _STATES[event], given["body"], commit)
        for comment in given["comments"]:
            self.add_comment(login, review["id"], **comment)
        return 200, review

    def _edit(self, asked, review_id):
        review = find(self.reviews, review_id)
        review["body"] = asked.json["body"]
        return 200, review

    def _dismiss(self, asked, review_id):
        review = find(self.reviews, review_id)
        if self.is_protected and login_of(asked) != "maintainer":
            raise Refusal(403, "Branch protections do not permit dismissing this review")
        if review["state"] not in ("APPROVED", "CHANGES_REQUESTED") or not asked.json.get("message"):
            raise Refusal(422, "Can not dismiss a commented pull request review")
        review["state"] = "DISMISSED"
        dismissed = {"review_id": review["id"], "dismissal_message": asked.json["message"]}
        self.events.append({"actor": {"login": login_of(asked)}, "dismissed_review": dismissed})
        return 200, review

    def _delete_review(self, asked, review_id):
        review = find(self.reviews, review_id)
        if review["state"] != "PENDING":
            raise Refusal(422, "Can not delete a non-pending pull request review")
        self.reviews.remove(review)
        self.comments[:] = [one for one in self.comments if one["pull_request_review_id"] != review["id"]]
        return 200, review

    def _delete_comment(self, asked, comment_id):
        self.comments.remove(find(self.comments, comment_id))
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
