"""The web page's routes. They only read: the page's buttons use the API."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import Field

from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.history.listing import Selection
from checkrein.changes.records.paging import Window
from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.store.paging import MAX_LIMIT
from checkrein.times import format_time, parse_as_shown
from checkrein.web.requests import (
    CallToExplain,
    Form,
    OfChanges,
    OfRefusals,
    Page,
    RangeFields,
    RangePage,
    Searched,
    parse_json,
)
from checkrein.web.visit import Visit, Visiting

router = APIRouter(include_in_schema=False)

_RECORDS_ON_A_CARD = 3
_RECORDS_AT_A_GLANCE = 10
_RECORDS_OF_A_RUN = 20

_ChangeIds = Annotated[list[Annotated[int, Field(gt=0, lt=2**63)]], Query(alias="id", max_length=MAX_LIMIT)]


class _RunPage(RangePage):
    records: str | None = None
    """The cursor of the net effect. `cursor` is the timeline's."""


class _RewindPage(RangeFields, Form):
    merge: bool = False


def _with_proposals(visit: Visit, changes: list[Json]) -> list[Json]:
    proposal = visit.services.details.proposal
    return [
        one | proposal(visit.person, one["id"], _RECORDS_ON_A_CARD) if one["result"] == "held" else one
        for one in changes
    ]


def _overview(visit: Visit, selection: Selection) -> Json:
    listed = visit.services.listing.overview(visit.person, selection)
    return listed | {"changes": _with_proposals(visit, listed["changes"])}


def _bad_filter(visit: Visit, error: BadInput, title: str, names: list[str]) -> HTMLResponse:
    """The form stays as it was filled in, so that one slip needn't mean typing it all again."""
    choices = visit.services.listing.choices()
    return visit.page("bad_filter.html", 400, title=title, message=error.message, names=names, choices=choices)


@router.get("/status")
def status(visit: Visiting) -> HTMLResponse:
    """The switch and the banners, which every page keeps current."""
    return visit.page("status.html")


@router.get("/rows")
def rows(visit: Visiting, ids: _ChangeIds) -> HTMLResponse:
    """Rows that are still on someone's screen, although they have left the list that it shows."""
    return visit.page("rows.html", changes=_with_proposals(visit, visit.services.listing.several(visit.person, ids)))


@router.get("/")
def changes(visit: Visiting, filters: OfChanges) -> HTMLResponse:
    try:
        selection = filters.selection(parse_as_shown)
    except BadInput as error:
        return _bad_filter(visit, error, "Agent changes", ["agent", "kind", "result"])
    listed, choices = _overview(visit, selection), visit.services.listing.choices()
    for one in listed["changes"]:
        if selection.search and (one["record_count"] or 0) > _RECORDS_AT_A_GLANCE:
            one["found_by"] = selection.search
    activity = visit.services.activity.of_period(visit.person, selection.since, selection.until)
    return visit.page("changes.html", listed=listed, choices=choices, activity=activity)


@router.get("/refusals")
def refusals(visit: Visiting, filters: OfRefusals) -> HTMLResponse:
    try:
        selection = filters.selection(parse_as_shown)
    except BadInput as error:
        return _bad_filter(visit, error, "Refusals", ["agent"])
    listed = visit.services.listing.refusals(visit.person, selection)
    return visit.page("refusals.html", listed=listed, choices=visit.services.listing.choices())


@router.get("/held")
def held(visit: Visiting, page: Page) -> HTMLResponse:
    listed = _overview(visit, Selection(result="held", limit=page.limit, cursor=page.cursor))
    return visit.page("held.html", listed=listed)


@router.get("/run")
def run(visit: Visiting, query: Annotated[_RunPage, Query()]) -> HTMLResponse:
    of_run = ChangeRange(query.run, query.agent)
    effect = visit.services.agents.net_effect(visit.person, of_run, _RECORDS_OF_A_RUN, query.records, query.search)
    listed = _overview(visit, Selection(effect["agent"], query.run, limit=query.limit, cursor=query.cursor))
    return visit.page("run.html", effect=effect, listed=listed)


@router.get("/rewind")
def rewind(visit: Visiting, query: Annotated[_RewindPage, Query()]) -> HTMLResponse:
    change_range = query.change_range()
    plan = visit.services.rewind.rewind(
        visit.person, change_range, skip_conflicts=True, dry_run=True, merge=query.merge
    )
    # An age such as 1h becomes a time, so that it means the same when the button is pressed.
    body = query.model_dump(by_alias=True) | {"since": change_range.since and format_time(change_range.since)}
    return visit.page("rewind.html", plan=plan, request_body=body)


@router.get("/agents")
def agents(visit: Visiting, call: Annotated[CallToExplain, Query()]) -> HTMLResponse:
    views, ruling = visit.services.agents, None
    if call.agent and call.tool:
        arguments = parse_json(call.arguments.encode(), "arguments")
        ruling = views.explain(visit.person, call.agent, call.tool, arguments, call.records, undoable=call.undoable)
    connections = [connection for plugin in visit.services.plugins for connection in plugin.connections()]
    return visit.page("agents.html", listed=views.agents(visit.person), connections=connections, ruling=ruling)


@router.get("/changes/{change_id}")
def change(visit: Visiting, change_id: str, page: Searched) -> HTMLResponse:
    shown = visit.services.details.show(visit.person, change_id, page.limit, page.cursor, page.search)
    if shown["result"] == "held" and "limit" not in visit.request.query_params:
        # A notice leads here, often on a phone, and the decision comes after the records. The totals count them all.
        shown |= Window.of(_RECORDS_AT_A_GLANCE, page.cursor).fields(shown["found_count"])
        shown["records"] = shown["records"][:_RECORDS_AT_A_GLANCE]
    return visit.page("change.html", change=shown)


@router.get("/changes/{change_id}/records")
def records(visit: Visiting, change_id: str, search: str | None = None) -> HTMLResponse:
    """The part that a row of the list unfolds. The list's search may have found a record, or only the evidence."""
    show = partial(visit.services.details.show, visit.person, change_id, _RECORDS_AT_A_GLANCE)
    if search and (found := show(search=search))["records"] and found["found_count"] < found["record_count"]:
        return visit.page("records_preview.html", change=found, search=search)
    return visit.page("records_preview.html", change=show(), search=None)


@router.get("/records/{record_id}")
def record_history(visit: Visiting, record_id: str, page: Page) -> HTMLResponse:
    listed = visit.services.histories.page(visit.person, record_id, page.limit, page.cursor)
    return visit.page("record_history.html", listed=listed)
