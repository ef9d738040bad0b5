"""A git repository whose answers are text, and which can be a clone."""

from tests.support import changes


class Repository(changes.Repository):
    def __init__(self, folder, clone=None):
        self.folder = self.root = folder
        folder.mkdir(parents=True)
        self.git(*(["clone", "--quiet", clone.folder, "."] if clone else ["init", "--quiet", "--initial-branch=main"]))

    def git(self, *arguments):
        return super().git(*arguments).decode()

    def commit(self, files):
        super().commit(files)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD").strip()
