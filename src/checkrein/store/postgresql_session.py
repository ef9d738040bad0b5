"""A transaction on PostgreSQL, whose statements wait to share a round trip until an answer is needed."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from checkrein.errors import ResultUnknown
from checkrein.store import dialects
from checkrein.store.compiled import CompiledStatement
from checkrein.store.dialects import Reply, Session, Statement
from checkrein.store.pipeline import Pipeline

_DIALECT = PGDialect_psycopg(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]
_compile = lru_cache(maxsize=256)(partial(CompiledStatement, dialect=_DIALECT))


class PipelinedSession(Session):
    def __init__(self, connection: sa.Connection, opening: Callable[[bool], Sequence[str]], location: str) -> None:
        """`opening` gives the first statements, and is told whether a pooler is in between."""
        self._connection, self._opening, self._location = connection, opening, location
        self._pipeline: Pipeline = connection.info["pipeline"]
        self._has_begun = False
        self._failure: BaseException | None = None
        self._waiting: list[tuple[str, Sequence[Any]]] = []
        self._answers: list[list[Any]] = []
        """Filled once those that are waiting have run."""

    @property
    def connection(self) -> sa.Connection:
        if self._waiting or not self._has_begun:
            self._exchange()
        return self._connection

    def send(self, statement: Statement, parameters: Mapping[str, Any]) -> Reply:
        compiled, answers, index = _compile(statement, tuple(parameters)), self._answers, len(self._waiting)
        try:
            self._waiting.append((compiled.sql, self._pipeline.dump(compiled.values(parameters))))
        except psycopg.Error as error:
            raise sa.exc.DBAPIError(None, None, error) from error

        def reply() -> Sequence[Any]:
            if not answers:
                self._exchange()
            return compiled.rows(answers[index])

        return reply

    def flush(self) -> None:
        if self._waiting:
            self._exchange()

    def commit(self) -> None:
        if not self._has_begun:
            self._exchange()  # The first may be sent twice, so it can't have the commit.
        self._waiting.append(("COMMIT", ()))
        try:
            self._exchange()
        except sa.exc.DBAPIError as error:
            if self._pipeline.is_usable:
                raise
            raise ResultUnknown(
                f"The connection to the store {self._location} was lost during a commit. "
                "Look at the list of changes before trying again."
            ) from error

    def close(self) -> None:
        """The pool would roll back too, but logs an error if it can't."""
        if not self._connection.invalidated:
            with suppress(psycopg.Error):
                self._pipeline.roll_back()
            if not self._pipeline.is_usable:
                self._connection.invalidate()

    def _exchange(self) -> None:
        """After one has failed, so does each, lest part of a transaction be committed."""
        if self._failure is None:
            try:
                self._answers += self._pipeline.exchange(self._waiting) if self._has_begun else self._begin()
            except BaseException as error:
                self._failure = error
            else:
                self._waiting, self._answers, self._has_begun = [], [], True
                return
        if isinstance(self._failure, psycopg.Error):
            raise sa.exc.DBAPIError(None, None, self._failure) from self._failure
        raise self._failure

    def _begin(self) -> list[list[Any]]:
        """A connection may have been lost while it was idle. Trying another saves asking each whether it is alive."""
        deadline = time.monotonic() + dialects.LOCK_WAIT_SECONDS
        while True:
            info = self._connection.info
            self._pipeline = cast(Pipeline, info["pipeline"])
            opening = [(sql, ()) for sql in self._opening(info["pooled"])]
            try:
                return self._pipeline.exchange([*opening, *self._waiting])[len(opening) :]
            except psycopg.Error:
                if self._pipeline.is_usable or "was_idle" not in info or time.monotonic() > deadline:
                    raise
                self._connection.invalidate()
