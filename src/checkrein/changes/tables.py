"""Indexed views of the journal. The ledger writes all but the search index with each entry, and can rebuild them."""

from datetime import datetime

import sqlalchemy as sa

from checkrein.journal.entries import Event
from checkrein.store.schema import Int64, UtcTime, metadata

# Nearly every change is done, so only the others are indexed by result. A query names this to use that index.
NOT_DONE = sa.text("result <> 'done'")

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("id", Int64, primary_key=True, autoincrement=False),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("session", sa.Text, nullable=False),
    sa.Column("tool", sa.Text, nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("evidence", sa.Text),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("message", sa.Text),
    sa.Column("cannot_undo", sa.Text),
    sa.Column("subject", sa.Text),
    sa.Column("record_count", sa.Integer),
    sa.Column("planned_seq", Int64),
    sa.Column("done_seq", Int64),
    sa.Column("applied_seq", Int64),
    sa.Column("undone_by", sa.Text),
    sa.Column("undone_at", UtcTime),
    sa.Column("restoring_by", sa.Text),
    sa.Column("lease_until", UtcTime),
    sa.Column("fingerprint", sa.Text),
    sa.Column("expires_at", UtcTime),
    sa.Column("decided_by", sa.Text),
    sa.Column("decided_at", UtcTime),
    sa.Column("partial_seq", Int64),
    sa.Column("answer_seq", Int64),
    sa.Column("restoring", sa.Text),
    sa.Column("acts_for", sa.Text),
    sa.Column("requires", sa.Text),
    sa.Column("approvals", sa.Text),
    sa.Index(None, "at"),
    sa.Index(None, "agent", "id"),
    sa.Index(None, "run", "id"),
    sa.Index(None, "kind", "id"),
    sa.Index("changes_by_agent_and_kind", "agent", "kind", "id"),
    sa.Index(None, "subject"),
    # These three are partial. Only the migrations say so, because saying it here would import every dialect.
    sa.Index(None, "result", "id"),
    sa.Index(None, "acts_for", "id"),
    sa.Index("changes_by_decision", "agent", "decided_at"),
)

refusals = sa.Table(
    "refusals",
    metadata,
    sa.Column("id", Int64, primary_key=True, autoincrement=False),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("run", sa.Text),
    sa.Column("tool", sa.Text, nullable=False),
    sa.Column("code", sa.Text, nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("calls", Int64, nullable=False),
    sa.Index(None, "at"),
    sa.Index(None, "agent", "id"),
    sa.Index(None, "run", "id"),
)

OF_A_CALL = (Event.ACTION_HELD, Event.ACTION_CALLED, Event.ACTION_DONE)

# What has happened to a change since its call: decisions, failures, undos and redos.
change_events = sa.Table(
    "change_events",
    metadata,
    sa.Column("change_id", Int64, primary_key=True),
    sa.Column("seq", Int64, primary_key=True),
    sa.Index(None, "seq"),
)

ROWS_PER_ID = 2**24

# One row for each page of records. Its id is the change's or the entry's, times ROWS_PER_ID, plus the page's position.
search_terms = sa.Table(
    "search_terms",
    metadata,
    sa.Column("id", Int64, primary_key=True, autoincrement=False),
    sa.Column("terms", sa.Text, nullable=False),
)

# At most one row: the last entry that `search_terms` has. Those after it are the backlog.
search_backlog = sa.Table("search_backlog", metadata, sa.Column("after_seq", Int64, nullable=False))

# One row: how many changes and refusals there had ever been at some recent entry, so that counting starts there.
noted_totals = sa.Table(
    "noted_totals",
    metadata,
    sa.Column("up_to", Int64, nullable=False),
    sa.Column("totals", sa.Text, nullable=False),
)

ALL_AGENTS = "*"

# Whatever starts or decides a change holds this lock, shared. The switch and a rebuild hold it alone.
SWITCH_LOCK = "switch"

# Whatever writes `search_terms` holds this lock. It comes after the switch's, and before the journal's head.
INDEX_LOCK = "search index"

# Records that an undo brought back under a new id, because their service makes ids up.
new_keys = sa.Table(
    "new_keys",
    metadata,
    sa.Column("target", sa.Text, primary_key=True),
    sa.Column("old_key", sa.Text, primary_key=True),
    sa.Column("new_key", sa.Text, nullable=False),
)

switches = sa.Table(
    "switches",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("enabled", sa.Boolean, nullable=False),
    sa.Column("changed_by", sa.Text, nullable=False),
    sa.Column("changed_at", UtcTime, nullable=False),
)


def first_id_since(table: sa.Table, since: datetime | sa.BindParameter[datetime]) -> sa.ScalarSelect[int]:
    """Ids and times rise together, so a time becomes a bound on the id, which every index ends with."""
    first = table.alias()
    return sa.select(first.c.id).where(first.c.at >= since).order_by(first.c.at).limit(1).scalar_subquery()
