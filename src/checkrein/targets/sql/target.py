"""The configured databases, as one target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from checkrein.changes.change import Change
from checkrein.changes.compare import ChangedSince
from checkrein.changes.target import Call, Images, Keys, Outcome, Plan, Restorer, Scope, Target, Tool
from checkrein.errors import MissingExtra, NotFound, Refused
from checkrein.journal.records import Json, Records, Shape
from checkrein.targets.sql import answers
from checkrein.targets.sql.analysis.spellings import spellings_of
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.sql.database import Database, numbered
from checkrein.targets.sql.lexing import READS, WRITES
from checkrein.targets.sql.planning import plan_in
from checkrein.targets.sql.sqlite.database import SQLite
from checkrein.targets.sql.tools import Describe, Execute, Query, sql_tools, statements_in
from checkrein.targets.sql.undo.dependents import as_conflicts, going_with
from checkrein.targets.sql.undo.drift import NeedsValues, require_new_columns
from checkrein.targets.sql.undo.rehearsal import Rehearsal
from checkrein.targets.sql.undo.restore import read_images, restore
from checkrein.targets.sql.undo.side_effects import LOG
from checkrein.validation import parse

_RECORDS_SEARCHED_FOR_LITERALS = 1000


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
    honours_rehearsal = True
    takes_values = True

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
            database = self.database(parse(Describe, call.arguments).database)
            version, tables = database.describe()
            described = {"database": database.name, "engine": database.engine, "version": version}
            return described | {"max_rows": database.config.max_rows, "tables": [one.describe() for one in tables]}
        asked = parse(Query, call.arguments)
        database = self.database(asked.database)
        if explained := database.config.lexer.explained(asked.sql):
            return answers.query_answer(["plan"], ([line] for line in database.explain(*explained)), asked.limit)
        sql = database.config.lexer.one_statement(asked.sql, READS)
        with database.query(sql, asked.limit + 1, answers.LONGEST_VALUE + 1) as (columns, rows):
            return answers.query_answer(columns, rows, asked.limit)

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        """Runs the statements, and keeps their transaction open for `apply` to commit."""
        asked = parse(Execute, call.arguments)
        database, sent, statements = self.database(asked.database), statements_in(call), []
        for number, sql in enumerate(sent, 1):
            with numbered(number, sent):
                statements.append(database.config.lexer.one_statement(sql, WRITES))
        note = f" (in {database.name})" if len(self._configs) > 1 else ""
        with database.session() as session:
            yield plan_in(session, database, call, asked, statements, note)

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
            if scope.values:
                require_new_columns(session, expected, scope.values, in_part=scope.skip_conflicts)
            try:
                records = restore(session, expected, wanted, scope)
            except Refused as refusal:
                names_rows = isinstance(refusal, ChangedSince) and refusal.conflicts
                if scope.skip_conflicts and not (names_rows or isinstance(refusal, NeedsValues)):
                    raise as_conflicts(session, refusal, expected, wanted, scope) from None
                raise
            if not scope.rehearsal:
                session.commit()
            return records

    def also_skipped(self, skipped: Keys, expected: Images, wanted: Images, scope: Scope) -> Keys:
        with self._database_of(expected).session(write=False) as session:
            return going_with(session, skipped, expected, wanted)

    def is_trail(self, shape: Shape) -> bool:
        return LOG in shape.origin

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

    def spellings(self, call: Call) -> Mapping[str, Sequence[tuple[str, ...]]]:
        """A rule on either argument is about every statement, whichever way it was sent."""
        lexers = {config.lexer for config in self._configs_for(call)}
        found = [one for sql in statements_in(call) for lexer in lexers for one in spellings_of(sql, lexer)]
        return {"sql": found, "statements": found}

    def redactor(self, call: Call, preview: Records | None) -> Callable[[str], str] | None:
        """A statement that may write a secret column has the secret among its literals, or an earlier one's."""
        statements = statements_in(call)
        for config in self._configs_for(call):
            if any(map(config.may_write_secret, statements)):
                harmless = {
                    str(value)
                    for shape, rows in (preview or {}).items()
                    for _, _, after in rows[:_RECORDS_SEARCHED_FOR_LITERALS]
                    for field, value in (shape.image(after) or {}).items()
                    if field not in shape.secret
                }
                names = {name for shape in preview or () for name in (dict(shape.scope)["table"], *shape.fields)}
                return config.lexer.redactor(statements, harmless | names)
        return None

    def _configs_for(self, call: Call) -> list[DatabaseConfig]:
        """All of them, if the call names none that exists."""
        named = [config for name, config in self._configs.items() if name == call.arguments.get("database")]
        return named or list(self._configs.values())

    def _database_of(self, by_shape: Mapping[Shape, object]) -> Database:
        """A change is always within one database."""
        name = dict(next(iter(by_shape)).scope)["database"]
        if name not in self._configs:
            raise Refused("not_undoable", f"The database {name} is no longer in the configuration.")
        return self.database(name)
