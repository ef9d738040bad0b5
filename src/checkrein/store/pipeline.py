"""Sends PostgreSQL several statements in one round trip, by libpq's pipeline mode.

psycopg's own pipeline makes a cursor for each statement, and forgets what it has prepared at each rollback.
"""

import select
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import PyFormat, Transformer

_FAILED, _ROWS, _END = pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.TUPLES_OK, pq.ExecStatus.PIPELINE_SYNC


class Pipeline:
    """Of one connection."""

    def __init__(self, connection: psycopg.Connection[Any], *, may_prepare: bool) -> None:
        self._connection, self._line = connection, connection.pgconn
        self._adapter = Transformer(connection)
        self._may_prepare = may_prepare
        self._prepared: dict[str, bytes] = {}

    @property
    def is_usable(self) -> bool:
        """It isn't once the connection is lost, or an exchange was interrupted."""
        return not (self._connection.closed or self._line.pipeline_status)

    def dump(self, values: Sequence[Any]) -> Sequence[Any]:
        """As text, with no types: the statement's own casts give those."""
        return self._adapter.dump_sequence(values, [PyFormat.TEXT] * len(values)) if values else ()

    def exchange(self, statements: Sequence[tuple[str, Sequence[Any]]]) -> list[list[Any]]:
        """Each one's rows. They run in order, and none runs after one that fails. Their values are from `dump`."""
        self._line.enter_pipeline_mode()
        preparing = self._send(statements)
        results = self._receive()
        answers = []
        for sql, result in zip(preparing, results, strict=False):
            if result.status == _FAILED:
                raise psycopg.errors.error_from_result(result)
            if sql:
                self._prepared[sql] = self._name(len(self._prepared))
            else:
                answers.append(result)
        # Loading can fail, so it waits until all that the server has prepared is noted.
        return [self._load(result) if result.status == _ROWS else [] for result in answers]

    def roll_back(self) -> None:
        if self.is_usable:
            self._connection.rollback()

    def _send(self, statements: Sequence[tuple[str, Sequence[Any]]]) -> list[str | None]:
        """For each result that will come, the statement that it is the preparing of, if it is."""
        line, names, preparing = self._line, dict[str, bytes](), list[str | None]()
        for sql, values in statements:
            if not self._may_prepare:
                line.send_query_params(sql.encode(), values)
            else:
                if not (name := self._prepared.get(sql) or names.get(sql)):
                    name = names[sql] = self._name(len(self._prepared) + len(names))
                    line.send_prepare(name, sql.encode())
                    preparing.append(sql)
                line.send_query_prepared(name, values)
            preparing.append(None)
        line.pipeline_sync()
        while line.flush():
            self._wait(select.POLLIN | select.POLLOUT)
        return preparing

    def _receive(self) -> list[pq.abc.PGresult]:
        line, results = self._line, list[pq.abc.PGresult]()
        try:
            while not results or results[-1].status != _END:
                while line.is_busy():
                    self._wait(select.POLLIN)
                if (result := line.get_result()) is not None:
                    results.append(result)
                elif self._connection.closed:
                    raise psycopg.OperationalError("the connection is lost")
        except psycopg.OperationalError:
            if not any(result.status == _FAILED for result in results):  # Which says why the server hung up.
                raise
        else:
            line.exit_pipeline_mode()
        return results

    def _wait(self, events: int) -> None:
        waiting = select.poll()
        waiting.register(self._line.socket, events)
        waiting.poll()
        self._line.consume_input()

    def _load(self, result: pq.abc.PGresult) -> list[Any]:
        if not result.ntuples:
            return []
        self._adapter.set_pgresult(result)
        rows = self._adapter.load_rows(0, result.ntuples, tuple)
        self._adapter.set_pgresult(None)
        return rows

    @staticmethod
    def _name(number: int) -> bytes:
        return b"checkrein_%d" % number
