"""An administrator's rare corrections: erasing what a change recorded, and saying what became of a call."""

from typing import Literal

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.change import find_change
from checkrein.changes.ledger import Ledger
from checkrein.changes.search.indexing import remove_from_index
from checkrein.changes.search.text_index import purge
from checkrein.changes.tables import INDEX_LOCK
from checkrein.content.content import Content
from checkrein.content.holds import release_everywhere
from checkrein.errors import Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.journal.removal import entries_with_pages, remove_pages
from checkrein.store.engine import Store

_REMAINS = {
    "sqlite": "A long read keeps their bytes in SQLite's files, at most until all who use the store have stopped.",
    "postgresql": "PostgreSQL keeps their bytes in its files until you run VACUUM FULL, and in its write-ahead log.",
}


class Corrections:
    def __init__(self, store: Store, ledger: Ledger, content: Content | None = None) -> None:
        self._content = content
        self._store = store
        self._ledger = ledger

    def erase(self, person: Principal, change_id: str, *, dry_run: bool = False) -> Json:
        """Its arguments and all its records go, and with them its undo. Its summary and evidence are in the chain."""
        authorize(person, "erase")
        with self._store.write(commit=not dry_run) as transaction:
            change = find_change(transaction, change_id, lock=True)
            if change.result_at(transaction.now) in ("held", "running", "unknown") or change.restoring_by:
                raise Refused("still_open", f"Change {change.id} is still open. Decide it or settle it first.")
            last = max(change.id, change.planned_seq or 0, change.last_seq, change.answer_seq or 0)
            if not (seqs := entries_with_pages(transaction, change.id, last)):
                raise Refused("already_erased", f"Change {change.id} has no records or arguments left to erase.")
            transaction.lock(INDEX_LOCK)
            for seq in {change.id, *seqs}:
                remove_from_index(transaction, seq, seq)
            erased = Draft(Event.RECORDS_ERASED, person.actor, {"entries": seqs})
            remove_pages(transaction, seqs, self._ledger.write(transaction, erased, change=change.id))
            had_content = release_everywhere(transaction, change.id)
        if had_content and self._content and not dry_run:
            self._content.collect(every_byte=True)
        answer = {
            "status": "would_erase" if dry_run else "erased",
            "change_id": str(change.id),
            "summary": change.summary,
        }
        if not dry_run:
            purge(self._store)
        if dry_run or self._store.scrub():
            return answer
        return answer | {"message": _REMAINS[self._store.engine.name]}

    def settle(self, person: Principal, change_id: str, result: Literal["done", "failed"]) -> Json:
        """For a call, an undo or a redo whose target can't tell. Nobody read what it wrote, so it can't be reversed."""
        authorize(person, "settle")
        message = f"{person.actor} settled it by hand."
        with self._store.write() as transaction:
            change = find_change(transaction, change_id, lock=True)
            if change.restoring_by and not change.is_leased(transaction.now):
                is_redo = change.restoring == "redo" if change.partial_seq else change.undone_by
                ended = Event.ACTION_REDONE if is_redo else Event.ACTION_UNDONE
                draft = Draft(ended if result == "done" else Event.RESTORE_FAILED, person.actor, {"message": message})
                self._ledger.write(transaction, draft, change=change.id)
                return {"id": str(change.id), "result": change.result, "message": f"Its undo or redo is now {result}."}
            if (known := change.result_at(transaction.now)) != "unknown":
                raise Refused("already_settled", f"The result of change {change.id} isn't unknown: it is {known}.")
            done = {"result": "done", "summary": change.summary, "subject": change.subject, "cannot_undo": message}
            event, details = (Event.ACTION_DONE, done) if result == "done" else (Event.ACTION_FAILED, {})
            self._ledger.write(
                transaction, Draft(event, person.actor, details | {"message": message}), change=change.id
            )
        return {"id": str(change.id), "result": result}
