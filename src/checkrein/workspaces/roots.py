"""Which folder is the workspace, and which changes were made in it."""

import hashlib
import os
from pathlib import Path

import sqlalchemy as sa

from checkrein.changes.tables import changes
from checkrein.errors import BadInput
from checkrein.store.engine import Transaction


def workspace_root(folder: Path) -> Path:
    """The top of the git working tree that holds the folder, or else the folder itself."""
    folder = folder.resolve()
    tops = (top for top in (folder, *folder.parents) if os.path.lexists(top / ".git") and not _is_too_wide(top))
    return checked_root(next(tops, folder))


def checked_root(folder: Path) -> Path:
    if _is_too_wide(root := folder.resolve()):
        raise BadInput(f"{root} is a home or root folder, which is never a workspace. Work in a project's own folder.")
    return root


def subject_of(root: Path) -> str:
    """What a workspace's changes are indexed by. A path itself may be too long for an index."""
    return f"workspace {hashlib.sha256(bytes(root)).hexdigest()[:16]}"


def latest_change(transaction: Transaction, root: Path) -> int | None:
    """The last change to finish there that hasn't been undone."""
    standing = changes.c.subject == subject_of(root), changes.c.result == "done", changes.c.undone_by.is_(None)
    latest = sa.select(changes.c.id).where(*standing).order_by(changes.c.done_seq.desc()).limit(1)
    return transaction.execute(latest).scalar()


def _is_too_wide(folder: Path) -> bool:
    return folder == folder.parent or Path.home().resolve().is_relative_to(folder)
