"""Rows of PostgreSQL and SQLite databases."""

from collections.abc import Sequence

from checkrein.app.plugin import Plugin
from checkrein.changes.target import Target
from checkrein.targets.sql.config import DatabaseConfig


class SqlPlugin(Plugin[dict[str, DatabaseConfig]]):
    settings_type = dict[str, DatabaseConfig]
    reserved_names = ("sql", "describe_tables", "query_sql", "execute_sql")

    def targets(self, settings: dict[str, DatabaseConfig]) -> Sequence[Target]:
        from checkrein.targets.sql.target import Databases

        return [Databases(settings, self.host.folder)] if settings else []
