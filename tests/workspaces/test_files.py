import pytest

from tests.support.site import refused

TREE = r"""
mkdir -p data/deep/empty src; echo TOKEN=1 > .env; head -c 700000 /dev/urandom > data/blob; : > data/nothing
seq 20 > src/app.py; chmod 751 src/app.py; chmod 700 data/deep; ln -s ../src data/link; ln -s nowhere broken
echo odd > "$(printf 'data/a\377\n b\\\\xff')"; echo é > data/-é; ln src/app.py second-name
"""


@pytest.mark.parametrize("watch", [True, False])
def test_files_come_back_byte_for_byte(project, watch):
    work = project(TREE, watch=watch)
    for command in (
        "rm -rf data .env broken",
        "rm .env; mkdir .env; echo x > .env/x; rm -r src; echo file > src",
        "mv data moved; ln -sfn elsewhere broken; chmod 600 .env; chmod 555 src",
        "cp -r data copy; rm -r src; ln -s data src",
    ):
        work.round_trip(command)


def test_a_command_that_fails_halfway_is_a_change(project):
    project(TREE).round_trip("rm -r data; false; rm .env", check=False)


def test_the_workspace_itself_comes_back(project, site):
    work = project(TREE)
    before = work.files()
    site.undo(work.run('rm -r "$PWD"'))
    assert work.files() == before


def test_a_call_that_changes_nothing_is_unchanged(project):
    assert project(TREE).run("touch .env; cat .env > x; rm x; mkdir __pycache__")["status"] == "unchanged"


def test_what_happens_between_calls_is_nobodys_and_outlasts_an_undo(project, site):
    work = project("echo a > a; echo out > .gitignore")
    work.run("true")
    work.sh("echo mine > notes")
    change = work.run("echo b > a; echo log >> .gitignore")
    work.sh("echo later > log")
    assert work.paths(change) == [".gitignore", "a"]
    site.undo(change)
    assert work.sh("cat a notes log") == "a\nmine\nlater\n"


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        ("echo mine >> src/app.py", "someone edited src/app.py"),
        ("chmod 644 src/app.py", "someone changed the mode of src/app.py"),
        ("echo mine > .env", "someone created .env"),
        ("echo mine > new/mine", "the folder new has come to hold new/mine"),
        ("mv data ../outside; ln -s ../outside data", "the folder data, in which data/blob belongs, has gone"),
    ],
)
def test_a_later_edit_refuses_the_undo_and_nothing_is_touched(project, site, later, reason):
    work = project(TREE)
    change = work.run("echo x >> src/app.py; rm .env data/blob; mkdir new; echo n > new/n")
    work.sh(later)
    state = work.files(with_git=True)
    with refused("changed_since", reason):
        site.undo(change)
    assert work.files(with_git=True) == state


def test_a_refusal_names_the_later_change_to_the_file(project, site):
    work = project("echo 0 > a")
    first, later, _elsewhere = work.run("echo 1 > a"), work.run("echo 2 > a"), work.run("echo 3 > b")
    with refused("changed_since", f"Change {later['change_id']}, by triage, touched the same record later. Undo that"):
        site.undo(first)


def test_with_no_room_for_a_merge_an_undo_is_still_refused_plainly(project, site, monkeypatch):
    work = project("seq 20 > a")
    change = work.run("sed -i 's/^2$/agent/' a")
    work.sh("sed -i 's/^19$/person/' a")
    monkeypatch.setattr("tempfile.tempdir", str(site.folder / "missing"))
    with refused("changed_since"):
        site.undo(change)
    with refused("unavailable", "temporary files"):
        site.undo(change, merge=True)


def test_a_merge_keeps_other_lines_and_can_be_redone(project, site):
    work = project("seq 20 > a")
    change = work.run("sed -i 's/^2$/agent/' a")
    work.sh("sed -i 's/^19$/person/' a; chmod 600 a")
    both, size = work.files(), site.app.content.size()
    with refused("changed_since", "--merge"):
        site.undo(change)
    assert site.app.content.size() == size
    site.undo(change, merge=True)
    assert work.sh("cat a") == work.sh("seq 20 | sed 's/^19$/person/'")
    assert (work.root / "a").stat().st_mode & 0o777 == 0o600
    site.redo(change)
    assert work.files() == both


