"""The tool with which an agent reads its own changes."""

from collections.abc import Sequence

from pydantic import Field

from checkrein.changes.arguments import PageArguments, input_schema
from checkrein.changes.change import find_change
from checkrein.changes.history.listing import Listing, Selection
from checkrein.changes.switch import check_credential
from checkrein.changes.target import Call, Scope, Tool, ToolSource
from checkrein.errors import NotFound
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.validation import parse


class _Arguments(PageArguments):
    run: str | None = Field(default=None, description="Only the changes of this run.")


class MyChanges(ToolSource):
    local = True

    def __init__(self, store: Store, journal: Journal, listing: Listing) -> None:
        self._store, self._journal, self._listing = store, journal, listing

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

    def one(self, agent: str, change_id: str) -> Json:
        """As the list has it, with the `answer` of a call that was approved and has run."""
        with self._store.read() as transaction:
            check_credential(transaction, agent)
            if (change := find_change(transaction, change_id)).agent != agent:
                raise NotFound(f"Change {change.id} isn't one of yours. See get_my_changes.")
            [described] = self._listing.describe(transaction, [change])
            kept = self._journal.arguments(transaction, change.answer_seq) if change.answer_seq else None
        return described | {"answer": kept and {"change_id": described["id"]} | kept["answer"]}
