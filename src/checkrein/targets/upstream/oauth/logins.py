"""The tokens of upstreams that someone has signed in to, sealed in the store."""

import hashlib
from contextlib import AbstractContextManager

import sqlalchemy as sa

from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Store, Transaction

_REFRESH_SECONDS = 60

upstream_logins = sa.Table(
    "upstream_logins",
    sa.MetaData(),
    sa.Column("upstream", sa.Text, primary_key=True),
    sa.Column("url_digest", sa.Text, primary_key=True),
    sa.Column("sealed", sa.Text, nullable=False),
)


def create_logins(transaction: Transaction) -> None:
    upstream_logins.create(transaction.connection)


class Logins:
    """A login belongs to an address, so that an edit to the configuration can't send its token elsewhere."""

    def __init__(self, store: Store, sealer: Sealer) -> None:
        self._store, self._sealer = store, sealer

    def find(self, name: str, url: str) -> Json | None:
        """Its `tokens` and its `client`, as the SDK's models, when to renew them, and the `challenge` to start from."""
        with self._store.read() as transaction:
            sealed = transaction.execute(sa.select(upstream_logins.c.sealed).filter_by(**_key(name, url))).scalar()
        return None if sealed is None else dict(self._sealer.unseal(sealed))

    def save(self, name: str, url: str, login: Json) -> None:
        sealed = self._sealer.seal_field("login", login, secret=True)
        with self._store.write() as transaction:
            transaction.execute(upstream_logins.delete().filter_by(**_key(name, url)))
            transaction.execute(upstream_logins.insert().values(**_key(name, url), sealed=sealed))

    def forget(self, name: str) -> bool:
        with self.locked(name), self._store.write() as transaction:
            return bool(transaction.execute(upstream_logins.delete().filter_by(upstream=name)).rowcount)

    def locked(self, name: str) -> AbstractContextManager[None]:
        """A refresh token may be good only once, so processes take turns with it."""
        return self._store.exclusive([f"login {name}"], _REFRESH_SECONDS)


def _key(name: str, url: str) -> dict[str, str]:
    return {"upstream": name, "url_digest": hashlib.sha256(url.encode()).hexdigest()}
