"""Connections, limits that a statement can't lift, and errors as sentences that hold no secret."""

import re
import selectors
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from checkrein.errors import BadInput, CheckreinError, Refused, Unavailable
from checkrein.targets.sql.database import Database, Violation
from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable
from checkrein.text import listed
from checkrein.variables import expand

OLDEST_VERSION = 14
TOO_MANY_ROWS = "checkrein: too many rows in "

_MOST_NAMED = 10
_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 1
_WAITED_TOO_LONG = "SELECT FROM pg_locks WHERE pid = {} AND now() - waitstart > make_interval(secs => {})"
_DETAIL_KEY = re.compile(
    r"Key \((.*?)\)=\((.*)\) (?:already exists|is not present|is still referenced|conflicts)", re.S
)


def parameters_of(url: str) -> dict[str, str]:
    login, at, rest = url.rpartition("@")
    url = expand(login, partial(quote, safe="")) + at + expand(rest)
    try:
        found = conninfo_to_dict(url.replace("+psycopg://", "://", 1))
    except psycopg.Error:  # Its message would repeat the URL, with the password.
        raise BadInput("A database's URL must look like postgresql://user:password@host/database.") from None
    return {"connect_timeout": "5", "application_name": "checkrein"} | {k: str(v) for k, v in found.items()}


@contextmanager
def connect(name: str, url: str) -> Iterator[Connection]:
    """For one transaction, so that it works through a pooler. Closing it rolls back."""
    try:
        parameters = psycopg.conninfo.make_conninfo(**parameters_of(url) | {"client_encoding": "UTF8"})
        connection = psycopg.connect(parameters, prepare_threshold=None)
    except psycopg.Error as error:
        raise Unavailable(f"The database {name} can't be reached: {first_line(error)}.") from None
    with closing(connection):
        if connection.info.server_version < OLDEST_VERSION * 10_000:
            raise Unavailable(f"The database {name} must be PostgreSQL {OLDEST_VERSION} or later.")
        yield connection


def first_line(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")


class KeyViolation(Violation):
    """The server named the columns and the values that clash."""

    def __init__(self, cause: str, columns: list[str], values: str, *, unique: bool) -> None:
        super().__init__(cause, unique=unique)
        self.columns, self.values = columns, values


class Limits:
    def __init__(self, database: Database, connection: Connection, url: str) -> None:
        self._database = database
        self._connection = connection
        self._url = url
        self._stopped_on_a_lock = False
        self._pid = 0
        self.tables: Mapping[str, PostgresTable] = {}

    def set(self, **more: object) -> None:
        """Also clears what a statement has set or locked for the session, which a pooler would hand on."""
        config = self._database.config
        settings = {
            "statement_timeout": round(config.statement_seconds * 1000),
            "lock_timeout": round(config.lock_seconds * 1000),
            "idle_in_transaction_session_timeout": "2min",  # So that a gate that hangs doesn't keep its locks.
            "jit": "off",
        } | {name.replace("__", "."): value for name, value in more.items()}
        local = "".join(f"SET LOCAL {name} = '{value}';" for name, value in settings.items())
        # A pooler makes up the process id that the client is told.
        asked = "SELECT pg_backend_pid(), pg_advisory_unlock_all();"
        [(self._pid, _)] = self._connection.execute(f"{asked} RESET ALL; SET client_encoding = 'UTF8'; {local}")

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """A statement can change the server's timeouts, so a thread here cancels it as well."""
        finished = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(finished,), name="checkrein-watchdog", daemon=True)
        watchdog.start()
        try:
            with self.explained():
                yield
        finally:
            finished.set()
            watchdog.join()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self.explain(error) from None

    def _watch(self, finished: threading.Event) -> None:
        config = self._database.config
        deadline = time.monotonic() + config.statement_seconds
        pause = min(config.lock_seconds, config.statement_seconds) + _POLL_SECONDS
        while not finished.wait(pause):
            pause = _POLL_SECONDS
            with suppress(psycopg.Error, Unavailable):
                if time.monotonic() > deadline or self._is_stuck_on_a_lock():
                    self._connection.cancel_safe(timeout=5)

    def _is_stuck_on_a_lock(self) -> bool:
        with connect(self._database.name, self._url) as other:
            other.pgconn.send_query(_WAITED_TOO_LONG.format(self._pid, self._database.config.lock_seconds).encode())
            # A pooler with no connection to spare wouldn't answer before the statement had ended.
            with selectors.DefaultSelector() as answers:
                answers.register(other, selectors.EVENT_READ)
                is_answered = bool(answers.select(_PATIENCE_SECONDS))
            if is_answered:
                result = other.pgconn.get_result()
                self._stopped_on_a_lock = result is not None and result.ntuples > 0
        return self._stopped_on_a_lock

    def explain(self, error: psycopg.Error) -> CheckreinError:
        state, text = error.sqlstate or "08", first_line(error)
        secrets = [name for table in self.tables.values() for name in table.secrets]
        if secrets and state[:2] in ("P0", "22") and "function" in (error.diag.context or ""):
            text = f"a trigger or function failed with SQLSTATE {state}, and its message could hold a secret"
        if state == "CR001" or (state == "22P02" and TOO_MANY_ROWS in first_line(error)):
            return self._database.too_many_rows()
        if state in ("57014", "55P03", "40P01"):
            return self._database.timed_out(on_a_lock=state != "57014" or self._stopped_on_a_lock)
        if state[:2] in ("08", "53", "57", "58", "XX", "40"):
            return Unavailable(f"The database {self._database.name} can't be used: {text}.")
        if state in ("42501", "25006"):
            advice = "Agents may use only the listed tables" + ", and can't read secret columns, even by *" * bool(
                secrets
            )
            named = (table for table in self.tables.values() if text.endswith(f" {table.name.rpartition('.')[2]}"))
            if newer := [column for table in named for column in table.unattached_columns]:
                attach = f"checkrein databases attach {self._database.name}"
                advice += f". Nor can they read {listed(newer, _MOST_NAMED)} until a person runs: {attach}"
            return Refused("not_allowed", f"PostgreSQL refused it: {text}. {advice}. See describe_tables.")
        if state[:2] in ("23", "P0", "27", "44"):
            # Any other DETAIL can be a whole row, secret columns included.
            key = _DETAIL_KEY.match(error.diag.message_detail or "")
            if key and not any(name in key[1] for name in secrets):
                columns = [name.strip('"') for name in key[1].split(", ")]
                return KeyViolation(f"{text}. {error.diag.message_detail}", columns, key[2], unique=state == "23505")
            return Violation(f"{text}.", unique=state == "23505")
        hint = error.diag.message_hint if state[:2] == "42" else None
        return BadInput(f"PostgreSQL can't run it: {text}. {hint or ''}".strip())
