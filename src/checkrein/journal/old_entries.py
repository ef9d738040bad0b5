"""Entries of version 1, whose arguments and prose may repeat a secret that is sealed in their records.

No entry is ever rewritten, so such a secret is hidden whenever the entry is shown.
"""

from itertools import groupby

from checkrein.journal.concealing import Conceal
from checkrein.journal.journal import Journal, read_entry, stored_pages
from checkrein.journal.pages import may_hold_secret
from checkrein.store.engine import Transaction


class OldSecrets:
    """For one pass over the journal, which may take many transactions."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._holders: dict[int, list[int]] | None = None
        self._last: tuple[int, Conceal | None] = (0, None)

    def redactor(self, transaction: Transaction, first_seq: int) -> Conceal | None:
        """For the change that begins at this entry, or for the entry alone if it is about no change."""
        if self._holders is None:
            self._holders = _holders(transaction)
        if self._last[0] != first_seq:
            self._last = first_seq, self._journal.redactor(transaction, self._holders.get(first_seq, ()))
        return self._last[1]


def _holders(transaction: Transaction) -> dict[int, list[int]]:
    holders: dict[int, list[int]] = {}
    # Version 2 only ever follows version 1, and a look at one header in a hundred is enough to stop soon after.
    for number, (seq, pages) in enumerate(groupby(stored_pages(transaction), lambda page: page.seq)):
        is_suspect = any(page.position >= 0 and may_hold_secret(page.data) for page in pages)
        if (is_suspect or number % 100 == 0) and (entry := read_entry(transaction, seq)):
            if entry.version > 1:
                break
            if is_suspect:
                holders.setdefault(entry.change or seq, []).append(seq)
    return holders
