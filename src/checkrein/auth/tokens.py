"""Who may use the gate: names, roles and their tokens, of which only hashes are kept."""

import getpass
import hashlib
import os
import re
import secrets
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from checkrein.errors import BadInput, NotFound
from checkrein.journal.entries import Event
from checkrein.journal.journal import append_event
from checkrein.store.engine import Store, Transaction
from checkrein.store.schema import UtcTime, metadata
from checkrein.times import format_time

Role = Literal["agent", "admin", "viewer", "source"]

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_LOCK = "principals"

principals = sa.Table(
    "principals",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("token_hash", sa.Text, unique=True),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("revoked_at", UtcTime),
)

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("secret_hash", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("expires_at", UtcTime, nullable=False),
)

_BY_TOKEN = sa.select(principals.c.name, principals.c.role).where(
    principals.c.token_hash == sa.bindparam("hash"), principals.c.revoked_at.is_(None)
)


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    role: Role

    @property
    def actor(self) -> str:
        return f"{'agent' if self.role == 'agent' else 'person'}:{self.name}"


def new_secret() -> str:
    return "ckr_" + secrets.token_urlsafe(32)


def hash_secret(secret: str) -> str:
    # A fast hash is enough: the secret is 256 random bits, not a password.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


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
    transaction.lock(_LOCK)
    if row := transaction.execute(principals.select().where(principals.c.name == name)).first():
        return row, False
    for known, known_role in transaction.execute(sa.select(principals.c.name, principals.c.role)).all():
        if _folded(known) == _folded(name):
            raise BadInput(
                f"{name} differs only in letter case or Unicode form from the {known_role} {known}. "
                f"Use {known}, or choose a name that can't be mistaken for it."
            )
    if not _NAME.fullmatch(name):
        composed = unicodedata.normalize("NFC", name)
        raise BadInput(f"{name} has an accent that is typed apart from its letter. Use this spelling: {composed}")
    insert = principals.insert().values(name=name, role=role, created_at=transaction.now).returning(principals)
    return transaction.execute(insert).one(), True


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


class Tokens:
    """Whatever gives or takes access is journaled. `by` is the actor, such as person:ada."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, name: str, role: Role, *, by: str | None = None) -> str:
        token = new_secret()
        with self._store.write() as transaction:
            known, _ = register(transaction, name, role)
            if known.revoked_at is None and known.token_hash is not None:
                raise BadInput(f"{name} already has a token. To replace it, first run: checkrein tokens revoke {name}")
            if known.revoked_at is None and known.role != role:
                raise BadInput(f"{name} already has the role {known.role}. Revoke it first, or choose another name.")
            self._update(transaction, name, role=role, token_hash=hash_secret(token), revoked_at=None)
            append_event(transaction, Event.TOKEN_ADDED, by or local_actor(), {"name": name, "role": role})
        return token

    def register_agent(self, name: str) -> Principal:
        """For an agent on stdio, which needs no token: whoever starts it can already write to the store."""
        with self._store.write() as transaction:
            known, _ = register(transaction, name, "agent")
        if known.role != "agent":
            raise BadInput(f"{name} has the role {known.role}, so it can't be an agent's name. Choose another.")
        return Principal(name, "agent")

    def revoke(self, name: str, *, by: str | None = None) -> None:
        check_name(name)
        with self._store.write() as transaction:
            transaction.lock(_LOCK)
            known = transaction.execute(principals.select().where(principals.c.name == name)).first()
            if known is None:
                raise NotFound(f"Nobody is named {name}. See: checkrein tokens list")
            transaction.execute(sign_ins.delete().where(sign_ins.c.name == name))
            if known.revoked_at is None:
                self._update(transaction, name, token_hash=None, revoked_at=transaction.now)
                append_event(transaction, Event.TOKEN_REVOKED, by or local_actor(), {"name": name, "role": known.role})

    def authenticate(self, token: str) -> Principal | None:
        with self._store.read() as transaction:
            row = transaction.execute(_BY_TOKEN, {"hash": hash_secret(token)}).first()
        return Principal(*row) if row else None

    def describe_all(self) -> list[dict[str, Any]]:
        with self._store.read() as transaction:
            return [
                {
                    "name": row.name,
                    "role": row.role,
                    "has_token": row.token_hash is not None,
                    "created_at": format_time(row.created_at),
                    "revoked_at": row.revoked_at and format_time(row.revoked_at),
                }
                for row in transaction.execute(principals.select().order_by(principals.c.name))
            ]

    @staticmethod
    def _update(transaction: Transaction, name: str, **values: object) -> None:
        transaction.execute(principals.update().where(principals.c.name == name).values(**values))
