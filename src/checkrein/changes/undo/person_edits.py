"""Takes a person's own edit back. That is one more edit of a person's, so it can be taken back in turn."""

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.compare import after_images, before_images
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import NOT_CONFIGURED, Registry
from checkrein.changes.target import Scope
from checkrein.errors import NotFound, Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft, read_entry
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.store.paging import as_number


class EditUndo:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry) -> None:
        self._store, self._ledger, self._registry = store, ledger, registry

    def undo(self, person: Principal, edit_id: str) -> Json:
        """`edit_id` is its entry's `seq`. As for any undo, it is refused if the record has changed since."""
        authorize(person, "edit")
        with self._store.write() as transaction:
            edit = read_entry(transaction, as_number(edit_id) or 0)
            if edit is None or edit.event != Event.PERSON_EDITED:
                raise NotFound(f"There is no edit by a person with the id {edit_id[:40]!r}.")
            target = self._registry.target(edit.details["target"])
            if target is None:
                raise Refused("not_undoable", f"It was made in {edit.details['target']}, which {NOT_CONFIGURED}")
            if not target.local:
                raise Refused("not_undoable", f"It was made in {target.name}, which people edit directly.")
            if not (records := self._ledger.journal.records(transaction, edit.seq)):
                raise Refused("not_undoable", "Its records are missing or altered. Run: checkrein verify")
            written = target.restore(after_images(records), before_images(records), Scope(person.actor, transaction))
            summary = f"Undid edit {edit.seq}: {edit.details['summary']}"
            details = edit.details | {"summary": summary, "undoes": edit.seq}
            self._ledger.write(transaction, Draft(Event.PERSON_EDITED, person.actor, details, records=written))
        return {"status": "undone", "edit_id": str(edit.seq), "summary": edit.details["summary"]}
