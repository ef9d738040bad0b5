"""Single-use sign-in links, and the browser sessions that they open."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from checkrein.auth.principals import Principal, Role, local_actor, principals, read_groups, register, sign_ins
from checkrein.auth.tokens import hash_secret, new_secret
from checkrein.errors import BadInput
from checkrein.journal.entries import Event
from checkrein.journal.journal import append_event
from checkrein.store.engine import Store, Transaction
from checkrein.store.schema import metadata

LINK_LIFETIME = timedelta(minutes=15)
SESSION_LIFETIME = timedelta(days=14)
PEOPLE = ("admin", "approver", "viewer")

last_address = sa.Table("last_address", metadata, sa.Column("url", sa.Text, primary_key=True))

_SESSION = (
    sa.select(principals.c.name, *(sa.func.coalesce(sign_ins.c[one], principals.c[one]) for one in ("role", "groups")))
    .join(sign_ins, sign_ins.c.name == principals.c.name)
    .where(sign_ins.c.secret_hash == sa.bindparam("hash"), sign_ins.c.kind == "session")
    .where(sign_ins.c.expires_at > sa.bindparam("now"), principals.c.revoked_at.is_(None))
)


@dataclass(frozen=True, slots=True)
class SignInLink:
    code: str
    role: Role
    is_new: bool
    """Nobody had the name before."""


class SignIns:
    def __init__(self, store: Store) -> None:
        self._store = store

    def new_link_code(self, name: str) -> str:
        return self.new_link(name).code

    def new_link(self, name: str, *, by: str | None = None) -> SignInLink:
        """A name that is new becomes an administrator, as whoever can write to the store already is."""
        with self._store.write() as transaction:
            known, is_new = register(transaction, name, "admin")
            if known.revoked_at is not None:
                raise BadInput(f"{name} was revoked. To let them back in: checkrein tokens add {name} --role ROLE")
            if known.role not in PEOPLE:
                raise BadInput(f"{name} has the role {known.role}. Only an admin, an approver or a viewer can sign in.")
            link = SignInLink(issue(transaction, "link", name, LINK_LIFETIME), known.role, is_new)
            details = {"name": name, "role": known.role, "is_new": is_new}
            append_event(transaction, Event.SIGN_IN_LINK_MADE, by or local_actor(), details)
        return link

    def redeem(self, code: str) -> str | None:
        """Spend a link's code, and return the secret of a new session."""
        spend = sign_ins.delete().where(sign_ins.c.secret_hash == hash_secret(code), sign_ins.c.kind == "link")
        with self._store.write() as transaction:
            link = transaction.execute(spend.returning(sign_ins.c.name, sign_ins.c.expires_at)).first()
            if link is None or link.expires_at <= transaction.now:
                return None
            return issue(transaction, "session", link.name, SESSION_LIFETIME)

    def open_session(self, person: Principal) -> str:
        """For someone who has shown their token, so it ends no later than that does."""
        with self._store.write() as transaction:
            ends = transaction.execute(sa.select(principals.c.expires_at).filter_by(name=person.name)).scalar()
            lifetime = min(SESSION_LIFETIME, ends - transaction.now) if ends else SESSION_LIFETIME
            return issue(transaction, "session", person.name, lifetime)

    def authenticate(self, session: str) -> Principal | None:
        with self._store.read() as transaction:
            row = transaction.execute(_SESSION, {"hash": hash_secret(session), "now": transaction.now}).first()
        return Principal(row[0], row[1], read_groups(row[2])) if row else None

    def end(self, session: str) -> None:
        with self._store.write() as transaction:
            transaction.execute(sign_ins.delete().where(sign_ins.c.secret_hash == hash_secret(session)))

    def note_address(self, url: str) -> None:
        """Remember where the page is served, so that links made by another process lead to it."""
        with self._store.write() as transaction:
            transaction.lock("last address")
            transaction.execute(last_address.delete())
            transaction.execute(last_address.insert().values(url=url))

    def noted_address(self) -> str | None:
        with self._store.read() as transaction:
            return transaction.execute(last_address.select()).scalar()


def issue(transaction: Transaction, kind: str, name: str, lifetime: timedelta, **columns: str) -> str:
    secret = new_secret()
    transaction.execute(sign_ins.delete().where(sign_ins.c.expires_at <= transaction.now))
    row = {"secret_hash": hash_secret(secret), "kind": kind, "name": name, "expires_at": transaction.now + lifetime}
    transaction.execute(sign_ins.insert(), row | columns)
    return secret
