"""The second format."""

import sqlalchemy as sa
from alembic import op

from checkrein.store.schema import Int64, UtcTime

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_search()
    _upgrade_alerting()
    op.add_column("changes", sa.Column("partial_seq", Int64))
    op.add_column("changes", sa.Column("answer_seq", Int64))
    op.create_table(
        "connection_runs",
        sa.Column("agent", sa.Text, primary_key=True),
        sa.Column("connection", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text) for name in ("own", "begun", "evidence", "last_named")),
        sa.Column("used_at", UtcTime, nullable=False),
    )
    op.create_index("connection_runs_by_used_at", "connection_runs", ["used_at"])
    op.create_table(
        "handoffs",
        sa.Column("change_id", Int64, primary_key=True, autoincrement=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("request", sa.Text),
        sa.Column("approver", sa.Text),
        sa.Column("until", UtcTime),
        sa.Column("reply", sa.Text),
    )
    op.add_column("changes", sa.Column("restoring", sa.Text))
    op.create_table(
        "new_keys",
        sa.Column("target", sa.Text, primary_key=True),
        sa.Column("old_key", sa.Text, primary_key=True),
        sa.Column("new_key", sa.Text, nullable=False),
    )
    op.create_table(
        "plugin_formats",
        sa.Column("plugin", sa.Text, primary_key=True),
        sa.Column("migrations", sa.Integer, nullable=False),
    )
    _create_content_tables()
    _upgrade_identity()
    _add_chunks()
    op.create_table(
        "noted_totals", sa.Column("up_to", Int64, nullable=False), sa.Column("totals", sa.Text, nullable=False)
    )
    decided = sa.text("decided_at IS NOT NULL")
    op.create_index(
        "changes_by_decision", "changes", ["agent", "decided_at"], sqlite_where=decided, postgresql_where=decided
    )


def _upgrade_identity() -> None:
    for name in ("acts_for", "requires", "approvals"):
        op.add_column("changes", sa.Column(name, sa.Text))
    for_someone = sa.text("acts_for IS NOT NULL")
    op.create_index(
        "changes_by_acts_for", "changes", ["acts_for", "id"], sqlite_where=for_someone, postgresql_where=for_someone
    )
    op.add_column("principals", sa.Column("expires_at", UtcTime))
    for name in ("acts_for", "groups", "subject"):
        op.add_column("principals", sa.Column(name, sa.Text))
    op.add_column("principals", sa.Column("from_provider", sa.Boolean))
    op.create_index("principals_by_subject", "principals", ["subject"])
    for name in ("role", "groups"):
        op.add_column("sign_ins", sa.Column(name, sa.Text))
    op.create_table(
        "export_cursors",
        sa.Column("destination", sa.Text, primary_key=True),
        sa.Column("seq", Int64, nullable=False),
    )


def _upgrade_alerting() -> None:
    """Muted alerts were counted from their mute's catches. Now each change has its own."""
    for table in ("alert_settings", "alert_setting_deletions"):
        op.add_column(table, sa.Column("past", sa.Text))
    op.create_table(
        "alert_mutes",
        sa.Column("alert_id", Int64, nullable=False),
        sa.Column("mute_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("alert_id", "mute_id", name="alert_mutes_pkey"),
    )
    op.create_table(
        "change_muted_alerts",
        sa.Column("change_id", Int64, nullable=False),
        sa.Column("alert_id", Int64, nullable=False),
        sa.Column("ordinal", Int64, nullable=False),
        sa.Column("at", UtcTime, nullable=False),
        sa.PrimaryKeyConstraint("change_id", "alert_id", name="change_muted_alerts_pkey"),
        sa.UniqueConstraint("change_id", "ordinal", name="change_muted_alerts_unique_change_id"),
    )
    op.execute("INSERT INTO alert_mutes SELECT alert_id, mute_id FROM muted_alerts")
    op.execute(
        """INSERT INTO change_muted_alerts
        SELECT c.id, m.alert_id, row_number() OVER (PARTITION BY c.id ORDER BY m.ordinal), m.at
        FROM muted_alerts m JOIN changes c ON c.subject = m.mute_id
        WHERE c.kind = 'mute' AND m.journal_seq >= c.done_seq
            AND (c.undone_by IS NULL OR m.journal_seq < c.applied_seq)"""
    )
    op.drop_table("muted_alerts")


def _create_content_tables() -> None:
    op.create_table(
        "content_packs",
        sa.Column("id", Int64, primary_key=True),
        sa.Column("stored_size", sa.Integer, nullable=False),
        sa.Column("plain_size", sa.Integer, nullable=False),
        sa.Column("key_id", sa.Integer, nullable=False),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "content_objects",
        sa.Column("name", sa.LargeBinary, primary_key=True),
        sa.Column("pack", Int64),
        sa.Column("start", sa.Integer),
        sa.Column("size", Int64, nullable=False),
        sa.Column("parts", sa.LargeBinary),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "content_holds",
        sa.Column("id", Int64, primary_key=True),
        sa.Column("change_id", Int64),
        sa.Column("snapshot", sa.Text),
        sa.Column("used_at", UtcTime, nullable=False),
        sa.Column("note", sa.LargeBinary),
        sa.Column("names", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("content_packs_by_stored_size", "content_packs", ["stored_size"])
    op.create_index("content_holds_by_change_id", "content_holds", ["change_id"])
    op.create_index("content_holds_by_snapshot", "content_holds", ["snapshot"])


def _add_chunks() -> None:
    op.create_table(
        "journal_chunks",
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("name", name="journal_chunks_pkey"),
    )
    op.create_table(
        "journal_chunk_uses",
        sa.Column("seq", Int64, nullable=False),
        sa.Column("name", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("seq", "name", name="journal_chunk_uses_pkey"),
        sqlite_with_rowid=False,
    )
    op.create_index("journal_chunk_uses_by_name", "journal_chunk_uses", ["name"])
    is_unused = "NOT EXISTS (SELECT 1 FROM journal_chunk_uses WHERE name = OLD.name)"
    _make_append_only("journal_chunks", "name = NEW.name", is_unused)
    has_left = (
        "OLD.seq <= coalesce((SELECT max(pruned_to) FROM journal_head), 0) "
        "OR EXISTS (SELECT 1 FROM journal_erasures WHERE seq = OLD.seq)"
    )
    _make_append_only("journal_chunk_uses", "seq = NEW.seq AND name = NEW.name", has_left)
    if op.get_bind().dialect.name == "postgresql":  # It would try to compress them again.
        op.execute("ALTER TABLE journal_chunks ALTER data SET STORAGE EXTERNAL")


def _make_append_only(table: str, same_key: str, may_go: str) -> None:
    if op.get_bind().dialect.name == "sqlite":
        reject = "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
        exists = f"EXISTS (SELECT 1 FROM {table} WHERE {same_key})"
        op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {reject}")
        op.execute(f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} WHEN NOT ({may_go}) {reject}")
        op.execute(f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {exists} {reject}")
        return
    op.execute(
        f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION journal_append_only()"
    )
    op.execute(
        f"CREATE FUNCTION {table}_may_go() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN "
        f"IF {may_go} THEN RETURN OLD; END IF; RAISE EXCEPTION 'the journal is append-only'; END $$"
    )
    op.execute(
        f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION {table}_may_go()"
    )


def _add_search() -> None:
    """The backlog's row has whoever opens the store index the entries that are already there."""
    op.create_table(
        "change_events",
        sa.Column("change_id", Int64, nullable=False),
        sa.Column("seq", Int64, nullable=False),
        sa.PrimaryKeyConstraint("change_id", "seq", name="change_events_pkey"),
    )
    op.create_index("change_events_by_seq", "change_events", ["seq"])
    op.create_table(
        "search_terms",
        sa.Column("id", Int64, nullable=False, autoincrement=False),
        sa.Column("terms", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="search_terms_pkey"),
    )
    op.create_table("search_backlog", sa.Column("after_seq", Int64, nullable=False))
    op.execute("INSERT INTO search_backlog SELECT 0 FROM journal_head WHERE seq > 0")
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE INDEX search_index ON search_terms USING gin (string_to_array(terms, ' ')) "
            "WITH (gin_pending_list_limit = 256)"
        )
        return
    op.execute(
        """CREATE VIRTUAL TABLE search_index USING fts5(terms, content = search_terms, content_rowid = id,
        tokenize = "ascii tokenchars '_'", detail = none, columnsize = 0)"""
    )
    op.execute(
        """CREATE TRIGGER search_terms_added AFTER INSERT ON search_terms BEGIN
        INSERT INTO search_index (rowid, terms) VALUES (new.id, new.terms); END"""
    )
    op.execute(
        """CREATE TRIGGER search_terms_removed AFTER DELETE ON search_terms BEGIN
        INSERT INTO search_index (search_index, rowid, terms) VALUES ('delete', old.id, old.terms); END"""
    )
