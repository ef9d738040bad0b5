"""The second format."""

import sqlalchemy as sa
from alembic import op

from checkrein.store.schema import Int64

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("changes", sa.Column("partial_seq", Int64))
    op.add_column("changes", sa.Column("restoring", sa.Text))
    op.create_table(
        "plugin_formats",
        sa.Column("plugin", sa.Text, primary_key=True),
        sa.Column("migrations", sa.Integer, nullable=False),
    )
