"""The people, agents and sources that have been let in, each with one name and one role."""

import getpass
import json
import os
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from checkrein.errors import BadInput
from checkrein.store.engine import Transaction
from checkrein.store.schema import UtcTime, metadata

Role = Literal["agent", "admin", "approver", "viewer", "source"]

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
PRINCIPALS_LOCK = "principals"

principals = sa.Table(
    "principals",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("token_hash", sa.Text, unique=True),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("revoked_at", UtcTime),
    sa.Column("expires_at", UtcTime),
    sa.Column("acts_for", sa.Text),
    sa.Column("groups", sa.Text),
    sa.Column("subject", sa.Text, index=True),  # Who this is to the OpenID provider.
    sa.Column("from_provider", sa.Boolean),
)

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("secret_hash", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("expires_at", UtcTime, nullable=False),
    # What the OpenID provider said of the person, if it opened the session.
    sa.Column("role", sa.Text),
    sa.Column("groups", sa.Text),
)


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    role: Role
    groups: tuple[str, ...] = ()

    @property
    def actor(self) -> str:
        return f"{'agent' if self.role == 'agent' else 'person'}:{self.name}"


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise BadInput(f"{name[:80]!r} can't be a name. Use up to 64 letters, digits and the signs _ . @ + -")


def local_actor() -> str:
    """Who is acting, when a command or a program doesn't say: the account that runs it."""
    try:
        return f"person:{getpass.getuser()}"
    except (KeyError, OSError):  # A container's user may have a number and no name.
        return f"person:uid-{os.getuid()}"


def register(transaction: Transaction, name: str, role: Role) -> tuple[sa.Row[*tuple[Any, ...]], bool]:
    """The row of `name`, and whether it is new, in which case it is given `role`."""
    check_name(unicodedata.normalize("NFC", name))
    transaction.lock(PRINCIPALS_LOCK)
    if row := transaction.execute(principals.select().where(principals.c.name == name)).first():
        return row, False
    for known, known_role in transaction.execute(sa.select(principals.c.name, principals.c.role)).all():
        if same_name(known, name):
            raise BadInput(
                f"{name} differs only in letter case or Unicode form from the {known_role} {known}. "
                f"Use {known}, or choose a name that can't be mistaken for it."
            )
    if not _NAME.fullmatch(name):
        composed = unicodedata.normalize("NFC", name)
        raise BadInput(f"{name} has an accent that is typed apart from its letter. Use this spelling: {composed}")
    insert = principals.insert().values(name=name, role=role, created_at=transaction.now).returning(principals)
    return transaction.execute(insert).one(), True


def read_groups(stored: str | None) -> tuple[str, ...]:
    return tuple(json.loads(stored or "[]"))


def same_name(one: str, other: str) -> bool:
    return _folded(one) == _folded(other)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
