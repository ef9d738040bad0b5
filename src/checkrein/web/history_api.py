"""The API's routes for a record's history, and for taking back a person's edit."""

from typing import Annotated

from fastapi import APIRouter, Query

from checkrein.api.answers import RecordHistory
from checkrein.journal.records import Json
from checkrein.validation import StrictModel, parse
from checkrein.web.description import described
from checkrein.web.requests import App, Body, Page, QueryModel, Sender, parse_json

router = APIRouter(prefix="/api")


@router.get("/records/{record_id}/history", **described(RecordHistory))
def show_record_history(app: App, sender: Sender, record_id: str, page: Page) -> Json:
    return app.current().histories.page(sender, record_id, page.limit, page.cursor)


@router.put("/edits/{edit_id}/undo")
def undo_edit(app: App, sender: Sender, edit_id: str, body: Body, _: Annotated[QueryModel, Query()]) -> Json:
    parse(StrictModel, parse_json(body or b"{}"))
    return app.current().edit_undo.undo(sender, edit_id)
