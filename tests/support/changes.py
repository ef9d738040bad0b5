"""Real git, and small changes for the review gate to judge."""

import difflib
import os
import subprocess

from checkrein.review import gate_review

GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, check=True):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
        environment = os.environ | GIT_ENVIRONMENT
        return subprocess.run(command, cwd=self.root, env=environment, check=check, capture_output=True).stdout

    def commit(self, files=(), message="change"):
        """None deletes a file."""
        for name, content in dict(files).items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if content is not None:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def diff(self, *options):
        return self.git("diff", *options, "HEAD~", "HEAD")


class Change:
    """One file, app.py, written as its diff would be with endless context."""

    def __init__(self, root, marked, context=3):
        rows = marked.strip("\n").split("\n")
        old, new = ([f"{row[1:]}\n" for row in rows if row[:1] != other] for other in "+-")
        (root / "app.py").write_text("".join(new))
        self.root = root
        self.diff = "diff --git a/app.py b/app.py\nindex 1111111..2222222 100644\n"
        self.diff += "".join(difflib.unified_diff(old, new, "a/app.py", "b/app.py", n=context))

    def gate(self, findings, **options):
        return gate_review(self.diff, findings, **{"root": self.root} | options)

    def place(self, line, anchoring="content", **fields):
        """One blocking finding's rule, and its line if it is posted, negative on the LEFT side."""
        finding = {"path": "app.py", "line": line, "severity": "blocking", "message": "Hmm."} | fields
        [decision] = self.gate([finding], anchoring=anchoring).decisions
        assert decision.reason.endswith(".")
        return decision.rule, (decision.line * (-1 if decision.side == "LEFT" else 1) if decision.is_posted else None)


def filler(first, last):
    return "\n".join(f" step_{number}()" for number in range(first, last + 1))
