"""Reading the alerts that were received."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Transaction
from checkrein.store.paging import cursor_number, split_page
from checkrein.targets.alerting.matching import server_of
from checkrein.targets.alerting.tables import alerts, catches
from checkrein.times import format_time


def describe_alert(row: sa.Row[Any], load: Callable[[str], Json]) -> Json:
    content = load(row.content)
    return {
        "id": str(row.id),
        "fingerprint": row.fingerprint,
        "status": row.status,
        "metric_name": content["labels"].get("alertname"),
        "server_name": server_of(content["labels"]) or None,
        **content,
        "starts_at": format_time(row.starts_at),
        "ends_at": row.ends_at and format_time(row.ends_at),
    }


def mutes_by_alert(transaction: Transaction, alert_ids: Sequence[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {alert_id: [] for alert_id in alert_ids}
    query = sa.select(catches.c.alert_id, catches.c.mute_id).where(catches.c.alert_id.in_(alert_ids))
    for alert_id, mute_id in transaction.execute(query.order_by(catches.c.mute_id)):
        found[alert_id].append(mute_id)
    return found


def list_alerts(transaction: Transaction, sealer: Sealer, limit: int, cursor: str | None) -> Json:
    query = alerts.select().order_by(alerts.c.id.desc()).limit(limit + 1)
    if cursor is not None:
        query = query.where(alerts.c.id < cursor_number(cursor))
    page, next_cursor = split_page(transaction.execute(query).all(), limit, lambda row: row.id)
    muted_by = mutes_by_alert(transaction, [row.id for row in page])
    described = [describe_alert(row, sealer.loads) | {"muted_by": muted_by[row.id]} for row in page]
    return {"alerts": described, "next_cursor": next_cursor}
