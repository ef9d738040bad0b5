"""Whether a change to a setting, or its undo, has reached the service."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
import sqlalchemy as sa

from checkrein.changes.change import Change
from checkrein.journal.entries import decode_entry
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.journal.tables import entries
from checkrein.store.engine import Transaction
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.kind import TURNED_OFF
from checkrein.targets.alerting.monitoring.delivery import MUTES, RULES, THRESHOLDS, Delivery, Wanted, read_deliveries
from checkrein.targets.alerting.tables import settings
from checkrein.times import parse_time

_LATE = timedelta(seconds=30)
_SERVICES = {MUTES: "Alertmanager", RULES: "Prometheus", THRESHOLDS: "Prometheus"}

_IMAGES = sa.select(settings.c.id, settings.c.image).where(
    settings.c.kind.in_(_SERVICES), settings.c.id.in_(sa.bindparam("ids", expanding=True))
)


def effects_of(transaction: Transaction, config: AlertingConfig, changes: Sequence[Change]) -> dict[int, Json]:
    """A change of a kind that goes to no service has none."""
    deliveries = read_deliveries(transaction, config)
    kinds = deliveries.keys() | ({THRESHOLDS} if config.thresholds else set())
    done = [change for change in changes if change.result == "done" and change.kind in kinds]
    if not done:
        return {}
    found = transaction.execute(_IMAGES, {"ids": [change.subject for change in done]})
    active = {id_ for id_, image in found if _is_active(msgspec.json.decode(image), transaction.now)}
    effects = {}
    for change in done:
        state, message = _effect(change, deliveries.get(change.kind), transaction.now)
        has_ended = not (change.undone_by or change.subject in active or (change.subject or "").startswith(TURNED_OFF))
        if state == "in_effect" and has_ended and not deliveries[change.kind].problem:
            state, message = "ended", "The setting has since expired, or been disabled or removed."
        elif state == "in_effect" and change.kind == RULES and config.prometheus is None:
            state, message = "unconfirmed", "It is in the rule file. With no prometheus configured, nothing reloads it."
        effects[change.id] = {"of": "undo" if change.undone_by else "change", "state": state, "message": message}
    return effects


def _effect(change: Change, delivery: Delivery | None, now: datetime) -> tuple[str, str]:
    if delivery is None:
        return "unconfirmed", "It is at /metrics. With no prometheus configured, nothing confirms that it is scraped."
    service = _SERVICES[change.kind]
    if (change.applied_seq or 0) <= delivery.reached_seq:
        failure = delivery.failures.get((change.subject or "").removeprefix(TURNED_OFF))
        return ("failing", failure) if failure else ("in_effect", f"It has reached {service}.")
    if delivery.problem:
        return "failing", f"{delivery.problem} Nothing is lost: it is tried again."
    if change.kind == THRESHOLDS and delivery.reached_seq:
        return "pending", "It waits for Prometheus's next scrape, and for checkrein serve to see that."
    is_late = now - (change.undone_at or change.decided_at or change.at) > _LATE
    return "pending", f"It is on its way to {service}." + " Only a running checkrein serve takes it there." * is_late


def _is_active(image: Json, now: datetime) -> bool:
    expiry = image.get("expires_at_utc")
    return bool(image.get("enabled", True)) and (expiry is None or parse_time(expiry) > now)


def delivery_health(transaction: Transaction, config: AlertingConfig, sealer: Sealer) -> list[Json]:
    """`lag_seconds` is how long the service has been behind the store, or out of reach."""
    health = []
    for kind, delivery in read_deliveries(transaction, config).items():
        since = delivery.problem_since
        if since is None and Wanted(transaction, sealer, kind).digest != delivery.reached_digest:
            first_unseen = sa.select(entries.c.header).where(entries.c.seq > delivery.reached_seq)
            header = transaction.execute(first_unseen.order_by(entries.c.seq).limit(1)).scalar()
            since = decode_entry(header).at if header else None
        lag = max(0, (transaction.now - since).total_seconds()) if since else 0
        report = {"kind": kind, "service": _SERVICES[kind], "lag_seconds": lag}
        health.append(report | {"problem": delivery.problem, "failures": delivery.failures})
    return health
