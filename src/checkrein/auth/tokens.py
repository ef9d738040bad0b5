"""Tokens, of which only hashes are kept."""

import hashlib
import json
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, get_args

import sqlalchemy as sa

from checkrein.auth.principals import PRINCIPALS_LOCK, local_actor, read_groups, register, sign_ins
from checkrein.auth.principals import Principal as Principal
from checkrein.auth.principals import Role as Role
from checkrein.auth.principals import check_name as check_name
from checkrein.auth.principals import principals as principals
from checkrein.errors import BadInput, NotFound
from checkrein.journal.entries import Event
from checkrein.journal.journal import append_event
from checkrein.store.engine import Store, Transaction
from checkrein.times import format_time

TOKEN_PREFIX = "ckr_"
LONGEST_LIFETIME = timedelta(days=3650)

_BY_TOKEN = sa.select(principals.c.name, principals.c.role, principals.c.groups, principals.c.expires_at).where(
    principals.c.token_hash == sa.bindparam("hash"), principals.c.revoked_at.is_(None)
)


def new_secret() -> str:
    return TOKEN_PREFIX + secrets.token_urlsafe(32)


def hash_secret(secret: str) -> str:
    # A fast hash is enough: the secret is 256 random bits, not a password.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _has_expired(expires_at: datetime | None, transaction: Transaction) -> bool:
    return expires_at is not None and expires_at <= transaction.now


def _check_terms(role: Role, acts_for: str | None, lifetime: timedelta | None, groups: Sequence[str]) -> None:
    if role not in get_args(Role):
        raise BadInput(f"The role must be one of {', '.join(get_args(Role))}.")
    if acts_for is not None:
        check_name(acts_for)
        if role != "agent":
            raise BadInput("Only an agent's token can act for a person.")
    if lifetime is not None and not timedelta(0) < lifetime <= LONGEST_LIFETIME:
        raise BadInput(f"A token's lifetime must be more than nothing, and at most {LONGEST_LIFETIME.days} days.")
    if groups and role not in ("admin", "approver"):
        raise BadInput("Groups say who may approve, so only an approver or an admin can be in one.")
    if not all(group and group == group.strip() and group.isprintable() for group in groups):
        raise BadInput("A group's name must be one line of text, with no space at either end.")


class Tokens:
    """Whatever gives or takes access is journaled. `by` is the actor, such as person:ada."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        name: str,
        role: Role,
        *,
        by: str | None = None,
        acts_for: str | None = None,
        lifetime: timedelta | None = None,
        groups: Sequence[str] = (),
    ) -> str:
        """A token that has expired is replaced. Any other must be revoked first."""
        _check_terms(role, acts_for, lifetime, groups)
        token = new_secret()
        with self._store.write() as transaction:
            known, _ = register(transaction, name, role)
            if known.revoked_at is None and known.token_hash and not _has_expired(known.expires_at, transaction):
                raise BadInput(f"{name} already has a token. To replace it, first run: checkrein tokens revoke {name}")
            if known.revoked_at is None and known.role != role:
                raise BadInput(f"{name} already has the role {known.role}. Revoke it first, or choose another name.")
            if known.revoked_at is None and known.subject and known.acts_for not in (None, acts_for):
                raise BadInput(f"{name} also comes in by single sign-on, for a person. Add --for {known.acts_for}")
            expires_at = lifetime and transaction.now + lifetime
            terms = {"role": role, "acts_for": acts_for, "groups": groups, "expires_at": expires_at}
            afresh = {"token_hash": hash_secret(token), "revoked_at": None, "from_provider": None}
            self._update(transaction, name, **terms | afresh | {"groups": json.dumps(list(groups))})
            if known.revoked_at is not None:  # The name may now be someone else's, and so may its agent.
                self._update(transaction, name, subject=None, created_at=transaction.now)
                transaction.execute(principals.update().filter_by(acts_for=name).values(subject=None))
            details = {"name": name} | {term: value for term, value in terms.items() if value}
            append_event(transaction, Event.TOKEN_ADDED, by or local_actor(), details)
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
            transaction.lock(PRINCIPALS_LOCK)
            known = transaction.execute(principals.select().where(principals.c.name == name)).first()
            if known is None:
                raise NotFound(f"Nobody is named {name}. See: checkrein tokens list")
            transaction.execute(sign_ins.delete().where(sign_ins.c.name == name))
            if known.revoked_at is None:
                self._update(transaction, name, token_hash=None, revoked_at=transaction.now)
                append_event(transaction, Event.TOKEN_REVOKED, by or local_actor(), {"name": name, "role": known.role})

    def authenticate(self, token: str) -> Principal | None:
        for name, role, groups, expires_at in self._store.look(_BY_TOKEN, hash=hash_secret(token)):
            if expires_at is not None:
                with self._store.read() as transaction:
                    if _has_expired(expires_at, transaction):
                        return None
            return Principal(name, role, read_groups(groups))
        return None

    def describe_all(self) -> list[dict[str, Any]]:
        with self._store.read() as transaction:
            return [
                {
                    "name": row.name,
                    "role": row.role,
                    "has_token": row.token_hash is not None,
                    "created_at": format_time(row.created_at),
                    "revoked_at": row.revoked_at and format_time(row.revoked_at),
                    "expires_at": row.expires_at and format_time(row.expires_at),
                    "has_expired": _has_expired(row.expires_at, transaction),
                    "acts_for": row.acts_for,
                    "groups": list(read_groups(row.groups)),
                    "single_sign_on": row.subject is not None,
                }
                for row in transaction.execute(principals.select().order_by(principals.c.name))
            ]

    @staticmethod
    def _update(transaction: Transaction, name: str, **values: object) -> None:
        transaction.execute(principals.update().where(principals.c.name == name).values(**values))
