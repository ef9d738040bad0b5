"""The tool with which an agent reads its own changes."""

from collections.abc import Sequence

from pydantic import Field

from checkrein.changes.arguments import PageArguments, input_schema
from checkrein.changes.history.listing import Listing, Selection
from checkrein.changes.target import Call, Scope, Tool, ToolSource
from checkrein.journal.records import Json
from checkrein.validation import parse


class _Arguments(PageArguments):
    run: str | None = Field(default=None, description="Only the changes of this run.")


class MyChanges(ToolSource):
    local = True

    def __init__(self, listing: Listing) -> None:
        self._listing = listing

    def tools(self) -> Sequence[Tool]:
        description = (
            "List your own changes, newest first, with each one's result, whether a held call was approved or denied "
            "(message has why, or what it answered), and whether a person has undone it. "
            "Don't make an undone change again without asking."
        )
        return [Tool("get_my_changes", description, input_schema(_Arguments))]

    def query(self, call: Call, scope: Scope) -> Json:
        asked = parse(_Arguments, call.arguments)
        selection = Selection(scope.agent, asked.run, limit=asked.limit, cursor=asked.cursor)
        return self._listing.changes_page(scope.transaction, selection)
