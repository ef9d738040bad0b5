"""Decides whether a restore's git records may be written. Comparing them one by one isn't enough for that."""

from collections.abc import Iterator

from checkrein.text import counted
from checkrein.workspaces.git.layout import common_folder, worktree_folders, worktree_of
from checkrein.workspaces.git.private import GitFailed, PrivateGit, lines
from checkrein.workspaces.git.refs import REMOTES, SYMBOLIC
from checkrein.workspaces.paths import key_of
from checkrein.workspaces.restoring.file_plan import FilePlan, is_folder
from checkrein.workspaces.restoring.present import Present
from checkrein.workspaces.shapes import HEAD, REF, REPOSITORY, STAGED, STASH, GitImage, same

Place = tuple[bytes, str, str]
"""A git folder, a kind of record and a name."""
GitMoves = dict[Place, tuple[GitImage | None, GitImage | None]]

_BRANCHES = "refs/heads/"


class GitPlan:
    def __init__(self, present: Present, asked: GitMoves, files: FilePlan) -> None:
        self._present = present
        self._asked = asked
        self.moves: GitMoves = {}
        """From what is there now."""
        self.conflicts: dict[Place, str] = {}
        self.left: list[Place] = []
        for place in asked:
            self._compare(place)
        checks = {HEAD: self._head_problem, REF: self._ref_problem, REPOSITORY: self._repository_problem}
        for place, (_, wanted) in self.moves.items():
            folder, kind, _ = place
            if wanted and not is_folder(files.final(folder)):
                self.conflicts[place] = f"the repository {self._name(folder)} has gone"
            elif kind in checks and (problem := checks[kind](place, wanted)):
                self.conflicts[place] = problem

    def pushed(self) -> Iterator[str]:
        """A sentence for each branch that loses commits which a remote has."""
        for (folder, kind, name), (now, wanted) in self.moves.items():
            if kind == REF and name.startswith(_BRANCHES) and now and self._final(folder, REPOSITORY, ""):
                known = self._present.git(folder, REF)
                remote = [_value(known[ref]) for ref in known if ref.startswith(REMOTES)]
                others = [self._final(folder, REF, ref) for ref in known if ref.startswith(_BRANCHES)]
                staying = [_value(image) for image in ([wanted] if wanted else others)]
                if remote and (count := _count_shared(folder, _value(now), staying, remote)):
                    yield (
                        f"{counted(count, 'commit')} taken off {_short(name)} had been pushed, or came from a remote. "
                        "The remote isn't changed."
                    )

    def _compare(self, place: Place) -> None:
        (folder, kind, name), (expected, wanted) = place, self._asked[place]
        now = self._present.git(folder, kind).get(name)
        if kind in (REPOSITORY, STASH):  # Neither can be edited: a stash is known by its commit.
            self.moves[place] = now, wanted
        elif same(kind, now, wanted):
            return
        elif name.startswith(REMOTES) and kind == REF and now and wanted:
            self.left.append(place)
        elif same(kind, now, expected) or (kind == HEAD and self._is_halfway(folder, now, wanted)):
            self.moves[place] = now, wanted
        else:
            where = "" if self._name(folder) == ".git" else f" in {self._name(folder)}"
            self.conflicts[place] = _what_happened(kind, name, expected, now) + where

    def _is_halfway(self, folder: bytes, now: GitImage | None, wanted: GitImage | None) -> bool:
        """HEAD is written before its branch, and a restore may have been killed in between."""
        if not (now and wanted and now[0] and now[0] == wanted[0]):
            return False
        branch = self._asked.get((common_folder(folder), REF, now[0]))
        return branch is not None and _value(branch[0]) == now[1]

    def _head_problem(self, place: Place, wanted: GitImage | None) -> str | None:
        folder, now = place[0], self.moves[place][0]
        if not (wanted and (branch := wanted[0])):
            return None
        if _value(self._final(common_folder(folder), REF, branch)) != wanted[1]:
            return f"someone moved the branch {_short(branch)}"
        for other in () if now and now[0] == branch else worktree_folders(common_folder(folder)):
            if other != folder and _value(self._final(other, HEAD, "")) == branch:
                return f"someone checked out {_short(branch)} in {self._name(worktree_of(other))}"
        return None

    def _ref_problem(self, place: Place, wanted: GitImage | None) -> str | None:
        common, _, name = place
        for folder in worktree_folders(common):
            if (folder, HEAD, "") not in self._asked and _value(self._present.git(folder, HEAD).get("")) == name:
                return f"someone checked out {_short(name)} in {self._name(worktree_of(folder))}"
        for other in self._present.git(common, REF) if wanted and not self.moves[place][0] else ():
            if (other.startswith(f"{name}/") or name.startswith(f"{other}/")) and self._final(common, REF, other):
                return f"someone created {_short(other)}, which leaves no room for {_short(name)}"
        return None

    def _repository_problem(self, place: Place, wanted: GitImage | None) -> str | None:
        folder = place[0]
        for kind in () if wanted else (HEAD, REF, STASH, STAGED):
            for name in self._present.git(folder, kind):
                if self._final(folder, kind, name) and not name.startswith(REMOTES):
                    return f"someone has worked in the repository {self._name(folder)}"
        return None

    def _final(self, folder: bytes, kind: str, name: str) -> GitImage | None:
        move = self.moves.get((folder, kind, name))
        return move[1] if move else self._present.git(folder, kind).get(name)

    def _name(self, path: bytes) -> str:
        return key_of(self._present.root, path)


def _value(image: GitImage | None) -> str | None:
    return image[0] if image else None


def _short(ref: str | None) -> str:
    return (ref or "a detached HEAD").removeprefix(_BRANCHES).removeprefix("refs/")


def _what_happened(kind: str, name: str, expected: GitImage | None, now: GitImage | None) -> str:
    if kind == STAGED:
        return f"someone changed what is staged for {name}"
    if kind == HEAD and expected and now and expected[0] != now[0]:
        return f"someone switched from {_short(expected[0])} to {_short(now[0])}"
    what = {HEAD: "HEAD", REF: _short(name)}[kind]
    if now is None or expected is None:
        return f"someone {'deleted' if now is None else 'created'} {what}"
    return f"someone committed to or moved {what}"


def _count_shared(common: bytes, tip: str | None, staying: list[str | None], remote: list[str | None]) -> int:
    def count(left_out: list[str | None]) -> int:
        asked = [str(tip), *(f"^{one}" for one in left_out if one and not one.startswith(SYMBOLIC))]
        return int(git.run("rev-list", "--count", "--ignore-missing", "--stdin", given=lines(asked)))

    with PrivateGit(common) as git:
        try:
            return count(staying) - count(staying + remote)
        except GitFailed:
            return 0
