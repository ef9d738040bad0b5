"""The journal's tables. The migrations add triggers that reject UPDATE on entries and pages.

They reject DELETE too, but for what `pruned_to` or an erasure covers.
"""

import sqlalchemy as sa

from checkrein.store.schema import Int64, metadata

head = sa.Table(
    "journal_head",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("seq", Int64, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("pruned_to", Int64, nullable=False),
    sa.Column("checkpoint_seq", Int64, nullable=False),
)

entries = sa.Table(
    "journal_entries",
    metadata,
    sa.Column("seq", Int64, primary_key=True, autoincrement=False),
    sa.Column("header", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
)

ARGUMENTS_POSITION = -1
STAGED = "staged "
"""How a batch's name starts. A page that has such a name for its data is in `staged_pages`."""
IS_STAGED = sa.text(f"substr(journal_pages.data, 1, {len(STAGED)}) = '{STAGED}'")

# `position` is the index of a page's first record, or ARGUMENTS_POSITION for the page of a call's arguments.
page_rows = sa.Table(
    "journal_pages",
    metadata,
    sa.Column("seq", Int64, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.Text, nullable=False),
    sa.Index("journal_pages_by_batch", "data"),  # Only of the staged ones.
)

staged_pages = sa.Table(
    "journal_staged_pages",
    metadata,
    sa.Column("batch", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.Text, nullable=False),
)

_STAGED_DATA = sa.select(staged_pages.c.data).filter_by(batch=page_rows.c.data, position=page_rows.c.position)
pages = sa.select(
    page_rows.c.seq,
    page_rows.c.position,
    sa.func.coalesce(sa.case((IS_STAGED, _STAGED_DATA.scalar_subquery())), page_rows.c.data).label("data"),
).subquery("pages")
"""For reading: every page with its data, wherever that is."""

erasures = sa.Table(
    "journal_erasures",
    metadata,
    sa.Column("seq", Int64, primary_key=True, autoincrement=False),
    sa.Column("erased_at_seq", Int64, nullable=False),
)

data_keys = sa.Table(
    "data_keys",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("wrapped", sa.Text, nullable=False),
)

# The last entry that each log collector has taken.
export_cursors = sa.Table(
    "export_cursors",
    metadata,
    sa.Column("destination", sa.Text, primary_key=True),
    sa.Column("seq", Int64, nullable=False),
)
