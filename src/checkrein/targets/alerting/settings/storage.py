"""Reads and writes settings of any type, inside one transaction."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Protocol

import msgspec
import sqlalchemy as sa

from checkrein.changes.target import Scope
from checkrein.errors import BadInput
from checkrein.journal.records import Json, Key, Shape
from checkrein.journal.sealing import Sealer, to_json
from checkrein.store.paging import split_page
from checkrein.targets.alerting.ids import digest
from checkrein.targets.alerting.settings.authorship import Past
from checkrein.targets.alerting.tables import LOCK, deletions, settings

_OF_KIND = settings.c.kind == sa.bindparam("of_kind")
_ONE = _OF_KIND & (settings.c.id == sa.bindparam("row_id"))
_ALL = sa.select(settings.c.image).where(_OF_KIND).order_by(settings.c.id)
_STORED = _ALL.add_columns(settings.c.id)
_ROW = sa.select(settings.c.image, settings.c.editors, settings.c.past).where(_ONE)
_ALIKE = sa.select(settings.c.id, settings.c.image).where(settings.c.identity == sa.bindparam("identity"))
_INSERT = settings.insert()
_UPDATE = settings.update().where(_ONE)
_DELETE = settings.delete().where(_ONE)

_ONE_DELETION = (deletions.c.kind == sa.bindparam("of_kind")) & (deletions.c.id == sa.bindparam("row_id"))
_DELETED_BY = sa.select(deletions.c.actor).where(_ONE_DELETION)
_AUTHORSHIP_WHEN_DELETED = sa.select(deletions.c.editors, deletions.c.past).where(_ONE_DELETION)
_FORGET_DELETION = deletions.delete().where(_ONE_DELETION)
_NOTE_DELETION = deletions.insert()

_ANY_FIELD = "*"
_ABSENCE = ("", None)
"""A setting's deletion is remembered as if it were a field's value."""


class Storable(Protocol):
    """What storage needs to know of a type of setting."""

    shape: Shape

    @property
    def volatile(self) -> tuple[str, ...]: ...

    def key(self, image: Json) -> Key: ...

    def row_id(self, key: Key) -> str: ...

    def identity(self, image: Json) -> object: ...


class Settings:
    def __init__(self, scope: Scope, sealer: Sealer) -> None:
        self._transaction = scope.transaction
        self._sealer = sealer
        self.actor = scope.actor
        self._identified: tuple[Json | None, str] = None, ""

    @property
    def now(self) -> datetime:
        return self._transaction.now

    def get(self, kind: Storable, key: Key) -> Json | None:
        rows = self._row(_address(kind, key))
        return self._sealer.loads(rows[0][0]) if rows else None

    def alike(self, kind: Storable, image: Json, *, since_deleted: bool = False) -> Json | None:
        """Another setting with the same identity. With `since_deleted`, not one that this had beside it before."""
        known = self._authorship(_address(kind, kind.key(image)), exists=False)[1].twins if since_deleted else []
        others = [self._sealer.loads(stored) for id_, stored in self._twins(kind, image).items() if id_ not in known]
        return min(others, key=kind.key, default=None)

    def all(self, kind: Storable) -> list[Json]:
        return list(map(self._sealer.loads, self._transaction.execute(_ALL, {"of_kind": kind.shape.kind}).scalars()))

    def stored(self, kind: str) -> dict[str, str]:
        """Each image by its row's id, still sealed."""
        return {row.id: row.image for row in self._transaction.execute(_STORED, {"of_kind": kind})}

    def page(self, kind: Storable, limit: int, cursor: str | None) -> tuple[list[Json], str | None]:
        query = _STORED.limit(limit + 1)
        if cursor is not None:
            if len(cursor) < 16 or set(cursor) - set("0123456789abcdef"):
                raise BadInput("cursor must be the next_cursor of an earlier answer.")
            query = query.where(settings.c.id > cursor)
        found = self._transaction.execute(query, {"of_kind": kind.shape.kind}).all()
        rows, next_cursor = split_page(found, limit, lambda row: row.id)
        return [self._sealer.loads(row.image) for row in rows], next_cursor

    def editors(self, kind: Storable, key: Key, fields: Sequence[str]) -> list[str]:
        """Who wrote these fields' values or, if the setting is gone, who deleted it."""
        editors, _ = self._authorship(_address(kind, key), exists=True)
        if not editors:
            return list(self._transaction.execute(_DELETED_BY, _address(kind, key)).scalars())
        return sorted({editors.get(field, editors[_ANY_FIELD]) for field in fields})

    def write(
        self, kind: Storable, before: Json | None, after: Json | None, fields: Sequence[str], *, restoring: bool = False
    ) -> None:
        """`fields` are those that differ."""
        address = _address(kind, kind.key(after or before or {}))
        row = {"kind": address["of_kind"], "id": address["row_id"]}
        is_first = before is None and not restoring and "id" in kind.volatile
        editors, past = ({}, Past()) if is_first else self._authorship(address, exists=before is not None)

        def author(field: str, value: object, otherwise: str = self.actor) -> str:
            return past.author(field, value) or otherwise if restoring else self.actor

        if before is not None:
            past.remember((field, before[field], editors.get(field, editors[_ANY_FIELD])) for field in fields)
        elif editors:
            past.remember([(*_ABSENCE, self._transaction.value(_DELETED_BY, **address))])
        if after is None:
            past.twins = list(self._twins(kind, before or {}))
            authorship = {"actor": author(*_ABSENCE), "editors": to_json(editors), "past": to_json(past)}
            self._transaction.send(_DELETE, **address)
            self._transaction.send(_FORGET_DELETION, **address)
            self._transaction.send(_NOTE_DELETION, **row, **authorship)
            return
        if before is None and not (restoring and editors):
            editors = {_ANY_FIELD: self.actor}
        elif before is None:
            editors |= {one: author(one, after[one], editors.get(one, editors[_ANY_FIELD])) for one in fields}
        else:
            editors |= {field: author(field, after[field]) for field in fields}
        content = {"identity": self._identity(kind, after), "image": self._sealer.dumps(after)}
        content |= {"editors": to_json(editors), "past": to_json(past)}
        self._transaction.send(
            _INSERT if before is None else _UPDATE, **(row if before is None else address), **content
        )

    def _authorship(self, address: dict[str, str], *, exists: bool) -> tuple[dict[str, str], Past]:
        rows = self._row(address) if exists else self._transaction.run(_AUTHORSHIP_WHEN_DELETED, **address)
        editors, past = rows[0][-2:] if rows else ("{}", None)
        return msgspec.json.decode(editors), msgspec.json.decode(past or "{}", type=Past)

    def _row(self, address: dict[str, str]) -> Sequence[Any]:
        return self._transaction.run(_ROW, **address)

    def _identity(self, kind: Storable, image: Json) -> str:
        if image != self._identified[0]:
            self._identified = dict(image), digest([kind.shape.kind, kind.identity(image)])
        return self._identified[1]

    def _twins(self, kind: Storable, image: Json) -> dict[str, str]:
        own_id = kind.row_id(kind.key(image))
        found = self._transaction.run(_ALIKE, identity=self._identity(kind, image))
        return {id_: stored for id_, stored in found if id_ != own_id}


