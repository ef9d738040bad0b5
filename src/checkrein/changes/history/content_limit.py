"""Keeps the content store within its limit. The oldest changes lose their undo, and say so."""

from checkrein.changes.change import find_change
from checkrein.changes.config import ChangesConfig
from checkrein.changes.ledger import Ledger
from checkrein.content.content import Content
from checkrein.content.eviction import oldest_holders
from checkrein.content.holds import release
from checkrein.content.turns import Turns, batches
from checkrein.errors import NotFound, Unavailable
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.store.engine import Transaction

_ACTOR = "server:retention"
_CHANGES_AT_A_TIME = 50


def make_room(content: Content, ledger: Ledger, config: ChangesConfig) -> None:
    """Raises `Unavailable` if what is in use doesn't fit by itself."""
    limit, megabytes = int(config.content_megabytes * 1e6), f"{config.content_megabytes:,g} MB"
    if content.size() <= limit:
        return
    with content.store.read() as transaction:
        oldest = oldest_holders(transaction, limit)
    reason = f"Its content was removed to keep the store within {megabytes} (changes.content_megabytes)."
    turns = Turns(content.store)
    for batch in batches(oldest[::-1], _CHANGES_AT_A_TIME):
        with turns.write() as transaction:
            # Every change is locked before the journal's head is.
            losers = [holder for holder in batch if isinstance(holder, int) and _lock_unless_busy(transaction, holder)]
            for snapshot in (holder for holder in batch if isinstance(holder, str)):
                release(transaction, snapshot)
            for change_id in losers:
                if release(transaction, change_id):
                    lost = Draft(Event.CONTENT_REMOVED, _ACTOR, {"cannot_undo": reason})
                    ledger.write(transaction, lost, change=change_id)
    content.collect()
    if content.size() > limit:
        content.collect(every_byte=True)
    if content.size() > limit:
        raise Unavailable(
            f"The workspaces in use need more than the {megabytes} that the store may hold. "
            "Raise changes.content_megabytes, or list their large folders in workspaces.exclude."
        )


def _lock_unless_busy(transaction: Transaction, change_id: int) -> bool:
    try:
        change = find_change(transaction, change_id, lock=True)
    except NotFound:
        release(transaction, change_id)
        return False
    # A restore that was cut off needs its content in order to be finished.
    return change.restoring_by is None and not change.is_leased(transaction.now)
