"""Takes Alertmanager's webhook body, records each alert once, and notes the mutes that caught it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, StringConstraints

from checkrein.changes.roles import require_source
from checkrein.changes.target import Scope
from checkrein.journal.journal import read_head
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Store, Transaction
from checkrein.store.tokens import Principal
from checkrein.targets.alerting.alerts import mutes_by_alert
from checkrein.targets.alerting.kind import digest
from checkrein.targets.alerting.matching import Matcher, Subject, in_force
from checkrein.targets.alerting.mutes import Mutes
from checkrein.targets.alerting.settings import Settings
from checkrein.targets.alerting.tables import LOCK, alerts, catches
from checkrein.times import format_time, parse_time
from checkrein.validation import parse

MAX_ALERTS_PER_BODY = 10_000

_KNOWN = sa.select(alerts.c.id, alerts.c.status).where(
    alerts.c.fingerprint == sa.bindparam("fingerprint"), alerts.c.starts_at == sa.bindparam("starts_at")
)
_INSERT = alerts.insert().returning(alerts.c.id)
_UPDATE = alerts.update().where(alerts.c.id == sa.bindparam("alert_id"))
_LAST_ORDINAL = sa.select(sa.func.max(catches.c.ordinal)).where(catches.c.mute_id == sa.bindparam("mute_id"))


def _time(value: object) -> datetime:
    if not isinstance(value, str):
        raise ValueError("must be an ISO 8601 time, as text")
    return parse_time(value)


class _FromAlertmanager(BaseModel):
    # Alertmanager and its imitators add fields from release to release, so unknown ones are passed over.
    model_config = ConfigDict(strict=True, extra="ignore", defer_build=True)


class _Alert(_FromAlertmanager):
    status: Literal["firing", "resolved"] = "firing"
    labels: dict[str, str] = Field(min_length=1)
    annotations: dict[str, str] | None = None
    starts_at: Annotated[datetime, PlainValidator(_time)] = Field(alias="startsAt")
    ends_at: Annotated[datetime, PlainValidator(_time)] | None = Field(default=None, alias="endsAt")
    fingerprint: Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")] | None = None


class _Body(_FromAlertmanager):
    version: Literal["4"] = "4"
    alerts: list[_Alert] = Field(max_length=MAX_ALERTS_PER_BODY)


class Intake:
    def __init__(self, store: Store, sealer: Sealer) -> None:
        self._store = store
        self._sealer = sealer

    def receive(self, source: Principal, body: object) -> Json:
        require_source(source)
        received = parse(_Body, body).alerts
        with self._store.write() as transaction:
            transaction.lock(LOCK)
            mutes = Settings(Scope(source.actor, transaction), self._sealer).all(Mutes())
            matchers = {mute["id"]: Matcher.of(mute) for mute in mutes if in_force(mute, transaction.now)}
            answers, matched = [], []
            for alert in received:
                fingerprint = alert.fingerprint or digest(alert.labels)[:16]
                subject = Subject.of(alert.labels)
                mute_ids = [mute_id for mute_id, matcher in matchers.items() if matcher.matches(subject)]
                alert_id, is_new = self._record(transaction, fingerprint, alert)
                # Catching only the news that an alert is over doesn't count as muting it.
                if is_new or alert.status == "firing":
                    matched.append((alert_id, mute_ids))
                identity = {"id": str(alert_id), "fingerprint": fingerprint, "starts_at": format_time(alert.starts_at)}
                answers.append(identity | {"muted": bool(mute_ids), "muted_by": mute_ids})
            _note_catches(transaction, matched)
        return {"alerts": answers, "received": len(answers), "muted": sum(bool(answer["muted"]) for answer in answers)}

    def _record(self, transaction: Transaction, fingerprint: str, alert: _Alert) -> tuple[int, bool]:
        identity = {"fingerprint": fingerprint, "starts_at": alert.starts_at}
        state = {
            "status": alert.status,
            "ends_at": alert.ends_at if alert.status == "resolved" else None,
            "content": self._sealer.dumps({"labels": alert.labels, "annotations": alert.annotations or {}}),
        }
        known = transaction.execute(_KNOWN, identity).first()
        if known is None:
            return transaction.value(_INSERT, **identity, **state, received_at=transaction.now), True
        # An alert that fires anew has a new start, so "firing" after "resolved" is a delayed repeat.
        if known.status != "resolved":
            transaction.execute(_UPDATE, state | {"alert_id": known.id})
        return known.id, False


def _note_catches(transaction: Transaction, matched: Sequence[tuple[int, Sequence[str]]]) -> None:
    noted = mutes_by_alert(transaction, [alert_id for alert_id, mute_ids in matched if mute_ids])
    moment = {"journal_seq": read_head(transaction)[0], "at": transaction.now}
    ordinals: dict[str, int] = {}
    rows = []
    for alert_id, mute_ids in matched:
        for mute_id in mute_ids:
            if mute_id in noted[alert_id]:
                continue
            noted[alert_id].append(mute_id)
            last = ordinals.get(mute_id) or transaction.execute(_LAST_ORDINAL, {"mute_id": mute_id}).scalar() or 0
            ordinals[mute_id] = last + 1
            rows.append({"alert_id": alert_id, "mute_id": mute_id, "ordinal": last + 1} | moment)
    if rows:
        transaction.execute(catches.insert(), rows)
