"""A project's folder, an agent whose real commands pass through the gate, and an independent view of the result."""

import hashlib
import os
import stat
import subprocess
from contextlib import contextmanager

from checkrein.changes.target import Plan, Target, Tool
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.restoring.records import WorkspaceRecords
from checkrein.workspaces.workspace import Workspace

GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_EDITOR": "true",
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "init.defaultBranch",
    "GIT_CONFIG_VALUE_0": "main",
    "GIT_CONFIG_KEY_1": "protocol.file.allow",
    "GIT_CONFIG_VALUE_1": "always",
    "GIT_TEMPLATE_DIR": "",
    **{f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}
HISTORY = "git init -q; for n in 1 2 3 4; do echo $n > f$n; echo $n >> log; git add .; git commit -qm c$n; done"


class FolderTarget(WorkspaceRecords, Target):
    name = "folder"

    def tools(self):
        return [Tool("act", "Acts in a folder.", {"type": "object"}, kind="file")]

    @contextmanager
    def plan(self, call, scope):
        yield Plan(call, "A command")


class Project:
    def __init__(self, site, root, setup="", config="", **settings):
        self.site, self.root, self.settings = site, root, WorkspaceConfig(**settings)
        root.mkdir(exist_ok=True)
        self.sh(setup)
        site.configure(config, [FolderTarget(site.app.content, self.settings)])
        self.restart()

    def restart(self):
        """As after a kill: nothing is saved first."""
        self.workspace = Workspace(self.root, self.site.app.content, self.settings)
        self.site.callback(self.workspace.close)
        self.workspace.start(resume=True)

    def sh(self, command, check=True):
        """Between calls, this is a person at work."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.root.parent)} | GIT_ENVIRONMENT
        done = subprocess.run(["sh", "-ec", command], cwd=self.root, env=environment, capture_output=True, check=False)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout.decode(errors="backslashreplace")

    def begin(self, *paths):
        self.workspace.wait_ready(120)
        answer = self.site.app.gate.begin(
            self.site.caller(), "act", {"evidence": "Asked.", "nonce": os.urandom(4).hex()}
        )
        self.workspace.begin(int(answer["change_id"]), paths or None)
        return answer

    def finish(self, answer, **options):
        captured = self.workspace.finish(int(answer["change_id"]), **options)
        return self.site.app.gate.finish(self.site.caller(), answer["change_id"], captured.outcome("A command"))

    def run(self, command, *paths, check=True):
        answer = self.begin(*paths)
        self.sh(command, check)
        return self.finish(answer)

    def paths(self, change):
        return [record["key"]["path"] for record in self.site.show(change)["records"] if record["kind"] == "file"]

    def files(self, with_git=False):
        found = {}
        for folder, folders, names in os.walk(bytes(self.root)):
            if not with_git:
                folders[:] = [name for name in folders if name != b".git"]
            for path in (folder + b"/" + name for name in folders + names):
                found[path] = _described(path, with_git)
        return found

    def git_state(self, folder="."):
        """Without where HEAD was detached from: git reads that in the reflog, to which an undo adds."""
        if not (self.root / folder / ".git").exists():
            return None
        return self.sh(
            f"cd {folder}; git fsck --no-dangling; export GIT_OPTIONAL_LOCKS=0; git status --porcelain=2 --branch; "
            "git status --long | grep -v '^HEAD detached' | head -9; git ls-files -sv; git for-each-ref; "
            "git stash list --format='%H %gs'; git config --local -l"
        )

    def state(self):
        return self.files(), self.git_state()

    def round_trip(self, command, between="", check=True):
        """The command is undone, redone and undone again, with `between` run before each."""
        before = self.state()
        change = self.run(command, check=check)
        after = self.state()
        assert after != before
        for reverse, state in ((self.site.undo, before), (self.site.redo, after), (self.site.undo, before)):
            self.sh(between)
            reverse(change)
            assert self.state() == state
        return change


def _described(path, with_times):
    found = os.lstat(path)
    times = (found.st_mtime_ns, found.st_ctime_ns) if with_times else ()
    if stat.S_ISREG(found.st_mode):
        with open(path, "rb") as file:  # noqa: PTH123
            return found.st_mode, hashlib.sha256(file.read()).hexdigest(), *times
    return found.st_mode, os.readlink(path) if stat.S_ISLNK(found.st_mode) else None, *times  # noqa: PTH115
