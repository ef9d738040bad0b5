"""One restore of one workspace: all is compared before anything is written."""

from collections.abc import Iterable, Iterator

from checkrein.changes.compare import KEPT, ChangedSince, Conflict
from checkrein.changes.target import Images
from checkrein.content.reader import Reader
from checkrein.errors import CheckreinError, ResultUnknown
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.text import listed
from checkrein.workspaces.paths import describe, path_of
from checkrein.workspaces.restoring.file_plan import FilePlan, Move
from checkrein.workspaces.restoring.file_writing import FileWriter, Stream
from checkrein.workspaces.restoring.git_plan import GitMoves, GitPlan, Place
from checkrein.workspaces.restoring.git_writing import GitWriter
from checkrein.workspaces.restoring.present import Present
from checkrein.workspaces.shapes import FILE, REPOSITORY, FileImage, git_key

_MOST_NAMED = 5


class Restoration:
    def __init__(self, present: Present, expected: Images, wanted: Images) -> None:
        """Raises `ChangedSince`."""
        self._present, self._expected, self._wanted = present, expected, wanted
        self._records: dict[bytes | Place, tuple[Shape, Key]] = {}
        files: dict[bytes, Move] = {}
        git: GitMoves = {}
        for shape, images in expected.items():
            for key, image in images.items():
                path, end = path_of(present.root, key[0]), wanted[shape][key]
                if shape.kind == FILE:
                    files[path] = Move(FileImage(*image) if image else None, FileImage(*end) if end else None)
                    self._records[path] = shape, key
                else:
                    place = path, *git_key(shape, key)
                    git[place] = tuple(image) if image else None, tuple(end) if end else None
                    self._records[place] = shape, key
        vanishing = [folder for (folder, kind, _), (_, end) in git.items() if kind == REPOSITORY and not end]
        self._files = FilePlan(present, files, vanishing)
        self._git = GitPlan(present, git, self._files)
        self._refuse_conflicts()

    def leftovers(self) -> Iterator[str]:
        if left := list(self._files.left.values()):
            yield f"It leaves in place {listed(left, _MOST_NAMED)}."
        yield from self._git.pushed()

    def records(self) -> Records:
        """What is left in place is recorded as unchanged, so that the next reversal leaves it too."""
        left = {self._records[place] for place in _both(self._files.left, self._git.left)}
        return {
            shape: [
                (key, image, image if (shape, key) in left else self._wanted[shape][key])
                for key, image in images.items()
            ]
            for shape, images in self._expected.items()
        }

    def assume(self) -> None:
        for place in _both(self._files.moves, self._git.moves):
            shape, key = self._records[place]
            self._present.assume(shape, key, self._wanted[shape][key])

    def write(self, stream: Stream, packs: dict[bytes, list[bytes]], reader: Reader) -> None:
        files, git = FileWriter(self._files, self._present, stream), GitWriter(self._git.moves, packs, reader)
        files.check_content()
        git.check_locks()
        # A database in use is the likeliest to refuse, and the first refusal still leaves everything as it was.
        in_use = sorted(self._files.in_use)
        if in_use:
            files.write_database_in_use(in_use.pop())
        try:
            for path in in_use:
                files.write_database_in_use(path)
            git.remove_repositories()
            with files.written():
                git.write()
        except CheckreinError as error:
            raise ResultUnknown(f"It stopped part of the way. {error.message}") from error
        except OSError as error:
            raise ResultUnknown(f"It stopped part of the way. {describe(error)}.") from error

    def _refuse_conflicts(self) -> None:
        conflicts = []
        whys: dict[bytes | Place, str] = dict(self._git.conflicts.items())
        whys.update(self._files.conflicts.items())
        for place, why in whys.items():
            shape, key = self._records[place]
            now: Values | None = self._present.image(shape, key)
            conflicts.append(Conflict(shape, key, self._expected[shape][key], now, why))
        if conflicts:
            reasons = list(dict.fromkeys(str(conflict.why) for conflict in conflicts))
            more = f"; and {len(reasons) - _MOST_NAMED:,} more" if len(reasons) > _MOST_NAMED else ""
            raise ChangedSince(f"Since then, {'; '.join(reasons[:_MOST_NAMED])}{more}. {KEPT}", conflicts=conflicts)


def _both(files: Iterable[bytes], git: Iterable[Place]) -> list[bytes | Place]:
    return [*files, *git]
