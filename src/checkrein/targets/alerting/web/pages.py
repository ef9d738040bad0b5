"""The pages for settings, and for the alerts that a change has muted."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from checkrein.targets.alerting.web.api import Alerting
from checkrein.web.requests import Page
from checkrein.web.visit import Visiting

router = APIRouter(include_in_schema=False)

_SETTINGS = (
    ("mutes", "mute", "get_mute_rules"),
    ("rules", "custom_rule", "get_custom_alert_rules"),
    ("thresholds", "threshold_override", "get_alert_threshold_overrides"),
)


@router.get("/changes/{change_id}/muted-alerts")
def muted_alerts(visit: Visiting, alerting: Alerting, change_id: str, page: Page) -> HTMLResponse:
    listed = alerting.muted_alerts.page(visit.person, change_id, page.limit, page.cursor)
    change = visit.services.details.show(visit.person, change_id)
    return visit.page(f"{__package__}:muted_alerts.html", change=change, listed=listed)


def _add_settings_page(name: str, kind: str, tool: str) -> None:
    @router.get(f"/settings/{name}")
    def settings(visit: Visiting, alerting: Alerting, page: Page) -> HTMLResponse:
        listed = visit.services.edits.read(visit.person, tool, page.model_dump())
        delivery = next((one for one in alerting.deliveries() if one["kind"] == kind), None)
        return visit.page(f"{__package__}:{name}.html", listed=listed, delivery=delivery)


for _page_of_settings in _SETTINGS:
    _add_settings_page(*_page_of_settings)
