"""A command may leave anything in a SQLite database that a workspace reads for itself."""

import itertools
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkrein.workspaces.workspace import Workspace
from tests.fuzz.fuzzing import fuzz_slow, promptly
from tests.support.workspaces import Project

PLACES = st.sampled_from([0, 16, 18, 20, 24, 28, 44, 92, 100, 512]) | st.integers(0, 2000)
SPLICES = st.lists(st.tuples(PLACES, st.binary(max_size=4), st.booleans()), min_size=1, max_size=2)


@pytest.fixture
def new_project(sqlite_site, tmp_path):
    project, numbers = Project(sqlite_site, tmp_path.resolve() / "empty"), itertools.count()

    def new():
        project.root = project.root.with_name(str(next(numbers)))
        project.root.mkdir()
        with closing(sqlite3.connect(project.root / "app.db")) as connection:
            connection.executescript("PRAGMA page_size = 512; CREATE TABLE t AS SELECT hex(zeroblob(300))")
        project.workspace = Workspace(project.root, sqlite_site.app.content, project.settings)
        return project

    return new


@pytest.mark.full
@fuzz_slow
@given(SPLICES)
def test_any_damage_is_undone_and_redone_byte_for_byte(new_project, splices):
    project = new_project()
    path = project.root / "app.db"
    damaged = original = path.read_bytes()
    for place, new, is_cut in splices:
        damaged = damaged[:place] + new + (b"" if is_cut else damaged[place + len(new) :])
    with promptly(), closing(project.workspace):
        call = project.begin()
        path.write_bytes(damaged)
        if project.finish(call)["status"] == "unchanged":
            assert _without_counters(damaged) == _without_counters(original)
            return
        for reverse, content in ((project.site.undo, original), (project.site.redo, damaged)):
            reverse(call)
            assert path.read_bytes() == content


def _without_counters(content):
    """SQLite moves these even when no data changes."""
    return content[:24], content[28:40], content[44:92], content[100:]
