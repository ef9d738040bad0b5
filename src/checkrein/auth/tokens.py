"""Who may use the gate: names, roles and their tokens, of which only hashes are kept."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from checkrein.errors import BadInput, NotFound
from checkrein.store.engine import Store, Transaction
from checkrein.store.schema import UtcTime, metadata
from checkrein.times import format_time

Role = Literal["agent", "admin", "viewer", "source"]

_NAME = re.compile(r"\w[\w.@+-]{0,63}")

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


def register(transaction: Transaction, name: str, role: Role) -> sa.Row[*tuple[Any, ...]]:
    """The row of `name`, which is given `role` if it is new."""
    check_name(name)
    transaction.lock("principals")
    row = transaction.execute(principals.select().where(principals.c.name == name)).first()
    insert = principals.insert().values(name=name, role=role, created_at=transaction.now).returning(principals)
    return row or transaction.execute(insert).one()


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, name: str, role: Role) -> str:
        token = new_secret()
        with self._store.write() as transaction:
            known = register(transaction, name, role)
            if known.revoked_at is None and known.token_hash is not None:
                raise BadInput(f"{name} already has a token. To replace it, first run: checkrein tokens revoke {name}")
            if known.revoked_at is None and known.role != role:
                raise BadInput(f"{name} already has the role {known.role}. Revoke it first, or choose another name.")
            self._update(transaction, name, role=role, token_hash=hash_secret(token), revoked_at=None)
        return token

    def register_agent(self, name: str) -> Principal:
        """For an agent on stdio, which needs no token: whoever starts it can already write to the store."""
        with self._store.write() as transaction:
            known = register(transaction, name, "agent")
        if known.role != "agent":
            raise BadInput(f"{name} has the role {known.role}, so it can't be an agent's name. Choose another.")
        return Principal(name, "agent")

    def revoke(self, name: str) -> None:
        check_name(name)
        with self._store.write() as transaction:
            if not self._update(transaction, name, token_hash=None, revoked_at=transaction.now):
                raise NotFound(f"Nobody is named {name}. See: checkrein tokens list")
            transaction.execute(sign_ins.delete().where(sign_ins.c.name == name))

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
    def _update(transaction: Transaction, name: str, **values: object) -> bool:
        update = principals.update().where(principals.c.name == name).values(**values)
        return transaction.execute(update).rowcount == 1
