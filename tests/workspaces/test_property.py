"""Random trees, random real commands and a person's edits in between, judged by an independent hash of the tree."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from checkrein.changes.compare import ChangedSince
from tests.support.site import Site
from tests.support.workspaces import Project

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a", ".env", "'x y'", "$(printf 'z\\377')"])
FILES = (
    "echo {n} > {a}|seq {n} >> {a}|mkdir -p {a}|rm -rf {a}|mv {a} {b}|cp -r {a} {b}|ln -sfn x{n} {a}|chmod 7{n}0 {a}"
    "|rm -rf {a}; mkdir -p {a}; echo {n} > {a}/f"
)
GIT = (
    "add -A|add -N .|commit -qam c{n}|add -A; git commit -qm c{n}|commit -q --amend -m m{n}|reset -q --hard HEAD~1"
    "|reset -q HEAD~1|checkout -qB b{n}|checkout -q main|checkout -q --detach|branch -D b{n}|stash -qu|stash pop"
    "|stash drop|clean -qfdx|merge b{n}|rebase main|tag t{n}|gc -q --prune=now"
)


def commands(templates):
    return st.builds(str.format, st.sampled_from(templates), a=NAMES, b=NAMES, n=st.integers(1, 3))


FILE_COMMANDS = commands(FILES.split("|"))
COMMANDS = FILE_COMMANDS | commands([f"git {command}" for command in GIT.split("|")] + ["rm -rf .git; git init -q"])


def script(lines):
    return "set +e; " + "; ".join(lines)


def difference(old, new):
    return {path: new.get(path) for path in old | new if new.get(path) != old.get(path)}


def applied(files, edits):
    return {path: file for path, file in (files | edits).items() if file}


@pytest.mark.full
@settings(
    max_examples=int(os.environ.get("CHECKREIN_TEST_EXAMPLES", "8")),
    deadline=None,
    phases=[Phase.generate],  # Shrinking would take minutes.
    suppress_health_check=list(HealthCheck),
)
@given(
    start=st.lists(COMMANDS, min_size=3, max_size=8),
    steps=st.lists(
        st.tuples(st.lists(COMMANDS, min_size=1, max_size=3), FILE_COMMANDS | st.just("")), min_size=2, max_size=4
    ),
    watch=st.booleans(),
)
def test_an_undo_restores_what_the_call_changed_and_never_what_a_person_did(start, steps, watch):
    with tempfile.TemporaryDirectory() as name, Site(f"sqlite:///{name}/store.db", Path(name)) as site:
        setup = ["git init -q; echo .env > .gitignore; echo 0 | tee a .env; git add .; git commit -qm c0", *start, ":"]
        work = Project(site, Path(name).resolve() / "project", script(setup), watch=watch)
        for lines, persons in steps:
            before, change, after = work.state(), work.run(script(lines), check=False), work.state()
            if change["status"] == "unchanged":
                assert after == before
                continue
            site.undo(change)
            assert work.state() == before
            site.redo(change)
            assert work.state() == after

            work.sh(persons, check=False)
            edited = work.files()
            theirs = difference(after[0], edited)
            undone, redone = applied(before[0], theirs), applied(edited, difference(before[0], after[0]))
            # The redo may be refused too, such as when the person has put a file in a folder that it would remove.
            for reverse, start_files, end_files in ((site.undo, edited, undone), (site.redo, undone, redone)):
                try:
                    reverse(change)
                except ChangedSince:
                    assert theirs
                    assert work.files() == start_files
                    break
                assert work.files() == end_files
