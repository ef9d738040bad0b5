"""Each record as a range of changes found it and as it left it, over the changes that still stand."""

from functools import lru_cache
from typing import NamedTuple

from checkrein.changes.change import Change
from checkrein.changes.compare import differing_fields
from checkrein.changes.records.describing import PLAINLY, describe_record
from checkrein.changes.records.paging import Window, containing
from checkrein.changes.records.totals import totals_of
from checkrein.changes.registry import Registry
from checkrein.changes.target import Presenting
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json, Key, Records, Row, Shape, without
from checkrein.store.engine import Store


class _Net(NamedTuple):
    records: Records
    presenters: dict[Shape, Presenting]
    totals: list[Json]
    unknown: int


class NetEffects:
    def __init__(self, store: Store, journal: Journal, registry: Registry) -> None:
        self._store, self._journal, self._registry = store, journal, registry
        # A page that is left open asks again and again, and mostly nothing has changed.
        self._net = lru_cache(maxsize=4)(self._work_out)

    def of(self, newest_first: list[Change], window: Window, search: str | None) -> Json:
        standing = [
            one for one in newest_first if not one.undone_by and one.result in ("done", "error", "running", "unknown")
        ]
        net = self._net(tuple(reversed(standing)))
        effects = [(shape, row) for shape, rows in net.records.items() for row in rows]
        found = containing(effects, search)
        shown = found[window.start : window.stop]
        return {
            "calls": len(newest_first),
            "standing": sum(change.result == "done" for change in standing),
            "unknown": net.unknown,
            "record_count": len(effects),
            "totals": net.totals,
            "records": [describe_record(shape, row, presenter=net.presenters[shape]) for shape, row in shown],
            **window.fields(len(found)),
        }

    def _work_out(self, oldest_first: tuple[Change, ...]) -> _Net:
        net: dict[Shape, dict[Key, Row]] = {}
        presenters: dict[Shape, Presenting] = {}
        unknown = 0
        with self._store.read() as transaction:
            for change in oldest_first:
                records = self._journal.records(transaction, change.applied_seq or 0) or {}
                unknown += not records
                if change.partial_seq:
                    records = without(records, self._journal.records(transaction, change.partial_seq) or {})
                target = self._registry.target(change.target)
                for stored, rows in records.items():
                    shape = target.as_configured(stored) if target else stored
                    presenters[shape], by_key = target or PLAINLY, net.setdefault(shape, {})
                    for key, before, after in rows:
                        by_key[key] = (key, by_key.get(key, (key, before))[1], after)
        changed = {
            shape: [row for row in by_key.values() if differing_fields(shape, row[1], row[2])]
            for shape, by_key in net.items()
        }
        totals = [total for shape, rows in changed.items() for total in totals_of(presenters[shape], shape, rows)]
        return _Net(changed, presenters, totals, unknown)
