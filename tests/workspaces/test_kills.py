"""An undo is killed just before each of its writes in turn, and is then finished."""

import itertools
import os

import pytest

from checkrein.changes.compare import after_images, before_images, keys_of
from checkrein.changes.tables import changes
from checkrein.changes.target import Scope
from checkrein.changes.undo.reversal import _finish
from checkrein.workspaces.captured import Captured
from tests.support.site import refused
from tests.support.workspaces import HISTORY, FolderTarget

WRITES = ("replace", "rename", "unlink", "rmdir", "mkdir", "chmod", "symlink")


class Killed(BaseException):
    pass


def kill_at(patch, root, step):
    """From that write on, none in the workspace happens, so no clean-up does either."""
    steps = itertools.count()

    def guarded(write):
        def run(*arguments, **options):
            paths = [os.fsencode(path) for path in arguments if isinstance(path, bytes | str)]
            if any(path.startswith(bytes(root)) for path in paths) and next(steps) >= step:
                raise Killed
            return write(*arguments, **options)

        return run

    for name in WRITES:
        patch.setattr(os, name, guarded(getattr(os, name)))


@pytest.mark.full
@pytest.mark.parametrize(
    ("command", "stride"),
    [
        ("rm -r d; echo x > d; rm f1; mkdir f1; git stash drop -q; git checkout -qb new; git commit -qam x", 2),
        ("rm -rf .git", 3),
    ],
)
def test_an_undo_that_is_killed_can_be_finished(project, site, command, stride):
    work = project(f"mkdir -m 750 d; echo 1 > d/x; {HISTORY}; echo s > f2; git stash -q")
    before, change_id = work.state(), int(work.run(command)["change_id"])
    target, scope = FolderTarget(site.app.content, work.settings), Scope("person:operator", change_id=change_id)
    records = Captured.of_change(site.app.content, change_id).records
    done, undone = after_images(records), before_images(records)
    for step in itertools.count(0, stride):
        with pytest.MonkeyPatch.context() as patch:
            kill_at(patch, work.root, step)
            try:
                target.restore(done, undone, scope)
                break
            except Killed:
                pass
        _finish(target, target.read(keys_of(done), scope), done, undone, scope)
        assert work.state() == before, step
        assert work.sh("find . -name '*.lock' -o -name '.checkrein*'") == "", step
        target.restore(undone, done, scope)
    assert step > 15


def test_an_undo_that_stops_part_of_the_way_says_so_and_is_finished_later(project, site, monkeypatch):
    work = project("echo 1 | tee a b")
    before, change, replace = work.files(), work.run("rm a b"), os.replace

    def disk_full(source, path):
        if path.endswith(b"/b"):
            raise OSError(28, "No space left on device", path)
        replace(source, path)

    with monkeypatch.context() as patch, refused("result_unknown", "stopped part of the way", "No space left"):
        patch.setattr(os, "replace", disk_full)
        site.undo(change)
    with site.app.store.write() as transaction:
        transaction.execute(changes.update().values(lease_until=None))
    site.undo(change)
    assert work.files() == before
    site.redo(change)
    assert work.files() == {}
