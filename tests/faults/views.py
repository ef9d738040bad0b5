"""What is derived from the journal, or kept beside it, must agree with it: the search index, the lists and content."""

import sqlalchemy as sa

from checkrein.changes.history.selection import Selection, select
from checkrein.changes.search.indexing import index_backlog
from checkrein.changes.tables import change_events, changes, search_terms
from checkrein.content.packing import ContentLost
from checkrein.workspaces.captured import Captured


def of_search(app, writes):
    with app.store.read() as transaction:
        for write in writes:
            found = select(transaction, changes, Selection(search=str(write.value), limit=1000))
            if write.change_id not in {str(row.id) for row in found}:
                yield f"{write} isn't found by a search for its value"


def of_content(app, listed, made):
    """`verify` finds what is held and missing. This finds what should be held, and decrypts it.

    `made` has the changes that wrote files.
    """
    reader = app.content.reader()
    for change in listed:
        if change["id"] in made and change["result"] != "done" and not app.content.notes(int(change["id"])):
            yield f"change {change['id']} has ended, and what it did was never captured"
        if change["kind"] == "file" and (change["can_undo"] or change["can_redo"]):
            try:
                if (captured := Captured.of_change(app.content, int(change["id"]))) is None:
                    raise ContentLost
                for _, *images in captured.rows["file"]:
                    for image in filter(None, images):
                        reader.read(bytes.fromhex(image[3]))
            except ContentLost:
                yield f"change {change['id']} offers an undo or a redo, but its content is gone"


def of_rebuilding(app):
    index_backlog(app.store)
    with app.store.write(commit=False) as transaction:
        kept = _derived(transaction)
        app.ledger.rebuild(transaction)
        rebuilt = _derived(transaction)
    for key in sorted(kept.keys() | rebuilt.keys()):
        if (ours := kept.get(key, set())) != (theirs := rebuilt.get(key, set())):
            yield f"{key} has {ours - theirs}, where the journal gives {theirs - ours}"


def _derived(transaction):
    found = {("terms", id_): set(terms.split()) for id_, terms in transaction.execute(sa.select(search_terms))}
    found |= {("event", row.seq): {row.change_id} for row in transaction.execute(change_events.select())}
    for row in transaction.execute(changes.select()):
        found["change", row.id] = set((row._asdict() | {"lease_until": None}).items())
    return found
