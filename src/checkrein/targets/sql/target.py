"""The SQL tools, and the databases as one target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from pydantic import Field

from checkrein.changes.arguments import input_schema
from checkrein.changes.change import Change
from checkrein.changes.target import Call, Images, Keys, Outcome, Plan, Restorer, Scope, Target, Tool
from checkrein.errors import BadInput, MissingExtra, NotFound, Refused
from checkrein.journal.records import Json, Records, Shape, count_records
from checkrein.journal.sealing import to_json
from checkrein.targets.sql import answers
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.sql.database import Database, Violation
from checkrein.targets.sql.lexing import READS, WRITES
from checkrein.targets.sql.restore import Rehearsal, read_images, restore
from checkrein.targets.sql.schema import KIND
from checkrein.targets.sql.sqlite.database import SQLite
from checkrein.validation import StrictModel, parse

_RECORDS_SEARCHED_FOR_LITERALS = 1000


class _Describe(StrictModel):
    database: str


class _Query(_Describe):
    sql: str = Field(description="One SELECT.")
    limit: int = Field(default=200, ge=1, le=1000, description="The most rows to return.")


class _Execute(_Describe):
    sql: str = Field(description="One INSERT, UPDATE, DELETE or MERGE, with its values written out.")
    dry_run: bool | None = Field(default=None, description="Show the rows that would change, and keep nothing.")
    expect_rows: int | None = Field(
        default=None,
        ge=0,
        description="Roll back unless exactly this many rows change, counting cascades and triggers.",
    )


_TOOLS = (
    (
        "describe_tables",
        _Describe,
        None,
        "Show the tables that you may use: SQL dialect, columns, keys and constraints.",
    ),
    ("query_sql", _Query, None, "Read rows. Secret columns can't be read, so name the others rather than use *."),
    ("execute_sql", _Execute, KIND, "Change rows. Each one is recorded, with cascades, and a person can undo it."),
)


def sql_tools(configs: Mapping[str, DatabaseConfig]) -> list[Tool]:
    tools = [Tool(name, about, input_schema(model), kind) for name, model, kind, about in _TOOLS if configs]
    for tool in tools:
        tool.input_schema["properties"]["database"]["enum"] = list(configs)
    return tools


def open_database(name: str, config: DatabaseConfig, folder: Path) -> Database:
    """`folder` is where a relative SQLite path starts."""
    if config.is_sqlite:
        return SQLite(name, config, folder)
    try:
        from checkrein.targets.sql.postgres.database import PostgreSQL
    except ImportError:
        raise MissingExtra(f"The database {name}", "postgres") from None
    return PostgreSQL(name, config)


class Databases(Target):
    name = "sql"
    local = False

    def __init__(self, configs: Mapping[str, DatabaseConfig], folder: Path) -> None:
        self._configs = configs
        self._folder = folder

    def tools(self) -> Sequence[Tool]:
        return sql_tools(self._configs)

    def database(self, name: str) -> Database:
        if name not in self._configs:
            known = ", ".join(self._configs) or "none"
            raise NotFound(f"There is no database named {name[:200]!r}. The configuration has: {known}.")
        return open_database(name, self._configs[name], self._folder)

    def query(self, call: Call, scope: Scope) -> Json:
        if call.tool == "describe_tables":
            database = self.database(parse(_Describe, call.arguments).database)
            version, tables = database.describe()
            described = {"database": database.name, "engine": database.engine, "version": version}
            return described | {"max_rows": database.config.max_rows, "tables": [one.describe() for one in tables]}
        asked = parse(_Query, call.arguments)
        database = self.database(asked.database)
        sql = database.config.lexer.one_statement(asked.sql, READS)
        with database.query(sql, asked.limit + 1, answers.LONGEST_VALUE + 1) as (columns, rows):
            return answers.query_answer(columns, rows, asked.limit)

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        """Runs the statement, and keeps its transaction open for `apply` to commit."""
        asked = parse(_Execute, call.arguments)
        database = self.database(asked.database)
        sql = database.config.lexer.one_statement(asked.sql, WRITES)
        with database.session() as session:
            try:
                session.execute(sql)
                records: Records = {table.shape: rows for table, rows in session.net_change().items()}
                session.check_constraints()
            except Violation as violation:
                raise BadInput(f"It breaks a constraint: {violation.message} Nothing was changed.") from None
            count, most = count_records(records), database.config.ask_above_rows
            summary = answers.summarise(records) + (f" (in {database.name})" if len(self._configs) > 1 else "")
            if count > database.config.max_rows:
                raise database.too_many_rows()
            if asked.expect_rows not in (None, count):
                raise BadInput(
                    f"expect_rows is {asked.expect_rows:,}, but {count:,} would change ({summary}), so it was "
                    "rolled back. See the rows with dry_run."
                )
            yield Plan(
                call,
                summary,
                records,
                state=session,
                exact=True,
                subject=to_json([database.name, session.receipt]),
                ask_because=None if most is None or count <= most else f"It changes more than {most:,} rows.",
                dry_run=answers.change_answer(summary, records) if asked.dry_run else None,
            )

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        answer = answers.change_answer(plan.summary, plan.preview or {})
        if plan.preview:
            plan.state.commit()
        return Outcome("done" if plan.preview else "unchanged", plan.summary, answer=answer)

    def settle(self, change: Change) -> Outcome | Literal["failed"] | None:
        name, receipt = msgspec.json.decode(change.subject or "")
        if not change.record_count:
            return Outcome("unchanged", change.summary)
        committed = self.database(name).committed(receipt) if name in self._configs else None
        return None if committed is None else Outcome("done", change.summary) if committed else "failed"

    def read(self, keys: Keys, scope: Scope) -> Images:
        with self._database_of(keys).session(write=False) as session:
            return read_images(session, keys)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        with self._database_of(expected).session() as session:
            records = restore(session, expected, wanted)
            if not scope.rehearsal:
                session.commit()
            return records

    @contextmanager
    def rehearsal(self, scope: Scope) -> Iterator[Restorer]:
        with ExitStack() as opened:
            session_in = cache(lambda name: opened.enter_context(self.database(name).session()))
            yield Rehearsal(lambda by_shape: session_in(self._database_of(by_shape).name))

    def layout(self, shape: Shape) -> Literal["grid"]:
        return "grid"

    def as_configured(self, shape: Shape) -> Shape:
        scope = dict(shape.scope)
        if (config := self._configs.get(scope["database"])) is None:
            return shape

        def widened(recorded: tuple[str, ...], configured: list[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys((*recorded, *config.columns_of(scope["table"], configured))))

        secret = widened(shape.secret, config.secret)
        if secret != shape.secret:  # Only the database knows which of them are computed from the new secret.
            secret += shape.derived
        return msgspec.structs.replace(shape, ignored=widened(shape.ignored, config.ignore), secret=secret)

    def concealer(self, call: Call, preview: Records | None) -> Callable[[str], str] | None:
        """A statement that may write a secret column has the secret among its literals."""
        name, sql = call.arguments.get("database"), call.arguments.get("sql")
        named = {name: self._configs[name]} if isinstance(name, str) and name in self._configs else self._configs
        for config in named.values():
            if isinstance(sql, str) and config.may_write_secret(sql):
                harmless = {
                    str(value)
                    for shape, rows in (preview or {}).items()
                    for _, _, after in rows[:_RECORDS_SEARCHED_FOR_LITERALS]
                    for field, value in (shape.image(after) or {}).items()
                    if field not in shape.secret
                }
                names = {name for shape in preview or () for name in (dict(shape.scope)["table"], *shape.fields)}
                return config.lexer.concealer(sql, harmless | names)
        return None

    def _database_of(self, by_shape: Mapping[Shape, object]) -> Database:
        """A change is always within one database."""
        name = dict(next(iter(by_shape)).scope)["database"]
        if name not in self._configs:
            raise Refused("not_undoable", f"The database {name} is no longer in the configuration.")
        return self.database(name)
