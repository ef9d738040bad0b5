"""Runs a SQLAlchemy statement straight on SQLite's driver, for the few that every change makes.

SQLAlchemy's work around each execution costs more than SQLite's own.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

Processor = Callable[[Any], Any]


class CompiledStatement:
    def __init__(self, statement: sa.ClauseElement, names: Sequence[str], dialect: sa.Dialect) -> None:
        compiled = cast(SQLCompiler, statement.compile(dialect=dialect, column_keys=list(names)))
        self._sql = compiled.string
        self._order = list(compiled.positiontup or ())
        binds = [compiled.binds[name] for name in self._order]
        self._constants = {name: bind.value for name, bind in zip(self._order, binds, strict=True) if not bind.required}
        self._writers = _by_position([bind.type.dialect_impl(dialect).bind_processor(dialect) for bind in binds])
        columns = getattr(statement, "exported_columns", ())
        self._readers = _by_position([c.type.dialect_impl(dialect).result_processor(dialect, None) for c in columns])

    def run(self, connection: sqlite3.Connection, parameters: Mapping[str, Any]) -> list[Any]:
        given = {**self._constants, **parameters} if self._constants else parameters
        rows = connection.execute(
            self._sql, _processed([given[name] for name in self._order], self._writers)
        ).fetchall()
        return [_processed(list(row), self._readers) for row in rows] if self._readers else rows


def _by_position(processors: Sequence[Processor | None]) -> list[tuple[int, Processor]]:
    return [(position, processor) for position, processor in enumerate(processors) if processor]


def _processed(values: list[Any], processors: Sequence[tuple[int, Processor]]) -> list[Any]:
    for position, processor in processors:
        if values[position] is not None:
            values[position] = processor(values[position])
    return values
