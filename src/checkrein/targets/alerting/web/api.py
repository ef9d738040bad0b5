"""The routes for alerts and their delivery."""

from typing import Annotated, cast

from fastapi import APIRouter, Depends

from checkrein.auth.permissions import authorize
from checkrein.journal.records import Json
from checkrein.targets.alerting.plugin import AlertingPlugin
from checkrein.web.description import described
from checkrein.web.requests import App, Body, Page, Sender, parse_json

router = APIRouter(prefix="/api")

_WEBHOOK = {"type": "object", "required": ["alerts"], "description": "Alertmanager's webhook body."}


def _plugin_of(app: App) -> AlertingPlugin:
    return cast(AlertingPlugin, app.plugins["alerting"])


Alerting = Annotated[AlertingPlugin, Depends(_plugin_of)]


@router.get("/agent-changes/{change_id}/muted-alerts")
def list_muted_alerts(alerting: Alerting, sender: Sender, change_id: str, page: Page) -> Json:
    return alerting.muted_alerts.page(sender, change_id, page.limit, page.cursor)


@router.get("/monitoring")
def monitoring_health(alerting: Alerting, sender: Sender) -> Json:
    authorize(sender, "view")
    return {"deliveries": alerting.deliveries()}


@router.post("/alerts", **described(body=_WEBHOOK))
def receive_alerts(alerting: Alerting, sender: Sender, body: Body) -> Json:
    authorize(sender, "send_alerts")
    return alerting.intake.receive(sender, parse_json(body))
