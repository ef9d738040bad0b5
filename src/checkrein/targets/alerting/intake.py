"""Takes alerts from Alertmanager's webhook or a poll, records each once, and notes the mutes that caught it."""

from collections.abc import Sequence, Set
from datetime import datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, StringConstraints

from checkrein.auth.permissions import require_source
from checkrein.auth.tokens import Principal
from checkrein.changes.target import Scope
from checkrein.journal.journal import read_head
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Store, Transaction
from checkrein.targets.alerting.alerts import mutes_by_alert
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.kind import digest
from checkrein.targets.alerting.matching import Matcher, Subject, in_force
from checkrein.targets.alerting.mutes import Mutes
from checkrein.targets.alerting.settings import Settings
from checkrein.targets.alerting.tables import LOCK, alerts, catches
from checkrein.times import format_time, parse_time, to_milliseconds
from checkrein.validation import parse

MAX_ALERTS_PER_BODY = 10_000

Identity = tuple[str, datetime]

_KNOWN = sa.select(alerts.c.id, alerts.c.status, alerts.c.watched).where(
    alerts.c.fingerprint == sa.bindparam("fingerprint"), alerts.c.starts_at == sa.bindparam("starts_at")
)
_WATCHED = sa.select(alerts.c.id, alerts.c.fingerprint, alerts.c.starts_at).where(alerts.c.watched == sa.true())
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


class Alert(_FromAlertmanager):
    status: Literal["firing", "resolved"] = "firing"
    labels: dict[str, str] = Field(min_length=1)
    annotations: dict[str, str] | None = None
    starts_at: Annotated[datetime, PlainValidator(_time)] = Field(alias="startsAt")
    ends_at: Annotated[datetime, PlainValidator(_time)] | None = Field(default=None, alias="endsAt")
    fingerprint: Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")] | None = None

    @property
    def identity(self) -> Identity:
        # Alertmanager's API gives milliseconds, and its webhook all that it has.
        return self.fingerprint or digest(self.labels)[:16], to_milliseconds(self.starts_at)


class _Body(_FromAlertmanager):
    version: Literal["4"] = "4"
    alerts: list[Alert] = Field(max_length=MAX_ALERTS_PER_BODY)


class Intake:
    def __init__(self, store: Store, sealer: Sealer, config: AlertingConfig) -> None:
        self._store = store
        self._sealer = sealer
        self._config = config

    def receive(self, source: Principal, body: object) -> Json:
        require_source(source)
        answers = self._take(source.actor, parse(_Body, body).alerts, polled=False)
        return {"alerts": answers, "received": len(answers), "muted": sum(bool(answer["muted"]) for answer in answers)}

    def note_silenced(self, actor: str, silenced: Sequence[Alert], firing: Set[Identity]) -> None:
        """Record what a poll of Alertmanager found, and end the silenced alerts that are no longer `firing`."""
        if silenced:
            self._take(actor, silenced, polled=True)
        with self._store.read() as transaction:
            over = [{"alert_id": row.id} for row in transaction.execute(_WATCHED) if row[1:] not in firing]
        if over:
            with self._store.write() as transaction:
                transaction.lock(LOCK)
                ending = _UPDATE.where(alerts.c.status == "firing")
                transaction.execute(ending.values(status="resolved", ends_at=transaction.now, watched=False), over)

    def _take(self, actor: str, received: Sequence[Alert], *, polled: bool) -> list[Json]:
        with self._store.write() as transaction:
            transaction.lock(LOCK)
            mutes = Settings(Scope(actor, transaction), self._sealer).all(Mutes(self._config))
            matchers = {mute["id"]: Matcher.of(mute) for mute in mutes if in_force(mute, transaction.now)}
            answers, matched = [], []
            for alert in received:
                subject = Subject.of(alert.labels, self._config.protected_labels)
                mute_ids = [mute_id for mute_id, matcher in matchers.items() if matcher.catches(subject)]
                alert_id, is_new = self._record(transaction, alert, polled=polled)
                # Catching only the news that an alert is over doesn't count as muting it.
                if is_new or alert.status == "firing":
                    matched.append((alert_id, mute_ids))
                fingerprint, starts_at = alert.identity
                identity = {"id": str(alert_id), "fingerprint": fingerprint, "starts_at": format_time(starts_at)}
                answers.append(identity | {"muted": bool(mute_ids), "muted_by": mute_ids})
            _note_catches(transaction, matched)
        return answers

    def _record(self, transaction: Transaction, alert: Alert, *, polled: bool) -> tuple[int, bool]:
        identity = dict(zip(("fingerprint", "starts_at"), alert.identity, strict=True))
        state = {
            "status": alert.status,
            "ends_at": alert.ends_at if alert.status == "resolved" else None,
            "content": self._sealer.dumps({"labels": alert.labels, "annotations": alert.annotations or {}}),
            "watched": polled,
        }
        known = transaction.execute(_KNOWN, identity).first()
        if known is None:
            return transaction.value(_INSERT, **identity, **state, received_at=transaction.now), True
        # An alert that fires anew has a new start, so from a webhook, "firing" after "resolved" is a delayed repeat.
        if polled or known.status != "resolved":
            is_watched = polled or (known.watched and alert.status == "firing")
            transaction.execute(_UPDATE, state | {"alert_id": known.id, "watched": is_watched})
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
