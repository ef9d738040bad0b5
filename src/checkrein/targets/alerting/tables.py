"""The tables of alert settings and of the alerts received."""

import sqlalchemy as sa

from checkrein.store.schema import Int64, UtcTime, metadata

LOCK = "alerting"
"""A tool holds it shared, and then locks its one setting. Whatever touches several holds it alone."""

settings = sa.Table(
    "alert_settings",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("identity", sa.Text, nullable=False, index=True),
    sa.Column("image", sa.Text, nullable=False),
    sa.Column("editors", sa.Text, nullable=False),
    sa.Column("past", sa.Text),
    sqlite_with_rowid=False,
)

deletions = sa.Table(
    "alert_setting_deletions",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("editors", sa.Text, nullable=False),
    sa.Column("past", sa.Text),
    sqlite_with_rowid=False,
)

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", Int64, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("starts_at", UtcTime, nullable=False),
    sa.Column("ends_at", UtcTime),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    sa.Column("received_at", UtcTime, nullable=False),
    # It is firing and silenced, so no webhook will tell of its end.
    sa.Column("watched", sa.Boolean, nullable=False, index=True),
    sa.UniqueConstraint("fingerprint", "starts_at"),
)

catches = sa.Table(
    "alert_mutes",
    metadata,
    sa.Column("alert_id", Int64, primary_key=True),
    sa.Column("mute_id", sa.Text, primary_key=True),
)

# `ordinal` numbers a change's catches from 1, so that their count is one look-up, however many there are.
change_catches = sa.Table(
    "change_muted_alerts",
    metadata,
    sa.Column("change_id", Int64, primary_key=True),
    sa.Column("alert_id", Int64, primary_key=True),
    sa.Column("ordinal", Int64, nullable=False),
    sa.Column("at", UtcTime, nullable=False),
    sa.UniqueConstraint("change_id", "ordinal"),
)

# A row is written before its silence is asked for. `tag` is in the silence's comment, so that a crash loses no id.
# It stays for a while after `retired_at`, since an Alertmanager that crashes can come back with the silence alive.
silences = sa.Table(
    "alert_silences",
    metadata,
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("mute_id", sa.Text, nullable=False),
    sa.Column("matchers", sa.Text, nullable=False),
    sa.Column("revision", sa.Text, nullable=False),
    sa.Column("ends_at", UtcTime, nullable=False),
    sa.Column("silence_id", sa.Text),
    sa.Column("retired_at", UtcTime),
)

deliveries = sa.Table(
    "alert_deliveries",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
)
