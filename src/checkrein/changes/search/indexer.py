"""Decides when the backlog is indexed, so that it stays short in any process and no caller waits for that."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from checkrein.changes.search.indexing import index_backlog, needs_indexing_first
from checkrein.errors import Unavailable
from checkrein.journal.entries import Entry
from checkrein.journal.journal import read_head
from checkrein.store.engine import Store

log = logging.getLogger(__name__)

ENTRIES_BETWEEN_RUNS = 500
TEXT_BETWEEN_RUNS = 200_000
"""In characters. With the entries, it bounds what a search has to read from the journal."""
_TEXT_OF_A_RECORD = 100
_TEXT_LEFT_AT_CLOSE = 4000


class Indexer:
    """Nothing here raises. Whatever isn't indexed is still found, only more slowly."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._guard = threading.Lock()
        self._thread: threading.Thread | None = None
        self._text, self._is_due = 0, False

    def note(self, entry: Entry, arguments: str | None) -> None:
        """It is called within the entry's transaction."""
        text = len(arguments or "") + len(entry.details.get("evidence") or "")
        with self._guard:
            self._text += text + _TEXT_OF_A_RECORD * (entry.records.count if entry.records else 0)
            # By `seq`, so that it also comes round for processes that each write only a few.
            if self._text >= TEXT_BETWEEN_RUNS or entry.seq % ENTRIES_BETWEEN_RUNS == 0:
                self._text, self._is_due = 0, True
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, name="checkrein-index", daemon=True)
                    self._thread.start()

    def open(self) -> None:
        with _logged():
            if not needs_indexing_first(self._store):
                return
            if self._store.can_write():
                log.info("Indexing the older changes for search. This happens once.")
                index_backlog(self._store)
            else:
                log.warning("Search is slow, and timelines have gaps, until someone who may write opens the store.")

    def catch_up(self) -> None:
        with _logged():
            index_backlog(self._store)

    def wait(self) -> None:
        if thread := self._thread:
            thread.join()

    def close(self) -> None:
        self.wait()
        if self._text > _TEXT_LEFT_AT_CLOSE:
            self._text = 0
            self.catch_up()

    def _run(self) -> None:
        while self._take_due():
            with _logged():
                with self._store.write() as transaction:
                    read_head(transaction, lock=True)  # Waits for the commit of the entry that made it due.
                index_backlog(self._store)

    def _take_due(self) -> bool:
        with self._guard:
            is_due, self._is_due = self._is_due, False
            self._thread = self._thread if is_due else None
            return is_due


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        log.warning("Some changes weren't indexed, so search is slower. %s", error)
    except Exception:
        log.exception("Some changes weren't indexed, so search is slower.")
