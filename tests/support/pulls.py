"""One pull request, on either forge, behind a server that counts requests and can spoil them."""

import json
from contextlib import ExitStack
from typing import NamedTuple

from tests.support.gitea import REPOSITORY
from tests.support.github import GitHub
from tests.support.github_discussion import find, is_write
from tests.support.serving import Asked, serving
from tests.support.site import eventually

OLD = "".join(f"value_{number} = compute({number})\n" for number in range(1, 61))
NEW = (
    OLD.replace("value_5 = compute(5)", "ratio = total / count")
    .replace("value_6 = compute(6)", "cursor = connection.cursor()")
    .replace("value_30 = compute(30)\n", "")
    .replace("value_50 = compute(50)", "os.system(command)")
)
FIXED = NEW.replace("total / count", "total / max(count, 1)")
BLOCKING = {"path": "app.py", "line": 5, "severity": "blocking", "message": "This divides by zero for an empty cart."}
SHELL = BLOCKING | {"line": 49, "message": "The command comes from the request, and reaches a shell."}
ADVISORY = {"path": "app.py", "line": 6, "severity": "advisory", "message": "The cursor is never closed afterwards."}
REMOVED = {"path": "app.py", "line": 30, "side": "LEFT", "severity": "advisory", "message": "Reports still need it."}


class Said(NamedTuple):
    id: int
    body: str
    state: str = ""
    commit: str = ""
    place: tuple = ()
    review: int = 0


class Pull(ExitStack):
    def __init__(self, site, repository, monkeypatch):
        super().__init__()
        self.site, self.repository, self._monkeypatch = site, repository, monkeypatch
        self.asked, self.spoil = [], lambda asked, answer: answer(asked)
        self.origin = self.enter_context(serving(self._tap))

    def _tap(self, asked):
        self.asked.append(asked)
        return self.spoil(asked, self.answer)

    @property
    def writes(self):
        return [asked for asked in self.asked if is_write(asked)]

    def act_as(self, login):
        self._monkeypatch.setenv("CHECKREIN_FORGE_TOKEN", self.token(login))

    def post(self, findings, *options, status=0):
        gating = ("--root", str(self.repository.folder), "--base", "origin/main", "--findings", "-")
        arguments = ("review", "post", "--pr", self.url, *gating, *options, "--json")
        return json.loads(self.site.cli(*arguments, stdin=json.dumps(findings), status=status).stdout)

    def change(self, text):
        """Pushes another version of app.py."""
        self.repository.commit({"app.py": text})
        self.push()

    def rebase(self, files):
        """The base gets a commit with these files, and the pull request is rebased on it and pushed by force."""
        git, head = self.repository.git, self.repository.head
        git("checkout", "--quiet", "--detach", "origin/main")
        git("update-ref", "refs/remotes/origin/main", self.repository.commit(files))
        self.move_base()
        git("rebase", "--quiet", "origin/main", head)
        self.push()

    def summaries(self):
        return [body for body in self.plain_comments() if "Checkrein summary" in body]

    def withdraw(self, *options, status=0):
        return self.site.cli_json("review", "withdraw", "--pr", self.url, *options, status=status)

    def offer_to_agents(self, more="", settings=""):
        forge = f'[forges.ours]\nurl = "{self.origin}"\nrepositories = "author/*"\ntoken = "$OUR_TOKEN"\n{settings}\n'
        self._monkeypatch.setenv("OUR_TOKEN", self.token("bot"))
        self._monkeypatch.delenv("CHECKREIN_FORGE_TOKEN")
        self.site.configure(more + forge)

    def submit(self, findings, **arguments):
        about = {"pull_request": self.url, "commit": self.repository.head}
        return self.site.call("submit_review", findings=findings, **about | arguments)

    def live_reviews(self):
        return [review for review in self.reviews() if "was withdrawn" not in review.body]

    def blocks(self):
        decisive = [review.state for review in self.reviews() if review.state != "comment"]
        return decisive[-1:] == ["block"]


