"""A command may leave anything in the files of a repository that a workspace reads for itself."""

import itertools
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkrein.workspaces.workspace import Workspace
from tests.fuzz.fuzzing import damaged, fuzz_slow, promptly
from tests.support.workspaces import Project

SETUP = """
git init -q; echo a > a; git add a; git commit -qm one; git tag -am one v1; git branch old; git pack-refs --all
echo b > a; git commit -qam two; echo c > a; git stash -q; echo d > d; git add d
"""
FILES = ("HEAD", "index", "packed-refs", "refs/heads/main", "refs/stash", "logs/refs/stash", "logs/HEAD", "config")
FRAGMENTS = ["\n", " ", "\t", "^", "ref: ", "ref: ../../a", "refs/heads/", "0" * 40, "f" * 40, "\xff", "/", "["]


@pytest.fixture
def copy_of_a_repository(sqlite_site, tmp_path):
    project, numbers = Project(sqlite_site, tmp_path.resolve() / "original", SETUP), itertools.count()
    original, state = project.root, project.state()[1]

    def copy():
        project.root = shutil.copytree(original, original.with_name(str(next(numbers))))
        project.workspace = Workspace(project.root, sqlite_site.app.content, project.settings)
        return project, state

    return copy


@pytest.mark.full
@fuzz_slow
@given(st.sampled_from(FILES), st.data())
def test_any_damage_is_captured_and_undone(copy_of_a_repository, name, data):
    project, before = copy_of_a_repository()
    path = project.root / ".git" / name
    text = data.draw(damaged(st.just(path.read_bytes().decode("latin-1")), FRAGMENTS, floods=False))
    with promptly(), closing(project.workspace):
        call = project.begin()
        path.write_bytes(text.encode("latin-1", errors="replace"))
        if project.finish(call)["status"] == "done":
            project.site.undo(call)
            assert project.git_state() == before
