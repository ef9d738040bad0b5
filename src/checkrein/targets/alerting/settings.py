"""Reads and writes settings of any kind, inside one transaction."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
import sqlalchemy as sa

from checkrein.changes.target import Scope
from checkrein.errors import BadInput, NotFound
from checkrein.journal.records import Json, Key
from checkrein.journal.sealing import Sealer, to_json
from checkrein.store.paging import split_page
from checkrein.targets.alerting.kind import Kind, digest
from checkrein.targets.alerting.tables import deletions, settings

_OF_KIND = settings.c.kind == sa.bindparam("of_kind")
_ONE = _OF_KIND & (settings.c.id == sa.bindparam("row_id"))
_ALL = sa.select(settings.c.image).where(_OF_KIND).order_by(settings.c.id)
_STORED = _ALL.add_columns(settings.c.id)
_IMAGE = sa.select(settings.c.image).where(_ONE)
_EDITORS = sa.select(settings.c.editors).where(_ONE)
_ALIKE = sa.select(settings.c.image).where(settings.c.identity == sa.bindparam("identity"))
_INSERT = settings.insert()
_UPDATE = settings.update().where(_ONE)
_DELETE = settings.delete().where(_ONE)

_ONE_DELETION = (deletions.c.kind == sa.bindparam("of_kind")) & (deletions.c.id == sa.bindparam("row_id"))
_DELETED_BY = sa.select(deletions.c.actor).where(_ONE_DELETION)
_EDITORS_WHEN_DELETED = sa.select(deletions.c.editors).where(_ONE_DELETION)
_FORGET_DELETION = deletions.delete().where(_ONE_DELETION)
_NOTE_DELETION = deletions.insert()

_ANY_FIELD = "*"


class Settings:
    def __init__(self, scope: Scope, sealer: Sealer) -> None:
        self._transaction = scope.transaction
        self._sealer = sealer
        self.actor = scope.actor

    @property
    def now(self) -> datetime:
        return self._transaction.now

    def get(self, kind: Kind, key: Key) -> Json | None:
        stored = self._transaction.value(_IMAGE, **_address(kind, key))
        return None if stored is None else self._sealer.loads(stored)

    def require(self, kind: Kind, id_: str) -> Json:
        image = self.get(kind, (id_,))
        if image is None:
            raise NotFound(f"No {kind.image_name} has the id {id_!r}. Call {kind.read_tool} for the current ids.")
        return image

    def alike(self, kind: Kind, image: Json) -> Json | None:
        """Another setting with the same identity."""
        stored = self._transaction.run(_ALIKE, identity=_identity(kind, image))
        others = [found for (row,) in stored if kind.key(found := self._sealer.loads(row)) != kind.key(image)]
        return min(others, key=kind.key, default=None)

    def all(self, kind: Kind) -> list[Json]:
        return list(map(self._sealer.loads, self._transaction.execute(_ALL, {"of_kind": kind.shape.kind}).scalars()))

    def stored(self, kind: str) -> dict[str, str]:
        """Each image by its row's id, still sealed."""
        return {row.id: row.image for row in self._transaction.execute(_STORED, {"of_kind": kind})}

    def page(self, kind: Kind, limit: int, cursor: str | None) -> tuple[list[Json], str | None]:
        query = _STORED.limit(limit + 1)
        if cursor is not None:
            if len(cursor) < 16 or set(cursor) - set("0123456789abcdef"):
                raise BadInput("cursor must be the next_cursor of an earlier answer.")
            query = query.where(settings.c.id > cursor)
        found = self._transaction.execute(query, {"of_kind": kind.shape.kind}).all()
        rows, next_cursor = split_page(found, limit, lambda row: row.id)
        return [self._sealer.loads(row.image) for row in rows], next_cursor

    def editors(self, kind: Kind, key: Key, fields: Sequence[str]) -> list[str]:
        """Who last wrote these fields or, if the setting is gone, who deleted it."""
        stored = self._transaction.value(_EDITORS, **_address(kind, key))
        if stored is None:
            return list(self._transaction.execute(_DELETED_BY, _address(kind, key)).scalars())
        editors = msgspec.json.decode(stored)
        return sorted({editors.get(field, editors[_ANY_FIELD]) for field in fields})

    def write(
        self, kind: Kind, before: Json | None, after: Json | None, changed: Sequence[str], *, restoring: bool = False
    ) -> None:
        address = _address(kind, kind.key(after or before or {}))
        row = {"kind": address["of_kind"], "id": address["row_id"]}
        if after is None:
            last_editors = self._transaction.value(_EDITORS, **address)
            self._transaction.run(_DELETE, **address)
            self._transaction.run(_FORGET_DELETION, **address)
            self._transaction.run(_NOTE_DELETION, **row, actor=self.actor, editors=last_editors)
            return
        content = {"identity": _identity(kind, after), "image": self._sealer.dumps(after)}
        if before is None:
            # Whoever puts a setting back didn't write its fields.
            authors = restoring and self._transaction.value(_EDITORS_WHEN_DELETED, **address)
            self._transaction.run(_INSERT, **row, **content, editors=authors or to_json({_ANY_FIELD: self.actor}))
        else:
            editors = msgspec.json.decode(self._transaction.value(_EDITORS, **address))
            editors |= dict.fromkeys(changed, self.actor)
            self._transaction.run(_UPDATE, **address, **content, editors=to_json(editors))


def _address(kind: Kind, key: Key) -> dict[str, str]:
    return {"of_kind": kind.shape.kind, "row_id": kind.row_id(key)}


def _identity(kind: Kind, image: Json) -> str:
    return digest([kind.shape.kind, kind.identity(image)])
