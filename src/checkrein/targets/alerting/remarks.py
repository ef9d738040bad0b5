"""What the page, the command line and the viewer say about a change to a setting."""

from collections.abc import Iterator
from typing import Any

from checkrein.changes.target import remark
from checkrein.journal.records import Json
from checkrein.text import counted

TONES: dict[str, Any] = {"in_effect": "good", "pending": "waiting", "failing": "bad"}


def remarks_on(change_id: int, muted: int | None, effect: Json | None) -> Iterator[Json]:
    if muted is not None:
        link = f"/changes/{change_id}/muted-alerts"
        yield remark(f"{counted(muted, 'alert')} muted", tone="plain" if muted else "quiet", link=link, topic="Muted")
    if effect:
        text = "undo " * (effect["of"] == "undo") + effect["state"].replace("_", " ")
        yield remark(text, tone=TONES.get(effect["state"], "plain"), detail=effect["message"], topic="Effect")


def remark_on_catches(found: Json) -> Json:
    """What a held mute would catch."""
    return remark(detail=found["summary"], topic="Alerts", items=[_alert(one) for one in found.get("alerts", ())])


def _alert(alert: Json) -> str:
    labels = (f"{name}={value}" for name, value in sorted(alert["labels"].items()) if name != "alertname")
    return " ".join([alert["metric_name"] or "Unnamed alert", *labels])