class OneSetting(Settings):
    """For a tool, which edits one setting, once, while other tools edit others.

    It locks the setting's id, and then the identities that the setting has and will have, in their order.
    """

    def __init__(self, scope: Scope, sealer: Sealer) -> None:
        super().__init__(scope, sealer)
        self._transaction.send_lock(LOCK, shared=True)
        self._locked: set[str] = set()
        self._rows: dict[str, Sequence[Any]] = {}

    def get(self, kind: Storable, key: Key) -> Json | None:
        self._lock("id", [digest([kind.shape.kind, kind.row_id(key)])])
        return super().get(kind, key)

    def alike(self, kind: Storable, image: Json, *, since_deleted: bool = False) -> Json | None:
        self.lock_identities(kind, image)
        return super().alike(kind, image, since_deleted=since_deleted)

    def lock_identities(self, kind: Storable, *images: Json | None) -> None:
        self._lock("identity", [self._identity(kind, image) for image in images if image])

    def _lock(self, what: str, digests: Sequence[str]) -> None:
        # There are only so many names, so that no argument can be chosen to collide with another lock.
        for name in sorted({f"{LOCK} {what} {one[:3]}" for one in digests} - self._locked):
            self._transaction.send_lock(name)
            self._locked.add(name)

    def _row(self, address: dict[str, str]) -> Sequence[Any]:
        if address["row_id"] not in self._rows:
            self._rows[address["row_id"]] = super()._row(address)
        return self._rows[address["row_id"]]


def _address(kind: Storable, key: Key) -> dict[str, str]:
    return {"of_kind": kind.shape.kind, "row_id": kind.row_id(key)}
