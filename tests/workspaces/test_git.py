import pytest

from tests.support.site import refused
from tests.support.workspaces import HISTORY

BUSY = f"""{HISTORY}
git branch old HEAD~2; git config branch.old.description kept; git tag -am one v1 HEAD~1
git checkout -qb side HEAD~2; echo side >> log; git commit -qam side; git checkout -q main
for n in 1 2 3; do echo stash$n > f1; git stash -q; done
echo '.env' > .gitignore; echo secret > .env; echo staged > f2; git add f2; echo edited > f2
echo new > intended; git add -N intended; git update-index --assume-unchanged f1
"""
PRUNE = "git status; git reflog expire --expire-unreachable=now HEAD main; git gc -q --prune=now"


@pytest.mark.parametrize(
    "commands",
    [
        ["git commit -qam all", "git commit -q --amend -m other", "rm .env; git reset -q --hard HEAD~3"],
        ["git checkout -qf side", "git checkout -qf --detach HEAD~1", "git clean -qfdx", "git rm -rqf --cached ."],
        ["git branch -D side old; git tag -d v1", "git stash drop -q 'stash@{1}'", "git stash clear"],
        ["git branch -m old old/new", "git reset -q --hard; git rebase -q -X ours side"],
    ],
)
@pytest.mark.full
def test_git_commands_are_undone_even_after_a_gc(project, commands):
    work = project(BUSY)
    for command in commands:
        work.round_trip(f"{command}; {PRUNE}", between=PRUNE)


@pytest.mark.parametrize(
    "command",
    ["rm -rf .git", "rm -rf .git; git init -q", "rm -rf .git/objects", "rm -r .git/refs .git/HEAD", "mv .git .old"],
)
def test_a_deleted_repository_comes_back_with_its_reflogs(project, site, command):
    work = project(f"{BUSY}git update-ref refs/remotes/origin/main HEAD" if command == "rm -rf .git" else BUSY)
    work.run("git commit -qm more")
    before, reflog = work.state(), work.sh("git reflog")
    site.undo(work.run(command))
    assert (work.state(), work.sh("git reflog")) == (before, reflog)


def test_a_new_repository_goes_unless_someone_has_used_it(project, site):
    work = project()
    change = work.round_trip(HISTORY)
    site.redo(change)
    work.sh("git gc -q")
    site.undo(change)
    assert work.files(with_git=True) == {}
    site.redo(change)
    work.sh("git branch mine")
    with refused("changed_since", "someone has worked in the repository .git"):
        site.undo(change)


def test_nested_repositories_and_submodules_come_back(project, site):
    work = project(
        f"mkdir inner empty; git -C empty init -q; (cd inner; {HISTORY}); git init -q; "
        "git clone -q inner ../library; git submodule add -q ../library libs/one; git commit -qm one"
    )
    before = [work.files(), *map(work.git_state, (".", "inner", "empty", "libs/one"))]
    site.undo(work.run("rm -rf inner empty libs .git"))
    assert [work.files(), *map(work.git_state, (".", "inner", "empty", "libs/one"))] == before


@pytest.mark.parametrize(
    "setup",
    [
        f"{HISTORY}; git update-index --split-index",
        HISTORY.replace("init", "init --object-format=sha256"),
        f"(mkdir ../origin; cd ../origin; {HISTORY}); git clone -q --depth 2 file://$HOME/origin .",
        f"(mkdir ../origin; cd ../origin; {HISTORY}; git config uploadpack.allowFilter true); "
        "git clone -q --filter=blob:none file://$HOME/origin .; mv ../origin ../away",
        f"mkdir d; echo 1 > d/x; {HISTORY}; git sparse-checkout set --sparse-index other",
    ],
    ids=["split", "sha256", "shallow", "partial", "sparse"],
)
def test_other_kinds_of_repository(project, site, setup):
    work = project(setup)
    before = work.state()
    for command in ("echo x > f1; git commit -qam x", "rm -rf .git"):
        site.undo(work.run(command))
        assert work.state() == before


def test_a_paused_rebase_comes_back_with_its_autostash(project, site):
    work = project(f"{HISTORY}; git checkout -qb side HEAD~2; echo side >> log; git commit -qam side; echo mine > f1")
    work.run("git rebase --autostash main", check=False)
    work.round_trip(f"git rebase --abort; git reset -q --hard; {PRUNE}")
    work.sh("git rebase --abort")
    assert work.sh("cat f1") == "mine\n"


def test_looking_writes_nothing_and_runs_nothing_of_the_repositorys(project, site):
    work = project(
        f"{HISTORY}; mkdir .git/hooks; printf '#!/bin/sh\\ntouch $HOME/ran' > .git/hooks/reference-transaction; "
        "chmod +x .git/hooks/*; echo '* filter=x' > .gitattributes; touch f1; "
        "git config filter.x.clean 'touch $HOME/ran; cat'; git config core.fsmonitor 'touch $HOME/ran'"
    )
    before = work.files(with_git=True)
    work.run("true")
    assert work.files(with_git=True) == before
    change = work.run("git commit -qm x --allow-empty; git rm -qf f2; rm $HOME/ran")
    after = work.files(with_git=True)
    site.undo(change, dry_run=True)
    assert work.files(with_git=True) == after
    site.undo(change)
    assert not (work.root.parent / "ran").exists()


