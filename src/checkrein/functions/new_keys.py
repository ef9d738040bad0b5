"""Follows a record that came back under a new id, so that older changes to it can still be undone."""

import json

import sqlalchemy as sa

from checkrein.changes.tables import new_keys
from checkrein.journal.records import Key
from checkrein.store.engine import Store


class NewKeys:
    def __init__(self, store: Store, target: str) -> None:
        self._store, self._target = store, target

    def present(self, key: Key) -> Key:
        with self._store.read() as transaction:
            found = transaction.execute(sa.select(new_keys.c.new_key).where(self._from(key))).scalar()
        return key if found is None else tuple(json.loads(found))

    def note(self, old: Key, new: Key) -> None:
        to_old = (new_keys.c.target == self._target) & (new_keys.c.new_key == json.dumps(old))
        with self._store.write() as transaction:
            transaction.execute(new_keys.update().where(to_old).values(new_key=json.dumps(new)))
            transaction.execute(new_keys.delete().where(self._from(new) | self._from(old)))
            row = {"target": self._target, "old_key": json.dumps(old), "new_key": json.dumps(new)}
            transaction.execute(new_keys.insert().values(row))

    def forget(self, key: Key) -> None:
        """The service has given the id to another record, which is what the id means from now on."""
        if self.present(key) != key:
            with self._store.write() as transaction:
                transaction.execute(new_keys.delete().where(self._from(key)))

    def _from(self, key: Key) -> sa.ColumnElement[bool]:
        return (new_keys.c.target == self._target) & (new_keys.c.old_key == json.dumps(key))
