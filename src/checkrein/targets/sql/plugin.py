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
        from checkrein.targets.sql.target import open_database

        for name, config in settings.items():
            try:
                closed = open_database(name, config, self.host.folder).unattached_tables() if config.has_globs else []
            except CheckreinError as error:
                yield f"The tables of the database {name} couldn't be checked. {error.message}"
                continue
            if closed:
                yield (
                    f"In the database {name}, tables matches {listed(closed, _MOST_NAMED)}, which agents can't use "
                    f"until you run: checkrein databases attach {name}"
                )
