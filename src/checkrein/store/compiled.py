"""A SQLAlchemy statement made ready for the driver, for the few that every change makes.

SQLAlchemy's work around each execution costs more than the database's own.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

Processor = Callable[[Any], Any]


class CompiledStatement:
    def __init__(self, statement: sa.ClauseElement, names: Sequence[str], dialect: sa.Dialect) -> None:
        """The dialect's parameters must be positional."""
        compiled = cast(SQLCompiler, statement.compile(dialect=dialect, column_keys=list(names)))
        self.sql = compiled.string
        self._order = list(compiled.positiontup or ())
        binds = [compiled.binds[name] for name in self._order]
        self._constants = {name: bind.value for name, bind in zip(self._order, binds, strict=True) if not bind.required}
        self._writers = _by_position([bind.type.dialect_impl(dialect).bind_processor(dialect) for bind in binds])
        columns = getattr(statement, "exported_columns", ())
        self._readers = _by_position([c.type.dialect_impl(dialect).result_processor(dialect, None) for c in columns])

    def values(self, parameters: Mapping[str, Any]) -> list[Any]:
        given = {**self._constants, **parameters} if self._constants else parameters
        values = [given[name] for name in self._order]
        return _processed(values, self._writers) if self._writers else values

    def rows(self, fetched: list[Any]) -> list[Any]:
        return [_processed(list(row), self._readers) for row in fetched] if self._readers and fetched else fetched


def _by_position(processors: Sequence[Processor | None]) -> list[tuple[int, Processor]]:
    return [(position, processor) for position, processor in enumerate(processors) if processor]


def _processed(values: list[Any], processors: Sequence[tuple[int, Processor]]) -> list[Any]:
    for position, processor in processors:
        if values[position] is not None:
            values[position] = processor(values[position])
    return values
