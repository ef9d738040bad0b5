"""The first format."""

import sqlalchemy as sa
from alembic import op

from checkrein.store.schema import Int64, UtcTime

revision = "0001"
down_revision = None

_APPEND_ONLY = {"journal_entries": "seq = NEW.seq", "journal_pages": "seq = NEW.seq AND position = NEW.position"}
_PRUNED = "OLD.seq <= coalesce((SELECT max(pruned_to) FROM journal_head), 0)"
_MAY_GO = {
    "journal_entries": _PRUNED,
    "journal_pages": f"{_PRUNED} OR EXISTS (SELECT 1 FROM journal_erasures WHERE seq = OLD.seq)",
}


def upgrade() -> None:
    _create_tables()
    op.execute(f"INSERT INTO journal_head VALUES (1, 0, '{'0' * 64}', 0, 0)")
    if op.get_bind().dialect.name == "sqlite":
        _guard_sqlite_journal()
    else:
        _guard_postgresql_journal()


def _guard_sqlite_journal() -> None:
    reject = "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
    for table, same_key in _APPEND_ONLY.items():
        op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {reject}")
        op.execute(f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} WHEN NOT ({_MAY_GO[table]}) {reject}")
        # REPLACE deletes a row without firing the delete trigger.
        exists = f"EXISTS (SELECT 1 FROM {table} WHERE {same_key})"
        op.execute(f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {exists} {reject}")


def _guard_postgresql_journal() -> None:
    op.execute(
        "CREATE FUNCTION journal_append_only() RETURNS trigger LANGUAGE plpgsql "
        "AS $$ BEGIN RAISE EXCEPTION 'the journal is append-only'; END $$"
    )
    for table in _APPEND_ONLY:
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION journal_append_only()"
        )
        op.execute(
            f"CREATE FUNCTION {table}_may_go() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT "
            "AS $$ BEGIN "
            f"IF {_MAY_GO[table]} THEN RETURN OLD; END IF; RAISE EXCEPTION 'the journal is append-only'; END $$"
        )
        op.execute(
            f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION {table}_may_go()"
        )


