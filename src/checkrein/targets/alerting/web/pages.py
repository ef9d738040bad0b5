"""The pages for settings, and for the alerts that a change has muted."""

from collections.abc import Callable

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse

from checkrein.errors import NotFound
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.settings.base import SettingType
from checkrein.targets.alerting.settings.custom_rules import CustomRules
from checkrein.targets.alerting.settings.mutes import Mutes
from checkrein.targets.alerting.settings.thresholds import ThresholdOverrides
from checkrein.targets.alerting.web.api import Alerting
from checkrein.targets.alerting.web.overview import settings_page
from checkrein.web.requests import Page, Searched
from checkrein.web.visit import Visiting

router = APIRouter(include_in_schema=False)

_TYPES: dict[str, Callable[[AlertingConfig], SettingType]] = {
    "mutes": Mutes,
    "rules": CustomRules,
    "thresholds": ThresholdOverrides,
}


@router.get("/changes/{change_id}/muted-alerts")
def muted_alerts(visit: Visiting, alerting: Alerting, change_id: str, page: Page) -> HTMLResponse:
    listed = alerting.muted_alerts.page(visit.person, change_id, page.limit, page.cursor)
    change = visit.services.details.show(visit.person, change_id)
    return visit.page(f"{__package__}:muted_alerts.html", change=change, listed=listed)


@router.get("/settings")
def first_tab() -> RedirectResponse:
    return RedirectResponse("/settings/mutes", 303)


@router.get("/settings/edits")
def edits(visit: Visiting, page: Page) -> HTMLResponse:
    listed = visit.services.histories.edits(visit.person, "alerting", page.limit, page.cursor)
    return visit.page(f"{__package__}:edits.html", listed=listed)


@router.get("/settings/{name}")
def settings(visit: Visiting, alerting: Alerting, name: str, asked: Searched) -> HTMLResponse:
    if name not in _TYPES:
        raise NotFound(f"The settings are {', '.join(_TYPES)}.")
    config: AlertingConfig = visit.services.config.section(alerting.name)
    listed = settings_page(alerting, config, _TYPES[name](config), visit.person, asked)
    return visit.page(f"{__package__}:{name}.html", listed=listed, thresholds=config.thresholds)
