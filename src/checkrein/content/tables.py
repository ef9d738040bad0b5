"""The content store's tables."""

import sqlalchemy as sa

from checkrein.store.schema import Int64, UtcTime, metadata

# Only writers and collectors of content take this lock, so on PostgreSQL nothing else ever waits for them.
CONTENT_LOCK = "content"

# Small values and chunks, compressed and encrypted together. Ids are never used again, so a pack can be cached.
packs = sa.Table(
    "content_packs",
    metadata,
    sa.Column("id", Int64, primary_key=True),
    sa.Column("stored_size", sa.Integer, nullable=False),
    sa.Column("plain_size", sa.Integer, nullable=False),
    sa.Column("key_id", sa.Integer, nullable=False),
    sa.Column("digest", sa.LargeBinary, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Index(None, "stored_size"),  # The store's size is summed before each call, and mustn't read the packs.
    sqlite_autoincrement=True,
    info={"rows_at_a_time": 16},
)

# A value is either a slice of a pack, or `parts`: the names of its chunks, end to end.
objects = sa.Table(
    "content_objects",
    metadata,
    sa.Column("name", sa.LargeBinary, primary_key=True),
    sa.Column("pack", Int64),
    sa.Column("start", sa.Integer),
    sa.Column("size", Int64, nullable=False),
    sa.Column("parts", sa.LargeBinary),
    sqlite_with_rowid=False,
)

# A value stays while a hold names it. A hold belongs to a change, or to a snapshot such as a workspace's present state.
holds = sa.Table(
    "content_holds",
    metadata,
    sa.Column("id", Int64, primary_key=True),
    sa.Column("change_id", Int64),
    sa.Column("snapshot", sa.Text),
    sa.Column("used_at", UtcTime, nullable=False),
    sa.Column("note", sa.LargeBinary),
    sa.Column("names", sa.LargeBinary, nullable=False),
    sa.Index(None, "change_id"),
    sa.Index(None, "snapshot"),
    sqlite_autoincrement=True,
)
