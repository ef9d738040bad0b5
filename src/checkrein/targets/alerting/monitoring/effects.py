"""Whether a change to a setting, or its undo, has reached the service."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
import sqlalchemy as sa

from checkrein.changes.change import Change
from checkrein.changes.tables import changes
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

_SERVICES = {MUTES: "Alertmanager", RULES: "Prometheus", THRESHOLDS: "Prometheus"}

_IMAGES = sa.select(settings.c.id, settings.c.image).where(
    settings.c.kind.in_(_SERVICES), settings.c.id.in_(sa.bindparam("ids", expanding=True))
)
_LATEST = (
    sa.select(changes.c.subject, sa.func.max(changes.c.applied_seq))
    .where(changes.c.subject.in_(sa.bindparam("subjects", expanding=True)), changes.c.undone_by.is_(None))
    .group_by(changes.c.subject)
)


def effects_of(transaction: Transaction, config: AlertingConfig, listed: Sequence[Change]) -> dict[int, Json]:
    """A change of a kind that goes to no service has none."""
    deliveries = read_deliveries(transaction, config)
    kinds = deliveries.keys() | ({THRESHOLDS} if config.thresholds else set())
    done = [change for change in listed if change.result == "done" and change.kind in kinds]
    if not done:
        return {}
    ids = list({_setting_of(change) for change in done})
    images = {id_: msgspec.json.decode(image) for id_, image in transaction.execute(_IMAGES, {"ids": ids})}
    latest: dict[str, int] = {}
    for subject, seq in transaction.execute(_LATEST, {"subjects": [*ids, *(TURNED_OFF + id_ for id_ in ids)]}):
        id_ = subject.removeprefix(TURNED_OFF)
        latest[id_] = max(seq, latest.get(id_, 0))
    effects = {}
    for change in done:
        id_ = _setting_of(change)
        state, message = _effect(
            change, deliveries.get(change.kind), images.get(id_), latest.get(id_, 0), transaction.now
        )
        if state == "in_effect" and change.kind == RULES and config.prometheus is None:
            state, message = "unconfirmed", "It is in the rule file. With no prometheus configured, nothing reloads it."
        effects[change.id] = {"of": "undo" if change.undone_by else "change", "state": state, "message": message}
    return effects


def _setting_of(change: Change) -> str:
    return (change.subject or "").removeprefix(TURNED_OFF)


def _effect(
    change: Change, delivery: Delivery | None, image: Json | None, latest_seq: int, now: datetime
) -> tuple[str, str]:
    if delivery is None:
        return "unconfirmed", "It is at /metrics. With no prometheus configured, nothing confirms that it is scraped."
    service = _SERVICES[change.kind]
    if (change.applied_seq or 0) > delivery.reached_seq:
        if delivery.problem:
            return "failing", f"{delivery.problem} Nothing is lost: it is tried again."
        return "pending", f"It reaches {service} shortly, as long as checkrein serve is running."
    if not change.undone_by and (overtaken := _overtaken(change, delivery, image, latest_seq, now)):
        return overtaken
    failure = delivery.failures.get(_setting_of(change))
    return ("failing", failure) if failure else ("in_effect", f"It has reached {service}.")


def _overtaken(
    change: Change, delivery: Delivery, image: Json | None, latest_seq: int, now: datetime
) -> tuple[str, str] | None:
    """What has become of a change that did reach its service. Only what has reached it too can have overtaken it."""
    expiry = image and image.get("expires_at_utc")
    has_expired = bool(expiry and parse_time(expiry) <= now)
    is_on = bool(image and image.get("enabled", True)) and not has_expired
    turned_on = change.subject == _setting_of(change)
    is_level = latest_seq <= delivery.reached_seq and not delivery.problem
    if turned_on and (has_expired or (is_level and not is_on)):
        return "ended", "The setting has since expired, or been disabled or removed."
    if (change.applied_seq or 0) < latest_seq <= delivery.reached_seq or (is_level and is_on and not turned_on):
        return "superseded", "The setting has been changed again since."
    return None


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
