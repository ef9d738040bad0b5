"""A repository that keeps its refs in a reftable. Its tables are kept as plain files, and only git can read them."""

import os
import shutil

from checkrein.workspaces.git.private import PrivateGit
from checkrein.workspaces.paths import names_in


def uses_reftable(git_folder: bytes) -> bool:
    return os.path.isfile(git_folder + b"/reftable/tables.list")


def reftable_tips(git_folder: bytes, git: PrivateGit) -> set[str]:
    """The objects that its refs and reflogs name. `git` is given a copy of the tables."""
    os.mkdir(git.folder + b"/reftable")
    for name in names_in(git_folder + b"/reftable"):
        shutil.copyfile(git_folder + b"/reftable/" + name, git.folder + b"/reftable/" + name)
    with open(git.folder + b"/config", "a") as config:
        config.write("[extensions]\nrefstorage = reftable\n")
    listed = git.run("for-each-ref", "--format=%(objectname)") + git.run("rev-list", "--no-walk", "--all", "--reflog")
    return set(listed.decode().split())
