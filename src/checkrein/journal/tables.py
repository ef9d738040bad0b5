"""The journal's tables. The migrations add triggers that reject UPDATE on entries, pages and chunks.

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

# `position` is the index of a page's first record, or ARGUMENTS_POSITION for the page of a call's arguments.
page_rows = sa.Table(
    "journal_pages",
    metadata,
    sa.Column("seq", Int64, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.Text, nullable=False),
)

# What large pages are made of, compressed. A chunk can be deleted only while it has no use.
chunk_rows = sa.Table(
    "journal_chunks",
    metadata,
    sa.Column("name", sa.LargeBinary, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
    info={"rows_at_a_time": 100},
)

# A `seq` below zero stands for an entry that is still to be written. See `staging`.
chunk_uses = sa.Table(
    "journal_chunk_uses",
    metadata,
    sa.Column("seq", Int64, primary_key=True),
    sa.Column("name", sa.LargeBinary, primary_key=True),
    sa.Index(None, "name"),
    sqlite_with_rowid=False,
)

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
