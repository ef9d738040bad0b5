"""Rows of PostgreSQL and SQLite databases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from checkrein.app.plugin import Plugin
from checkrein.changes.target import Target
from checkrein.errors import CheckreinError
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.text import listed

_MOST_NAMED = 10


class SqlPlugin(Plugin[dict[str, DatabaseConfig]]):
    settings_type = dict[str, DatabaseConfig]
    commands = {"databases": "checkrein.targets.sql.commands:databases"}  # noqa: RUF012
    reserved_names = ("sql", "describe_tables", "query_sql", "execute_sql")

    def targets(self, settings: dict[str, DatabaseConfig]) -> Sequence[Target]:
        from checkrein.targets.sql.target import Databases

        return [Databases(settings, self.host.folder)] if settings else []

    def warnings(self, settings: dict[str, DatabaseConfig], own_files: Sequence[Path]) -> Iterator[str]:
        from checkrein.targets.sql.cautions import cautions
        from checkrein.targets.sql.target import open_database

        for name, config in settings.items():
            if not (config.has_globs or config.secret):
                continue
            try:
                database = open_database(name, config, self.host.folder)
                closed, tables = database.unattached_tables(), list(database.describe()[1])
            except CheckreinError as error:
                yield f"The tables of the database {name} couldn't be checked. {error.message}"
                continue
            until = f"until you run: checkrein databases attach {name}"
            if closed:
                matched = listed(closed, _MOST_NAMED)
                yield f"In the database {name}, tables matches {matched}, which agents can't use {until}"
            if columns := [column for table in tables for column in table.unattached_columns]:
                yield f"In the database {name}, agents can't read {listed(columns, _MOST_NAMED)} {until}"
            yield from (f"In the database {name}: {caution}" for caution in cautions(tables))