@pytest.mark.parametrize(("start", "later"), [("seq 20", "s/agent/person/"), (r"seq 20; printf '\0'", "s/^19$/x/")])
def test_a_merge_refuses_an_overlap_and_a_binary_file(project, site, start, later):
    work = project(f"({start}) > a")
    change = work.run("sed -i 's/^2$/agent/' a")
    work.sh(f"sed -i '{later}' a")
    with refused("changed_since", "someone edited a"):
        site.undo(change, merge=True)


def test_skipping_conflicts_restores_the_rest_and_can_be_finished(project, site):
    work = project("echo a > a")
    before = work.files()
    change = work.run("rm a; mkdir -p new/deep; echo 1 > new/deep/one; echo 2 > new/two")
    work.sh("echo mine > new/deep/one")
    assert site.undo(change, skip_conflicts=True)["left_count"] == 3
    assert work.sh("find . -type f | sort") == "./a\n./new/deep/one\n"
    work.sh("echo 1 > new/deep/one")
    site.undo(change)
    assert work.files() == before


def test_a_rewind_plays_each_change_on_the_result_of_the_last(project, site):
    work = project("seq 20 > a")
    for command in ("mkdir d; echo 1 > d/x; sed -i 2d a", "mv d e; sed -i 4d a", "rm -r e; echo f > e"):
        work.run(command)
    work.sh("echo person >> a")
    assert site.rewind()["status"] == "refused"
    assert site.rewind(merge=True)["status"] == "rewound"
    assert work.sh("ls; cat a") == work.sh("echo a; seq 20; echo person")


def test_a_file_tool_has_only_its_paths_even_outside_the_workspace(project, site, tmp_path):
    work = project("mkdir node_modules; echo 1 > node_modules/x; echo 1 > real; ln -s real link")
    outside = tmp_path.resolve() / "elsewhere" / "file"
    command = f"mkdir ../elsewhere; echo 2 | tee {outside} link node_modules/x other"
    change = work.run(command, outside, work.root / "link", work.root / "node_modules/x")
    assert work.paths(change) == [str(outside.parent), str(outside), "node_modules/x", "real"]
    site.undo(change)
    assert work.sh("cat real node_modules/x other") == "1\n1\n2\n"
    assert not outside.parent.exists()


def test_the_loss_of_what_isnt_kept_is_named(project, site):
    setup = "mkdir -p node_modules/x env; touch env/pyvenv.cfg; seq 9000 > big; echo 1 | tee a.log a"
    work = project(setup, max_file_megabytes=0.01, exclude=("*.log",))
    with refused("not_undoable", "a.log (in workspaces.exclude)", "env (a folder that a tool rebuilds)"):
        site.undo(work.run("rm -r env; echo 2 > a.log"))
    answer = site.undo(work.run("rm -r a node_modules; mkdir d; mv big d/"))
    assert "no undo brings back big (over workspaces.max_file_megabytes), node_modules" in answer["message"]
    assert "the folder d, which holds d/big" in answer["message"]
    assert work.sh("cat a; wc -l < d/big") == "1\n9000\n"


def test_a_marker_doesnt_hide_a_folder_that_was_kept(project):
    work = project("mkdir src; echo 1 > src/a")
    work.run("touch src/pyvenv.cfg")
    work.workspace.idle()
    work.round_trip("rm -r src")


def test_read_only_folders_are_written_in_and_stay_read_only(project):
    work = project("mkdir -p d/e; echo 1 | tee d/a d/e/b; chmod -R a-w d")
    work.round_trip("chmod u+w d; rm -f d/a; chmod u-w d")
    work.round_trip("chmod -R u+w d; rm -r d")


def test_a_file_that_outgrew_the_limit_is_nobody_elses_and_comes_back_once_it_is_moved_away(project, site):
    work = project("echo small > a", max_file_megabytes=0.001)
    change = work.run("head -c 2048 /dev/zero > a")
    with refused("changed_since", "a, which isn't kept, has taken the place"):
        site.undo(change)
    work.sh("mv a b")
    site.undo(change)
    assert work.sh("cat a") == "small\n"


def test_a_file_with_the_longest_name_comes_back(project, site):
    work = project(f"echo old > {'n' * 255}")
    site.undo(work.run("rm n*"))
    assert work.sh("cat n*") == "old\n"