def test_status_gc_and_fetch_change_nothing(project):
    work = project(f"{HISTORY}; git clone -q . ../other; git remote add origin ../other")
    assert work.run("touch f1; git status; git gc -q; git fetch -q")["status"] == "unchanged"


@pytest.mark.parametrize(
    ("command", "later", "reason"),
    [
        ("git reset -q --hard HEAD~1", "git commit -qm mine --allow-empty", "committed to or moved main"),
        ("git reset -q --soft HEAD~1", "git checkout -qb mine", "switched from main to mine"),
        ("git rm -q --cached f1", "git commit -qm mine", "committed to or moved HEAD"),
        ("git rm -q --cached f1", "echo mine > f1; git add f1", "changed what is staged for f1"),
        ("git branch new", "git worktree add -q ../linked new", "checked out new in"),
        ("git checkout -qb new", "git worktree add -q ../linked main", "checked out main in"),
        ("git checkout -qb new", "git branch -f main HEAD~1", "moved the branch main"),
    ],
)
def test_later_git_work_is_a_conflict(project, site, command, later, reason):
    work = project(HISTORY)
    change = work.run(command)
    work.sh(later)
    state = work.state()
    for merge in (False, True):
        with refused("changed_since", *[reason] * (not merge)):
            site.undo(change, merge=merge)
    assert work.state() == state


def test_unrelated_git_work_is_kept(project, site):
    work = project(f"{HISTORY}; git branch old; echo 1st > f1; git stash -q")
    change = work.run("git branch -D old; git stash drop -q; git rm -q f2")
    work.sh("echo 2nd > f1; git stash push -qm second f1; echo mine > f3; git add f3; git branch mine")
    site.undo(change)
    assert work.sh("git status -s; git branch; git show stash@{0}:f1 stash@{1}:f1") == (
        "M  f3\n* main\n  mine\n  old\n2nd\n1st\n"
    )


def test_skipping_a_moved_head_leaves_the_index_with_it(project, site):
    work = project(f"{HISTORY}; echo secret > .env")
    change = work.run("rm .env; git reset -q HEAD~1")
    work.sh("git commit -qm mine --allow-empty")
    staged = work.sh("git ls-files -s; git rev-parse HEAD")
    site.undo(change, skip_conflicts=True)
    assert work.sh("cat .env; git ls-files -s; git rev-parse HEAD") == f"secret\n{staged}"


def test_a_push_isnt_wound_back_and_is_mentioned(project, site):
    work = project(f"{HISTORY}; git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q")
    answer = site.undo(work.run("git commit -qm x --allow-empty; git push -q origin main"))
    assert "1 commit taken off main had been pushed" in answer["message"]
    assert work.sh("git rev-list --count main..origin/main") == "1\n"


def test_a_linked_worktree_is_undone_and_another_agents_work_isnt(project, site):
    work = project(f"(mkdir ../main; cd ../main; {HISTORY}; git worktree add -qb side ../project)")
    work.round_trip("echo x > f1; git commit -qam x; git rm -q f2; git config a.b c", between=PRUNE)
    site.undo(work.run("git reset -q --hard HEAD~1; cd ../main; git rm -q f1; git commit -qm theirs"))
    assert (
        work.sh("git log -1 --format=%s; git -C ../main log -1 --format=%s; git -C ../main status -s") == "c4\ntheirs\n"
    )


def test_a_repository_that_comes_into_view_isnt_the_calls_work(project, site):
    work = project(f"mkdir ../other; cd ../other; {HISTORY}")
    site.undo(work.run("echo gitdir: ../other/.git > .git"))
    assert work.sh("git -C ../other rev-list --count HEAD") == "4\n"


def test_an_edit_of_the_same_size_is_still_seen_after_the_index_is_restored(project, site):
    work = project(HISTORY)
    site.undo(work.run("echo 9 > f1; git add f1"))
    work.sh("echo 8 > f1")
    assert work.sh("git status -s") == " M f1\n"


def test_a_running_git_command_holds_the_undo_off(project, site):
    work = project(HISTORY)
    change = work.run("git reset -q --hard HEAD~1; touch .git/index.lock")
    with refused("unavailable", "index.lock exists"):
        site.undo(change)
    assert not (work.root / "f4").exists()


def test_each_commit_and_gc_stores_only_what_is_new(project, site):
    work = project(f"head -c 1000000 /dev/urandom > blob; {HISTORY}")
    work.run("true")
    size = site.app.content.size()
    for _ in range(3):
        work.run(f"echo x >> log; git commit -qa --amend -m x; {PRUNE}")
    assert site.app.content.size() - size < 50_000


def test_a_rewind_takes_back_a_series_of_git_commands(project, site):
    work = project(HISTORY)
    before = work.state()
    for command in (
        "git checkout -qb new",
        "echo x > f1; git add f1",
        "git commit -qm x",
        "git branch -D main",
        "rm -rf .git",
    ):
        work.run(command)
    assert site.rewind()["status"] == "rewound"
    assert work.state() == before


def test_a_file_tools_write_to_a_ref_is_its_change(project, site):
    work = project(HISTORY)
    before = work.state()
    site.undo(work.run("echo $(git rev-parse HEAD~1) > .git/refs/heads/main", work.root / ".git/refs/heads/main"))
    assert work.state() == before
