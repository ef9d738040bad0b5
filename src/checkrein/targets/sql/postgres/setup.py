"""Attaching and detaching, as the owner of the tables. Each is one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files

import psycopg
from psycopg.sql import quote

from checkrein.errors import BadInput, Refused
from checkrein.targets.sql.database import Database, SetupReport
from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable, read_tables
from checkrein.targets.sql.postgres.connecting import connect, first_line, parameters_of
from checkrein.targets.sql.postgres.privileges import public_grants, require_least_privilege, what_stays_open
from checkrein.targets.sql.schema import quoted, quoted_list

_PINNED = (
    "\nSET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET extra_float_digits = 3"
    "\nSET bytea_output = 'hex' SET lc_monetary = 'C'"
)
_SEQUENCES = """
SELECT DISTINCT refobjid::regclass::text FROM pg_attrdef AS d
JOIN pg_depend ON (classid, objid) = ('pg_attrdef'::regclass, d.oid) JOIN pg_class AS c ON c.oid = refobjid
WHERE adrelid = %s::oid AND relkind = 'S'
"""
_REVERSALS = """
SELECT coalesce(replace(statement, relation_name, c.oid::regclass::text), statement)
FROM checkrein.reversals LEFT JOIN pg_class AS c ON c.oid = relation
WHERE stage = %s ORDER BY statement LIKE 'DROP ROLE%%', statement
"""

# Attaching again reverses the first stage, and keeps the second.
_EACH_ATTACH, _ONLY_DETACH = 1, 2


@dataclass(frozen=True, slots=True)
class _Step:
    statement: str
    reversal: str | None = None
    stage: int = _EACH_ATTACH
    relation: str | None = None

    @property
    def note(self) -> str:
        return f"({quote(self.reversal)}, {self.stage}, {quote(self.relation)}, {quote(self.relation)})"


def attach(database: Database, owner_url: str | None, *, dry_run: bool, revoke_public: bool) -> SetupReport:
    config = database.config
    logins = [parameters_of(url) for url in (config.url, config.read_url or "")]
    writer, reader = (login.get("user", "") for login in logins)
    if not writer or not reader or writer == reader:
        raise BadInput("url and read_url must each name a user, and not the same one.")
    with _as_owner(database, owner_url) as connection:
        tables = list(read_tables(connection, database.name, config).values())
        report = SetupReport([], list(tables))
        report.require_usable_tables()
        stale = _reversals(connection, database, _EACH_ATTACH)
        steps = [step for login in logins for step in _login_steps(connection, login)]
        steps += _grant_steps(connection, tables, writer, reader)
        if revoke_public:
            steps += [
                _Step(f"REVOKE {grant} FROM PUBLIC", f"GRANT {grant} TO PUBLIC", _ONLY_DETACH)
                for grant in public_grants(connection)
            ]
        script = files(__package__).joinpath("capture.sql").read_text()
        noted = ",\n    ".join(step.note for step in steps if step.reversal)
        report.statements = [
            *stale,
            script.format(writer=quote(writer), pinned=_PINNED).rstrip(";\n"),
            f"COMMENT ON SCHEMA checkrein IS {quote(_label(database))}",
            "INSERT INTO checkrein.receipts VALUES ('attachment', pg_current_xact_id()) ON CONFLICT DO NOTHING",
            *(step.statement for step in steps),
            f"DELETE FROM checkrein.reversals WHERE stage = {_EACH_ATTACH}",
            f"INSERT INTO checkrein.reversals VALUES\n    {noted}\nON CONFLICT DO NOTHING",
        ]
        if not dry_run:
            _run(connection, report.statements, may_fail=stale)
        report.stays_open = what_stays_open(connection, tables, (writer, reader), applied=not dry_run)
        if not dry_run:
            connection.commit()
    return report


def detach(database: Database, owner_url: str | None, *, dry_run: bool) -> SetupReport:
    with _as_owner(database, owner_url) as connection:
        first, last = (_reversals(connection, database, stage) for stage in (_EACH_ATTACH, _ONLY_DETACH))
        statements = [*first, "DROP SCHEMA checkrein CASCADE", *last] if first else []
        if not dry_run:
            _run(connection, statements, may_fail=[*first, *last])
            connection.commit()
    return SetupReport(statements)


@contextmanager
def _as_owner(database: Database, owner_url: str | None) -> Iterator[Connection]:
    if not owner_url:
        raise BadInput("On PostgreSQL, give the login of the tables' owner in CHECKREIN_OWNER_URL or --owner-url.")
    with connect(database.name, owner_url) as connection:
        if parameters_of(database.config.url).get("dbname", connection.info.dbname) != connection.info.dbname:
            raise BadInput(f"The owner's login is to {connection.info.dbname}, which isn't the database in url.")
        try:
            connection.execute("SET search_path = pg_catalog; SET lock_timeout = '10s'")
            yield connection
        except psycopg.Error as error:
            advice = "If this login lacks the right, --dry-run prints the SQL for a DBA."
            raise Refused("not_allowed", f"Nothing was changed: {first_line(error)}. {advice}") from None


def _run(connection: Connection, statements: Sequence[str], *, may_fail: Sequence[str]) -> None:
    for statement in statements:
        try:
            with connection.transaction():
                connection.execute(statement)
        except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedObject, psycopg.errors.InvalidSchemaName):
            # What a reversal is about may have been dropped since.
            if statement not in may_fail:
                raise


def _label(database: Database) -> str:
    return f"Row capture for Checkrein's database {database.name}"


def _reversals(connection: Connection, database: Database, stage: int) -> list[str]:
    query = "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = 'checkrein'"
    schema = connection.execute(query).fetchone()
    if schema is None:
        return []
    if schema[0] != _label(database):
        raise BadInput(f"The schema checkrein is already in use here: {schema[0] or 'it has no comment'}.")
    return [statement for (statement,) in connection.execute(_REVERSALS, [stage])]


def _login_steps(connection: Connection, login: dict[str, str]) -> Iterator[_Step]:
    name, role = login["user"], quoted(login["user"])
    if require_least_privilege(connection, name):
        return
    password = ""
    if "password" in login:
        # Hashed here, so that it is neither printed nor in the server's log.
        hashed = connection.pgconn.encrypt_password(login["password"].encode(), name.encode(), b"scram-sha-256")
        password = f" PASSWORD {quote(hashed.decode())}"
    yield _Step(f"CREATE ROLE {role} LOGIN NOINHERIT{password}", f"DROP ROLE {role}", _ONLY_DETACH)


def _grant_steps(connection: Connection, tables: Sequence[PostgresTable], writer: str, reader: str) -> Iterator[_Step]:
    def grant(privileges: str, on: str, *roles: str) -> _Step:
        return _Step(
            f"GRANT {privileges} ON {on} TO {quoted_list(roles)}", f"REVOKE ALL ON {on} FROM {quoted_list(roles)}"
        )

    [(is_open,)] = connection.execute("SELECT has_database_privilege('public', current_database(), 'CONNECT')")
    if not is_open:
        yield grant("CONNECT", f"DATABASE {quoted(connection.info.dbname)}", writer, reader)
    yield grant("USAGE", "SCHEMA checkrein", writer)
    yield grant("SELECT", "checkrein.receipts", writer)
    yield grant("EXECUTE", "FUNCTION checkrein.open, checkrein.take, checkrein.read", writer)
    for schema in sorted({table.schema for table in tables}):
        [(is_open,)] = connection.execute("SELECT has_schema_privilege('public', %s, 'USAGE')", [schema])
        if not is_open:
            yield grant("USAGE", f"SCHEMA {quoted(schema)}", writer, reader)
    for table in tables:
        visible = quoted_list(name for name in table.names if name not in table.secrets)
        yield _Step(f"REVOKE ALL ON {table.sql_name} FROM {quoted_list([writer, reader])}")
        reading = grant(f"SELECT ({visible})" if table.secrets else "SELECT", table.sql_name, writer, reader)
        yield replace(reading, relation=table.sql_name)
        if table.problem:
            continue
        yield _Step(f"GRANT INSERT, UPDATE, DELETE ON {table.sql_name} TO {quoted(writer)}")
        for (sequence,) in connection.execute(_SEQUENCES, [table.oid]):
            yield replace(grant("USAGE", f"SEQUENCE {sequence}", writer), relation=sequence)
        for name, events, row in (
            ("checkrein_write", "INSERT OR UPDATE", "NEW"),
            ("checkrein_delete", "DELETE", "OLD"),
        ):
            yield _Step(
                f"CREATE OR REPLACE TRIGGER {name} AFTER {events} ON {table.sql_name} FOR EACH ROW\n"
                f"WHEN (session_user = {quote(writer)} AND checkrein.has_room({row}.tableoid)) "
                "EXECUTE FUNCTION checkrein.capture()",
                f"DROP TRIGGER {name} ON {table.sql_name}",
                relation=table.sql_name,
            )
