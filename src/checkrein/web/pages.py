"""The web page's routes. They only read: the page's buttons use the API."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from checkrein.auth.permissions import require_person
from checkrein.auth.tokens import Principal
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.history.listing import Selection
from checkrein.times import format_time
from checkrein.web.rendering import render
from checkrein.web.requests import (
    App,
    CallToExplain,
    OfChanges,
    OfRefusals,
    Page,
    RangeFields,
    RangePage,
    Sender,
    app_of,
)

router = APIRouter(include_in_schema=False)

_SETTINGS = (
    ("mutes", "mute", "get_mute_rules"),
    ("rules", "custom_rule", "get_custom_alert_rules"),
    ("thresholds", "threshold_override", "get_alert_threshold_overrides"),
)


def _page(request: Request, person: Principal, template: str, **context: Any) -> HTMLResponse:
    require_person(person)
    app = app_of(request)
    context |= app.listing.status() | {"config_problem": app.config_problem}
    return render(request, template, person=person, can_decide=person.role == "admin", **context)


@router.get("/")
def changes(request: Request, app: App, person: Sender, filters: OfChanges) -> HTMLResponse:
    listed = app.listing.overview(person, filters.selection())
    return _page(request, person, "changes.html", listed=listed, choices=app.listing.choices())


@router.get("/refusals")
def refusals(request: Request, app: App, person: Sender, filters: OfRefusals) -> HTMLResponse:
    listed = app.listing.refusals(person, filters.selection())
    return _page(request, person, "refusals.html", listed=listed, choices=app.listing.choices())


@router.get("/held")
def held(request: Request, app: App, person: Sender, page: Page) -> HTMLResponse:
    listed = app.listing.overview(person, Selection(result="held", limit=page.limit, cursor=page.cursor))
    return _page(request, person, "held.html", listed=listed)


@router.get("/run")
def run(request: Request, app: App, person: Sender, query: Annotated[RangePage, Query()]) -> HTMLResponse:
    effect = app.oversight.net_effect(person, ChangeRange(query.run, query.agent))
    listed = app.listing.overview(person, Selection(effect["agent"], query.run, limit=query.limit, cursor=query.cursor))
    return _page(request, person, "run.html", effect=effect, listed=listed)


@router.get("/rewind")
def rewind(request: Request, app: App, person: Sender, query: Annotated[RangeFields, Query()]) -> HTMLResponse:
    change_range = query.change_range()
    plan = app.rewind.rewind(person, change_range, skip_conflicts=True, dry_run=True)
    # An age such as 1h becomes a time, so that it means the same when the button is pressed.
    body = {
        "run": change_range.run,
        "agent": change_range.agent,
        "since": change_range.since and format_time(change_range.since),
    }
    return _page(request, person, "rewind.html", plan=plan, request_body=body)


@router.get("/agents")
def agents(request: Request, app: App, person: Sender, call: Annotated[CallToExplain, Query()]) -> HTMLResponse:
    ruling = call.ruling(app, person) if call.tool else None
    listed = app.oversight.agents(person) | {"upstreams": app.upstream_health(person)}
    return _page(request, person, "agents.html", listed=listed, ruling=ruling)


@router.get("/changes/{change_id}")
def change(request: Request, app: App, person: Sender, change_id: str, page: Page) -> HTMLResponse:
    return _page(request, person, "change.html", change=app.details.show(person, change_id, page.limit, page.cursor))


@router.get("/changes/{change_id}/records")
def records(request: Request, app: App, person: Sender, change_id: str) -> HTMLResponse:
    """The part that a row of the list unfolds."""
    return render(request, "records_preview.html", change=app.details.show(person, change_id, limit=10))


@router.get("/changes/{change_id}/muted-alerts")
def muted_alerts(request: Request, app: App, person: Sender, change_id: str, page: Page) -> HTMLResponse:
    listed = app.muted_alerts.page(person, change_id, page.limit, page.cursor)
    return _page(request, person, "muted_alerts.html", change=app.details.show(person, change_id), listed=listed)


def _add_settings_page(name: str, kind: str, tool: str) -> None:
    @router.get(f"/settings/{name}")
    def settings(request: Request, app: App, person: Sender, page: Page) -> HTMLResponse:
        listed = app.edits.read(person, tool, page.model_dump())
        delivery = next((one for one in app.monitoring_health(person) if one["kind"] == kind), None)
        return _page(request, person, f"settings/{name}.html", listed=listed, delivery=delivery)


for _page_of_settings in _SETTINGS:
    _add_settings_page(*_page_of_settings)
