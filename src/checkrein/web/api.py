"""The HTTP API."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from checkrein.api.answers import ChangeDetail, ChangeList, Decision, RefusalList, Rewind, SwitchState
from checkrein.auth.permissions import authorize
from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.validation import StrictModel, parse
from checkrein.web.description import described
from checkrein.web.requests import (
    App,
    Body,
    CallToExplain,
    OfChanges,
    OfRefusals,
    Page,
    QueryModel,
    RangeFields,
    RangePage,
    Searched,
    Sender,
    parse_json,
)

router = APIRouter(prefix="/api")


class _SwitchBody(StrictModel):
    enabled: bool
    agent: str | None = None


class _RedoOptions(QueryModel):
    dry_run: bool = False
    merge: bool = False


class _UndoOptions(_RedoOptions):
    skip_conflicts: bool = False


class _RedoBody(_RedoOptions, StrictModel):
    pass


class _UndoBody(_UndoOptions, StrictModel):
    values: dict[str, str] | None = None


class _DenyBody(StrictModel):
    reason: str | None = None


class _RewindBody(RangeFields, StrictModel):
    skip_conflicts: bool = False
    dry_run: bool = False
    plan: str | None = None
    merge: bool = False


_NoQuery = Annotated[QueryModel, Query()]
_UndoQuery = Annotated[_UndoOptions, Query()]


def _options(query: _RedoOptions, model: type[_RedoOptions], body: bytes) -> Json:
    """They count in the query and in the body alike, so that a dry run is never mistaken for the real thing."""
    return {name: asked or getattr(query, name, None) for name, asked in parse(model, parse_json(body or b"{}"))}


@router.get("/agent-changes", **described(ChangeList))
def list_changes(app: App, sender: Sender, filters: OfChanges) -> Json:
    return app.current().listing.overview(sender, filters.selection())


@router.get("/agent-changes/refusals", **described(RefusalList))
def list_refusals(app: App, sender: Sender, filters: OfRefusals) -> Json:
    return app.current().listing.refusals(sender, filters.selection())


@router.get("/agent-changes/switch", **described(SwitchState))
def show_switch(app: App, sender: Sender, agent: str | None = None) -> Json:
    authorize(sender, "view")
    return app.switch.state(agent)


@router.put("/agent-changes/switch", **described(SwitchState, _SwitchBody))
def set_switch(app: App, sender: Sender, body: Body, _: _NoQuery) -> Json:
    authorize(sender, "switch_off")
    asked = parse(_SwitchBody, parse_json(body))
    return app.switch.set(sender, enabled=asked.enabled, agent=asked.agent)


@router.put("/agent-changes/rewind", **described(Rewind, _RewindBody))
def rewind(app: App, sender: Sender, body: Body, response: Response, _: _NoQuery) -> Json:
    authorize(sender, "rewind")
    asked = parse(_RewindBody, parse_json(body))
    answer = app.current().rewind.rewind(
        sender, asked.change_range(), **asked.model_dump(include={"skip_conflicts", "dry_run", "plan", "merge"})
    )
    response.status_code = 409 if "code" in answer else 200
    return answer


@router.get("/agent-changes/net-effect")
def show_net_effect(app: App, sender: Sender, query: Annotated[RangePage, Query()]) -> Json:
    return app.current().agents.net_effect(sender, query.change_range(), query.limit, query.cursor, query.search)


@router.get("/agent-changes/{change_id}", **described(ChangeDetail))
def show_change(app: App, sender: Sender, change_id: str, page: Searched) -> Json:
    return app.current().details.show(sender, change_id, page.limit, page.cursor, page.search)


@router.put("/agent-changes/{change_id}/undo", **described(Decision, _UndoBody))
def undo_change(app: App, sender: Sender, change_id: str, query: _UndoQuery, body: Body) -> Json:
    authorize(sender, "undo")
    return app.current().undo.undo(sender, change_id, **_options(query, _UndoBody, body))


@router.put("/agent-changes/{change_id}/redo", **described(Decision, _RedoBody))
def redo_change(app: App, sender: Sender, change_id: str, query: Annotated[_RedoOptions, Query()], body: Body) -> Json:
    authorize(sender, "redo")
    return app.current().undo.redo(sender, change_id, **_options(query, _RedoBody, body))


@router.put("/agent-changes/{change_id}/approve", **described(Decision))
def approve_call(app: App, sender: Sender, change_id: str, body: Body, _: _NoQuery) -> Json:
    authorize(sender, "approve")
    parse(StrictModel, parse_json(body or b"{}"))
    return app.current().approvals.approve(sender, change_id)


@router.put("/agent-changes/{change_id}/deny", **described(Decision, _DenyBody))
def deny_call(app: App, sender: Sender, change_id: str, body: Body, _: _NoQuery) -> Json:
    authorize(sender, "deny")
    return app.current().approvals.deny(sender, change_id, parse(_DenyBody, parse_json(body or b"{}")).reason)


@router.get("/agents")
def list_agents(app: App, sender: Sender) -> Json:
    return app.current().agents.agents(sender) | {"config_problem": app.config_problem}


@router.get("/policy/explain")
def explain_policy(app: App, sender: Sender, call: Annotated[CallToExplain, Query()]) -> Json:
    authorize(sender, "view")
    return call.ruling(app, sender)


@router.get("/settings/{tool}")
def read_settings(app: App, sender: Sender, tool: str, page: Page) -> Json:
    return app.current().edits.read(sender, tool, page.model_dump())


@router.post("/settings/{tool}", **described(body={"type": "object", "description": "The tool's arguments."}))
def edit_settings(app: App, sender: Sender, tool: str, body: Body) -> Json:
    authorize(sender, "edit")
    arguments = parse_json(body)
    if not isinstance(arguments, dict):
        raise BadInput("The body must be a JSON object of the tool's arguments.")
    return app.current().edits.write(sender, tool, arguments)
