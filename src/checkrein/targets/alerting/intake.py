"""Takes alerts from Alertmanager's webhook or a poll, records each once, and notes the mutes that caught it."""

from collections.abc import Mapping, Sequence, Set
from datetime import datetime
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, StringConstraints

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.target import Scope
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Store, Transaction
from checkrein.targets.alerting.attribution import Attribution, Catch
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.ids import digest
from checkrein.targets.alerting.matching import FoldedAlert, Matcher, in_force
from checkrein.targets.alerting.settings.mutes import Mutes
from checkrein.targets.alerting.settings.storage import Settings
from checkrein.targets.alerting.tables import LOCK, alerts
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
        authorize(source, "send_alerts")
        answers = self._take(source.actor, parse(_Body, body).alerts, None)
        return {"alerts": answers, "received": len(answers), "muted": sum(bool(answer["muted"]) for answer in answers)}

    def note_silenced(self, actor: str, silenced: Sequence[tuple[Alert, Set[str]]], firing: Set[Identity]) -> None:
        """Record the silenced alerts that a poll found, each with the mutes whose silences hold it.

        Those that are no longer `firing` are ended.
        """
        if silenced:
            self._take(actor, [alert for alert, _ in silenced], {alert.identity: ids for alert, ids in silenced})
        with self._store.read() as transaction:
            over = [{"alert_id": row.id} for row in transaction.execute(_WATCHED) if row[1:] not in firing]
        if over:
            with self._store.write() as transaction:
                transaction.lock(LOCK)
                ending = _UPDATE.where(alerts.c.status == "firing")
                transaction.execute(ending.values(status="resolved", ends_at=transaction.now, watched=False), over)

    def _take(
        self, actor: str, received: Sequence[Alert], silenced_by: Mapping[Identity, Set[str]] | None
    ) -> list[Json]:
        with self._store.write() as transaction:
            transaction.lock(LOCK)
            settings, mute_type = Settings(Scope(actor, transaction), self._sealer), Mutes(self._config)
            mutes = {mute["id"]: mute for mute in settings.all(mute_type) if in_force(mute, transaction.now)}
            matchers = {mute_id: Matcher.of(mute) for mute_id, mute in mutes.items()}
            answers, caught = [], []
            for alert in received:
                folded = FoldedAlert.of(alert.labels, self._config.protected_labels)
                mute_ids = [mute_id for mute_id, matcher in matchers.items() if matcher.catches(folded)]
                alert_id, is_new = self._record(transaction, alert, polled=silenced_by is not None)
                if silenced_by is not None:
                    caught += [Catch(alert_id, folded, id_) for id_ in mute_ids if id_ in silenced_by[alert.identity]]
                # Where mutes are silences, a webhook gets just the alerts that none caught. And catching only the
                # news that an alert is over doesn't count as muting it.
                elif self._config.alertmanager is None and (is_new or alert.status == "firing"):
                    caught += [Catch(alert_id, folded, id_) for id_ in mute_ids]
                fingerprint, starts_at = alert.identity
                identity = {"id": str(alert_id), "fingerprint": fingerprint, "starts_at": format_time(starts_at)}
                answers.append(identity | {"muted": bool(mute_ids), "muted_by": mute_ids})
            Attribution(transaction, Journal(self._sealer), settings, mute_type).note(caught, mutes)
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
