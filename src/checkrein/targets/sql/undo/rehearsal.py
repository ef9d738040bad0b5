"""Restores in transactions that are never committed, each on the result of the last."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from checkrein.changes.target import Images, Keys, Scope
from checkrein.journal.records import Records, Shape
from checkrein.targets.sql.database import Session
from checkrein.targets.sql.undo.restore import read_images, restore


class Rehearsal:
    def __init__(self, session_for: Callable[[Mapping[Shape, object]], Session]) -> None:
        self._session_for = session_for
        self._done: dict[Session, list[tuple[Images, Images, Scope]]] = {}

    def read(self, keys: Keys, scope: Scope) -> Images:
        return read_images(self._session(keys), keys)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        session = self._session(expected)
        with session.savepoint():
            records = restore(session, expected, wanted, scope)
        self._done.setdefault(session, []).append((expected, wanted, scope))
        return records

    def _session(self, by_shape: Mapping[Shape, object]) -> Session:
        session = self._session_for(by_shape)
        if session.has_ended:  # A refused step took the earlier ones with it.
            session.begin_again()
            for expected, wanted, scope in self._done.get(session, ()):
                restore(session, expected, wanted, replace(scope, leftovers=[]))
        return session