class OnGitHub(Pull):
    def open(self):
        self.forge = GitHub(self.repository, self.repository.git("rev-parse", "origin/main").strip())
        self.url, self.answer = f"{self.origin}/{REPOSITORY}/pull/1", self.forge.answer

    def token(self, login):
        return f"token-of-{login}"

    def push(self):
        self.forge.head = self.repository.head

    def move_base(self):
        self.forge.base = self.repository.head

    def close_it(self):
        self.forge.state = "closed"

    def forbid_dismissing(self):
        self.forge.is_protected = True

    def reviews(self):
        states = {
            "APPROVED": "approval",
            "CHANGES_REQUESTED": "block",
            "COMMENTED": "comment",
            "DISMISSED": "dismissed",
            "PENDING": "draft",
        }
        return [Said(one["id"], one["body"], states[one["state"]], one["commit_id"]) for one in self.forge.reviews]

    def comments(self):
        return [
            Said(one["id"], one["body"], place=(one["path"], one["side"], one["line"])) for one in self.forge.comments
        ]

    def plain_comments(self):
        return [one["body"] for one in self.forge.issue_comments]

    def resolve(self, comment, login="maintainer", resolved=True):
        self.forge.resolvers[comment.id] = login if resolved else None

    def downvote(self, comment, login="maintainer"):
        find(self.forge.comments, comment.id)["reactions"]["-1"] += 1
        self.forge.downvotes.append((comment.id, login))

    def dismiss(self, review):
        self._api("PUT", f"pulls/1/reviews/{review.id}/dismissals", {"message": "It can't happen."}, "maintainer")

    def _api(self, method, path, body, login):
        headers = {"authorization": f"Bearer {self.token(login)}"}
        assert self.answer(Asked(method, f"/api/v3/{path}", headers, json.dumps(body).encode()))[0] == 200

    def reply(self, comment, text, login="colleague"):
        path, side, line = comment.place
        review = self.forge.add_review(login, "COMMENTED")
        self.forge.add_comment(
            login, review["id"], body=text, path=path, side=side, line=line, in_reply_to_id=comment.id
        )

    def edit(self, comment, text):
        next(one for one in self.forge.comments if one["id"] == comment.id)["body"] = text

    def delete(self, comment):
        self.forge.comments[:] = [one for one in self.forge.comments if one["id"] != comment.id]


class OnGitea(Pull):
    def open(self, server):
        self.server, self._branch = server, server.push(self.repository)
        made = server.api(
            "POST", f"repos/{REPOSITORY}/pulls", {"head": self._branch, "base": "main", "title": "Change"}
        )
        self.path = f"{REPOSITORY}/pulls/{made['number']}"
        self.url = f"{self.origin}/{self.path}"

    def answer(self, asked):
        headers = {name: asked.headers[name] for name in ("authorization", "content-type") if name in asked.headers}
        response = self.server.http.request(asked.method, asked.path, content=asked.content, headers=headers)
        counts = {name: value for name, value in response.headers.items() if name == "x-total-count"}
        return response.status_code, response.content, counts

    def token(self, login):
        return self.server.tokens[login]

    def push(self):
        self.server.push(self.repository, self._branch)
        # The pull request's own ref follows its branch a moment later.
        remote, ref = f"{self.server.url}/{REPOSITORY}.git", f"refs/pull/{self.path.rpartition('/')[2]}/head"
        eventually(lambda: self.repository.head in self.repository.git("ls-remote", remote, ref))

    def rebase(self, files):
        super().rebase(files)
        # So does the commit that its diff starts from.
        base = self.repository.git("rev-parse", "origin/main").strip()
        eventually(lambda: self.server.api("GET", f"repos/{self.path}")["merge_base"] == base)

    def move_base(self):
        """To a branch of its own, since other tests share main."""
        self.server.api("PATCH", f"repos/{self.path}", {"base": self.server.push(self.repository)})

    def close_it(self):
        self.server.api("PATCH", f"repos/{self.path}", {"state": "closed"})

    def forbid_dismissing(self):
        """It already takes an administrator."""

    def reviews(self):
        states = {"APPROVED": "approval", "REQUEST_CHANGES": "block", "COMMENT": "comment", "PENDING": "draft"}
        return [
            Said(one["id"], one["body"], "dismissed" if one["dismissed"] else states[one["state"]], one["commit_id"])
            for one in self.server.api("GET", f"repos/{self.path}/reviews")
        ]

    def comments(self):
        found = [
            Said(
                one["id"],
                one["body"],
                place=(
                    one["path"],
                    "RIGHT" if one["position"] else "LEFT",
                    one["position"] or one["original_position"],
                ),
                review=review.id,
            )
            for review in self.reviews()
            for one in self.server.api("GET", f"repos/{self.path}/reviews/{review.id}/comments")
        ]
        return sorted(found)

    def plain_comments(self):
        return [one["body"] for one in self.server.api("GET", f"repos/{self.path.replace('pulls', 'issues')}/comments")]

    def resolve(self, comment, login="maintainer", resolved=True):
        action = "Resolve" if resolved else "UnResolve"
        with self.server.signed_in(login) as post:
            path = f"{REPOSITORY}/issues/resolve_conversation"
            post(path, origin="timeline", action=action, comment_id=comment.id).raise_for_status()

    def downvote(self, comment, login="maintainer"):
        self.server.api("POST", f"repos/{REPOSITORY}/issues/comments/{comment.id}/reactions", {"content": "-1"}, login)

    def dismiss(self, review):
        path = f"repos/{self.path}/reviews/{review.id}/dismissals"
        self.server.api("POST", path, {"message": "It can't happen."}, "maintainer")

    def reply(self, comment, text, login="colleague"):
        path, _, line = comment.place
        with self.server.signed_in(login) as post:
            where = {"path": path, "line": line, "side": "proposed", "reply": comment.review}
            post(f"{self.path}/files/reviews/comments", content=text, origin="timeline", single_review="true", **where)

    def edit(self, comment, text):
        self.server.api("PATCH", f"repos/{REPOSITORY}/issues/comments/{comment.id}", {"body": text})

    def delete(self, comment):
        with self.server.signed_in("author") as post:
            post(f"{REPOSITORY}/comments/{comment.id}/delete")