def _create_tables() -> None:
    op.create_table(
        "alert_setting_deletions",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("editors", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("kind", "id", name="alert_setting_deletions_pkey"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "alert_settings",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("image", sa.Text, nullable=False),
        sa.Column("editors", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("kind", "id", name="alert_settings_pkey"),
        sqlite_with_rowid=False,
    )
    op.create_index("alert_settings_by_identity", "alert_settings", ["identity"])
    op.create_table(
        "alerts",
        sa.Column("id", Int64, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("starts_at", UtcTime, nullable=False),
        sa.Column("ends_at", UtcTime),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("received_at", UtcTime, nullable=False),
        sa.Column("watched", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="alerts_pkey"),
        sa.UniqueConstraint("fingerprint", "starts_at", name="alerts_unique_fingerprint"),
    )
    op.create_index("alerts_by_watched", "alerts", ["watched"])
    op.create_table(
        "alert_silences",
        sa.Column("tag", sa.Text, nullable=False),
        sa.Column("mute_id", sa.Text, nullable=False),
        sa.Column("matchers", sa.Text, nullable=False),
        sa.Column("revision", sa.Text, nullable=False),
        sa.Column("ends_at", UtcTime, nullable=False),
        sa.Column("silence_id", sa.Text),
        sa.Column("retired_at", UtcTime),
        sa.PrimaryKeyConstraint("tag", name="alert_silences_pkey"),
    )
    op.create_table(
        "alert_deliveries",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("kind", name="alert_deliveries_pkey"),
    )
    op.create_table(
        "changes",
        sa.Column("id", Int64, autoincrement=False, nullable=False),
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
        sa.PrimaryKeyConstraint("id", name="changes_pkey"),
    )
    op.create_index("changes_by_agent", "changes", ["agent", "id"])
    op.create_index("changes_by_agent_and_kind", "changes", ["agent", "kind", "id"])
    op.create_index("changes_by_at", "changes", ["at"])
    op.create_index("changes_by_kind", "changes", ["kind", "id"])
    op.create_index(
        "changes_by_result",
        "changes",
        ["result", "id"],
        sqlite_where=sa.text("result <> 'done'"),
        postgresql_where=sa.text("result <> 'done'"),
    )
    op.create_index("changes_by_run", "changes", ["run", "id"])
    op.create_index("changes_by_subject", "changes", ["subject"])
    op.create_table(
        "data_keys",
        sa.Column("id", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("wrapped", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="data_keys_pkey"),
    )
    op.create_table(
        "journal_entries",
        sa.Column("seq", Int64, autoincrement=False, nullable=False),
        sa.Column("header", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="journal_entries_pkey"),
    )
    op.create_table(
        "journal_head",
        sa.Column("id", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("seq", Int64, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("pruned_to", Int64, nullable=False),
        sa.Column("checkpoint_seq", Int64, nullable=False),
        sa.PrimaryKeyConstraint("id", name="journal_head_pkey"),
    )
    op.create_table(
        "journal_erasures",
        sa.Column("seq", Int64, autoincrement=False, nullable=False),
        sa.Column("erased_at_seq", Int64, nullable=False),
        sa.PrimaryKeyConstraint("seq", name="journal_erasures_pkey"),
    )
    op.create_table(
        "journal_pages",
        sa.Column("seq", Int64, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("seq", "position", name="journal_pages_pkey"),
    )
    op.create_table(
        "last_address",
        sa.Column("url", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("url", name="last_address_pkey"),
    )
    op.create_table(
        "muted_alerts",
        sa.Column("alert_id", Int64, nullable=False),
        sa.Column("mute_id", sa.Text, nullable=False),
        sa.Column("ordinal", Int64, nullable=False),
        sa.Column("journal_seq", Int64, nullable=False),
        sa.Column("at", UtcTime, nullable=False),
        sa.PrimaryKeyConstraint("alert_id", "mute_id", name="muted_alerts_pkey"),
        sa.UniqueConstraint("mute_id", "ordinal", name="muted_alerts_unique_mute_id"),
    )
    op.create_index("muted_alerts_by_mute_id", "muted_alerts", ["mute_id", "journal_seq", "ordinal"])
    op.create_table(
        "notices",
        sa.Column("change_id", Int64, nullable=False),
        sa.Column("result", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("retry_at", UtcTime),
        sa.PrimaryKeyConstraint("change_id", "result", "channel", name="notices_pkey"),
    )
    op.create_table(
        "open_runs",
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("last_call_at", UtcTime, nullable=False),
        sa.PrimaryKeyConstraint("agent", name="open_runs_pkey"),
    )
    op.create_table(
        "principals",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("token_hash", sa.Text),
        sa.Column("created_at", UtcTime, nullable=False),
        sa.Column("revoked_at", UtcTime),
        sa.PrimaryKeyConstraint("name", name="principals_pkey"),
        sa.UniqueConstraint("token_hash", name="principals_unique_token_hash"),
    )
    op.create_table(
        "refusals",
        sa.Column("id", Int64, autoincrement=False, nullable=False),
        sa.Column("at", UtcTime, nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("run", sa.Text),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("calls", Int64, nullable=False),
        sa.PrimaryKeyConstraint("id", name="refusals_pkey"),
    )
    op.create_table(
        "refusal_floods",
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("since", UtcTime, nullable=False),
        sa.Column("calls", Int64, nullable=False),
        sa.Column("latest", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("agent", "code", name="refusal_floods_pkey"),
    )
    op.create_index("refusals_by_agent", "refusals", ["agent", "id"])
    op.create_index("refusals_by_at", "refusals", ["at"])
    op.create_index("refusals_by_run", "refusals", ["run", "id"])
    op.create_table(
        "sign_ins",
        sa.Column("secret_hash", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("expires_at", UtcTime, nullable=False),
        sa.PrimaryKeyConstraint("secret_hash", name="sign_ins_pkey"),
    )
    op.create_table(
        "switches",
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("changed_by", sa.Text, nullable=False),
        sa.Column("changed_at", UtcTime, nullable=False),
        sa.PrimaryKeyConstraint("agent", name="switches_pkey"),
    )
