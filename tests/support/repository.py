"""A real git repository."""

import os
import subprocess

_IDENTITY = {f"GIT_{who}_{what}": "test@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


class Repository:
    def __init__(self, folder, clone=None):
        self.folder = folder
        folder.mkdir(parents=True)
        self.git(*(["clone", "--quiet", clone.folder, "."] if clone else ["init", "--quiet", "--initial-branch=main"]))

    def git(self, *arguments):
        environment = os.environ | _IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}
        done = subprocess.run(["git", *arguments], cwd=self.folder, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def commit(self, files):
        """None deletes a file."""
        for path, content in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change")
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD").strip()
