"""Whether a change to a setting, or its undo, has reached the service."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from checkrein.changes.change import Change
from checkrein.changes.compare import differing_fields
from checkrein.changes.tables import changes
from checkrein.journal.chunk_store import chunks_in
from checkrein.journal.entries import decode_entry
from checkrein.journal.pages import unpack
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer, shown
from checkrein.journal.tables import entries, page_rows
from checkrein.store.engine import Transaction
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.ids import TURNED_OFF
from checkrein.targets.alerting.monitoring.delivery import MUTES, RULES, THRESHOLDS, Delivery, Wanted, read_deliveries
from checkrein.targets.alerting.tables import settings
from checkrein.times import parse_time

_SERVICES = {MUTES: "Alertmanager", RULES: "Prometheus", THRESHOLDS: "Prometheus"}

_PROSE = ("reason", "description")
_CONDITIONS = ("server_name", "metric_name", "patterns")
_BATCH = 5000

_WRITTEN = sa.select(page_rows.c.data).where(page_rows.c.seq == changes.c.applied_seq, page_rows.c.position == 0)
_PRESENT = sa.select(settings.c.image).where(
    settings.c.kind == changes.c.kind, settings.c.id == sa.func.replace(changes.c.subject, TURNED_OFF, "")
)
_THEN_AND_NOW = sa.select(changes.c.id, _WRITTEN.scalar_subquery(), _PRESENT.scalar_subquery()).where(
    changes.c.id.in_(sa.bindparam("ids", expanding=True))
)
_LATEST = (
    sa.select(changes.c.subject, sa.func.max(changes.c.applied_seq))
    .where(changes.c.subject.in_(sa.bindparam("subjects", expanding=True)), changes.c.undone_by.is_(None))
    .group_by(changes.c.subject)
)


class _Present(NamedTuple):
    """A change's setting as it is now."""

    image: Json | None
    latest_seq: int
    is_replaced: bool
    now: datetime


def latest_changes(transaction: Transaction, ids: Sequence[str]) -> dict[str, int]:
    """For each setting, the entry of the last agent's change that stands."""
    latest: dict[str, int] = {}
    for start in range(0, len(ids), _BATCH):
        subjects = [prefix + id_ for id_ in ids[start : start + _BATCH] for prefix in ("", TURNED_OFF)]
        for subject, seq in transaction.execute(_LATEST, {"subjects": subjects}):
            id_ = subject.removeprefix(TURNED_OFF)
            latest[id_] = max(seq, latest.get(id_, 0))
    return latest


def effects_of(transaction: Transaction, config: AlertingConfig, listed: Sequence[Change]) -> dict[int, Json]:
    """A change of a kind that goes to no service has none."""
    deliveries = read_deliveries(transaction, config)
    kinds = deliveries.keys() | ({THRESHOLDS} if config.thresholds else set())
    done = [change for change in listed if change.result == "done" and change.kind in kinds]
    if not done:
        return {}
    found = transaction.execute(_THEN_AND_NOW, {"ids": [change.id for change in done]})
    stored = {id_: (page, image and shown(msgspec.json.decode(image))) for id_, page, image in found}
    latest = latest_changes(transaction, list({_setting_of(change) for change in done}))
    effects = {}
    for change in done:
        page, image = stored[change.id]
        is_replaced = _is_replaced(transaction, page, image)
        present = _Present(image, latest.get(_setting_of(change), 0), is_replaced, transaction.now)
        state, message = _effect(change, deliveries.get(change.kind), present)
        if state == "in_effect" and change.kind == RULES and config.prometheus is None:
            state, message = "unconfirmed", "It is in the rule file. With no prometheus configured, nothing reloads it."
        effects[change.id] = {"of": "undo" if change.undone_by else "change", "state": state, "message": message}
    return effects


def _setting_of(change: Change) -> str:
    return (change.subject or "").removeprefix(TURNED_OFF)


def _is_replaced(transaction: Transaction, page: str | None, image: Json | None) -> bool:
    """Whether what a change or its undo wrote is no longer there. Rewording a setting's reason replaces no more."""
    try:
        written = unpack(page or "", None, chunks_in(transaction))
    except msgspec.DecodeError:  # It was erased, or is damaged.
        return False
    shape, (_, before, after) = written.shape, written.rows[0]
    touched = set(differing_fields(shape, before, after))
    changed_since = set(differing_fields(shape, after, shape.values(image)))
    is_another_mute = after and image and not changed_since.isdisjoint(_CONDITIONS)
    return bool(is_another_mute or changed_since & (touched.difference(_PROSE) or touched))


def _effect(change: Change, delivery: Delivery | None, present: _Present) -> tuple[str, str]:
    if delivery is None:
        unconfirmed = "It is at /metrics. With no prometheus configured, nothing confirms that it is scraped."
        return _overtaken(change, Delivery(reached_seq=present.latest_seq), present) or ("unconfirmed", unconfirmed)
    service = _SERVICES[change.kind]
    if (change.applied_seq or 0) > delivery.reached_seq:
        if delivery.problem:
            return "failing", f"{delivery.problem} Nothing is lost: it is tried again."
        return "pending", f"It reaches {service} shortly, as long as checkrein serve is running."
    if overtaken := _overtaken(change, delivery, present):
        return overtaken
    failure = delivery.failures.get(_setting_of(change))
    return ("failing", failure) if failure else ("in_effect", f"It has reached {service}.")


def _overtaken(change: Change, delivery: Delivery, present: _Present) -> tuple[str, str] | None:
    """What has become of a change that did reach its service. Only what has reached it too can have overtaken it."""
    image, latest_seq, is_replaced, now = present
    superseded = "superseded", "The setting has been changed again since."
    is_level = latest_seq <= delivery.reached_seq and not delivery.problem
    if change.undone_by:
        return superseded if is_level and is_replaced else None
    expiry = image and image.get("expires_at_utc")
    has_expired = bool(expiry and parse_time(expiry) <= now)
    is_on = bool(image and image.get("enabled", True)) and not has_expired
    turned_on = change.subject == _setting_of(change)
    if turned_on and (has_expired or (is_level and not is_on)):
        return "ended", "The setting has since expired, or been disabled or removed."
    if (change.applied_seq or 0) < latest_seq <= delivery.reached_seq:
        return superseded
    return superseded if is_level and (is_replaced or (is_on and not turned_on)) else None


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
