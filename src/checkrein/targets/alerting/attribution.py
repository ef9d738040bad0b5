"""Notes which mutes caught an alert, and which of agents' changes to those mutes are behind that."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from checkrein.changes.tables import changes
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json
from checkrein.store.engine import Transaction
from checkrein.targets.alerting.alerts import mutes_by_alert
from checkrein.targets.alerting.matching import CONDITIONS, FoldedAlert, Matcher, in_force
from checkrein.targets.alerting.settings.storage import Settings, Storable
from checkrein.targets.alerting.tables import catches, change_catches

_STANDING = sa.select(changes.c.id, changes.c.done_seq).where(
    changes.c.subject == sa.bindparam("mute_id"), changes.c.undone_by.is_(None), changes.c.done_seq.is_not(None)
)
_OF_CHANGE = change_catches.c.change_id == sa.bindparam("change_id")
_LAST_ORDINAL = sa.select(sa.func.max(change_catches.c.ordinal)).where(_OF_CHANGE)
_COUNTED = sa.select(change_catches.c.alert_id).where(
    _OF_CHANGE, change_catches.c.alert_id.in_(sa.bindparam("alert_ids", expanding=True))
)


class Catch(NamedTuple):
    alert_id: int
    alert: FoldedAlert
    mute_id: str


class Attribution:
    """Use it under the alerting lock."""

    def __init__(self, transaction: Transaction, journal: Journal, settings: Settings, mute_type: Storable) -> None:
        self._transaction, self._journal = transaction, journal
        self._settings, self._mute_type = settings, mute_type

    def note(self, caught: Sequence[Catch], mutes: Mapping[str, Json]) -> None:
        """An alert counts once for a change, however often it is seen."""
        by_mute: dict[str, dict[int, FoldedAlert]] = defaultdict(dict)
        for alert_id, alert, mute_id in caught:
            by_mute[mute_id][alert_id] = alert
        noted = mutes_by_alert(self._transaction, list({catch.alert_id for catch in caught}))
        for mute_id, alerts in by_mute.items():
            if rows := [{"alert_id": id_, "mute_id": mute_id} for id_ in alerts if mute_id not in noted[id_]]:
                self._transaction.execute(catches.insert(), rows)
            for change_id, matcher in self._behind(mutes[mute_id]):
                self._count(change_id, [id_ for id_, alert in alerts.items() if matcher.catches(alert)])

    def _behind(self, mute: Json) -> Iterator[tuple[int, Matcher]]:
        """Each change whose version of the mute would be in force now, unless a person has aimed it elsewhere."""
        for change_id, seq in self._transaction.run(_STANDING, mute_id=mute["id"]):
            version = self._version_at(seq) or mute  # Its records may have been erased.
            moved = [field for field in CONDITIONS if version[field] != mute[field]]
            editors = self._settings.editors(self._mute_type, (mute["id"],), moved) if moved else []
            if in_force(version, self._transaction.now) and all(one.startswith("agent:") for one in editors):
                yield change_id, Matcher.of(version)

    def _version_at(self, seq: int) -> Json | None:
        found = self._journal.record_range(self._transaction, seq, 0, 1, unseal=True)
        return next((shape.image(after) for shape, (_, _, after) in found), None)

    def _count(self, change_id: int, alert_ids: Sequence[int]) -> None:
        counted = set(self._transaction.execute(_COUNTED, {"change_id": change_id, "alert_ids": alert_ids}).scalars())
        if new := [alert_id for alert_id in alert_ids if alert_id not in counted]:
            last = self._transaction.value(_LAST_ORDINAL, change_id=change_id) or 0
            shared = {"change_id": change_id, "at": self._transaction.now}
            rows = [shared | {"alert_id": id_, "ordinal": ordinal} for ordinal, id_ in enumerate(new, last + 1)]
            self._transaction.execute(change_catches.insert(), rows)
