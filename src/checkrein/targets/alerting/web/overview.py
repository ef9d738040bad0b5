"""One type's settings as the page lists them: searched, in one order, each with its delivery and its history."""

from datetime import datetime

from checkrein.auth.permissions import may
from checkrein.auth.tokens import Principal
from checkrein.changes.records.paging import Window, containing
from checkrein.changes.search.terms import record_id
from checkrein.changes.search.text_index import matches
from checkrein.changes.target import Scope, remark
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked
from checkrein.store.engine import Transaction
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.matching import in_force
from checkrein.targets.alerting.monitoring.delivery import MUTES, RULES, THRESHOLDS, Delivery, read_deliveries
from checkrein.targets.alerting.monitoring.effects import latest_changes
from checkrein.targets.alerting.plugin import AlertingPlugin
from checkrein.targets.alerting.settings.base import SettingType
from checkrein.targets.alerting.settings.dead_mutes import why_it_catches_nothing
from checkrein.targets.alerting.settings.storage import Settings
from checkrein.web.requests import SearchedPage


def settings_page(
    alerting: AlertingPlugin, config: AlertingConfig, kind: SettingType, person: Principal, asked: SearchedPage
) -> Json:
    """In the order of their labels. Secrets are in clear only for someone who may write them back."""
    shape, window = kind.shape, Window.of(asked.limit, asked.cursor)
    with alerting.host.store.read() as transaction:
        images = Settings(Scope(person.actor, transaction), alerting.host.sealer).all(kind)
        images.sort(key=lambda image: kind.label(image).casefold())
        found = containing([(shape, (kind.key(one), shape.values(one), None)) for one in images], asked.search)
        page = {
            kind.row_id(key): shape.image(values) or {} for _, (key, values, _) in found[window.start : window.stop]
        }
        delivery = read_deliveries(transaction, config).get(shape.kind)
        latest = latest_changes(transaction, list(page))
        rows = []
        for id_, image in page.items():
            history = record_id(shape, kind.key(masked(image)))
            written = max(latest.get(id_, 0), _last_entry(transaction, history))
            warning = shape.kind == MUTES and why_it_catches_nothing(image, config.protected_labels, transaction.now)
            rows.append(
                {
                    "id": id_,
                    "image": image if may(person, "see_secrets") else masked(image),
                    "record_id": history,
                    "state": _state(config, shape.kind, delivery, (id_, image), written, transaction.now),
                    "warning": warning,
                }
            )
    return {"settings": rows, "problem": delivery and delivery.problem} | window.fields(len(found))


def _last_entry(transaction: Transaction, history: str) -> int:
    return max(next(matches(transaction, [f"_{history}"], 1), {0: 0}))


def _state(
    config: AlertingConfig, kind: str, delivery: Delivery | None, setting: tuple[str, Json], written: int, now: datetime
) -> Json:
    id_, image = setting
    service = "Alertmanager" if kind == MUTES else "Prometheus"
    if delivery is None and kind == THRESHOLDS:
        return remark("unconfirmed", detail="It is at /metrics, and no Prometheus is configured to confirm that.")
    if delivery is None:
        return remark("not delivered", detail=f"It is only stored here, since no {service} is configured.")
    if written > delivery.reached_seq:
        if delivery.problem:
            return remark("failing", tone="bad", detail=f"{delivery.problem} Nothing is lost: it is tried again.")
        return remark("pending", tone="waiting", detail=f"It reaches {service} shortly.")
    if id_ in delivery.failures:
        return remark("failing", tone="bad", detail=delivery.failures[id_])
    if not (in_force(image, now) if kind == MUTES else image.get("enabled", True)):
        return remark("not in effect", detail=f"{service} doesn't have it, as it is disabled or has expired.")
    if delivery.problem or (kind == RULES and config.prometheus is None):
        return remark("unconfirmed", tone="warning", detail=f"It was delivered, but {service} can't confirm that now.")
    return remark("in effect", tone="good", detail=f"It has reached {service}.")
