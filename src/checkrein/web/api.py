"""The HTTP API."""

from typing import Annotated

from fastapi import APIRouter, Query

from checkrein.changes.roles import require_admin, require_person, require_source
from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.validation import StrictModel, parse
from checkrein.web.requests import App, Body, OfChanges, OfRefusals, Page, QueryModel, Sender, parse_json

router = APIRouter(prefix="/api")


class _SwitchBody(StrictModel):
    enabled: bool
    agent: str | None = None


class _UndoOptions(QueryModel):
    dry_run: bool = False


class _UndoBody(StrictModel):
    dry_run: bool = False


@router.get("/agent-changes")
def list_changes(app: App, sender: Sender, filters: OfChanges) -> Json:
    return app.listing.overview(sender, filters.selection())


@router.get("/agent-changes/refusals")
def list_refusals(app: App, sender: Sender, filters: OfRefusals) -> Json:
    return app.listing.refusals(sender, filters.selection())


@router.get("/agent-changes/switch")
def show_switch(app: App, sender: Sender) -> Json:
    require_person(sender)
    return app.switch.state()


@router.put("/agent-changes/switch")
def set_switch(app: App, sender: Sender, body: Body, _no_query: Annotated[QueryModel, Query()]) -> Json:
    require_admin(sender, "use the switch")
    asked = parse(_SwitchBody, parse_json(body))
    return app.switch.set(sender, enabled=asked.enabled, agent=asked.agent)


@router.get("/agent-changes/{change_id}")
def show_change(app: App, sender: Sender, change_id: str, page: Page) -> Json:
    return app.details.show(sender, change_id, page.limit, page.cursor)


@router.get("/agent-changes/{change_id}/muted-alerts")
def list_muted_alerts(app: App, sender: Sender, change_id: str, page: Page) -> Json:
    return app.muted_alerts.page(sender, change_id, page.limit, page.cursor)


@router.put("/agent-changes/{change_id}/undo")
def undo_change(app: App, sender: Sender, change_id: str, query: Annotated[_UndoOptions, Query()], body: Body) -> Json:
    """Options count in the query and in the body alike, so that a dry run is never mistaken for the real thing."""
    require_admin(sender, "undo a change")
    asked = parse(_UndoBody, parse_json(body or b"{}"))
    return app.undo.undo(sender, change_id, dry_run=query.dry_run or asked.dry_run)


@router.post("/alerts")
def receive_alerts(app: App, sender: Sender, body: Body) -> Json:
    require_source(sender)
    return app.alert_intake.receive(sender, parse_json(body))


@router.get("/settings/{tool}")
def read_settings(app: App, sender: Sender, tool: str, page: Page) -> Json:
    return app.edits.read(sender, tool, page.model_dump())


@router.post("/settings/{tool}")
def edit_settings(app: App, sender: Sender, tool: str, body: Body) -> Json:
    require_admin(sender, "edit settings")
    arguments = parse_json(body)
    if not isinstance(arguments, dict):
        raise BadInput("The body must be a JSON object of the tool's arguments.")
    return app.edits.write(sender, tool, arguments)
