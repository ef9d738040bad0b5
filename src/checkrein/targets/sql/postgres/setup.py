"""Attaching and detaching, as the owner of the tables. Each is one transaction."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files

import psycopg
from psycopg import errors
from psycopg.sql import quote

from checkrein.errors import BadInput, Refused
from checkrein.targets.sql.database import Database, SetupReport
from checkrein.targets.sql.postgres.catalog import Connection, read_tables
from checkrein.targets.sql.postgres.connecting import connect, first_line, parameters_of
from checkrein.targets.sql.postgres.grants import EACH_ATTACH, ONLY_DETACH, Step, access_steps, table_steps
from checkrein.targets.sql.postgres.logins import is_same_server, read_logins, require_grants, try_logins
from checkrein.targets.sql.postgres.privileges import public_grants, require_least_privilege, what_stays_open
from checkrein.targets.sql.postgres.row_text import EXACT_TEXT
from checkrein.targets.sql.schema import quoted

_REVERSALS = """
SELECT coalesce(replace(statement, relation_name, c.oid::regclass::text), statement)
FROM checkrein.reversals LEFT JOIN pg_class AS c ON c.oid = relation
WHERE stage = %s ORDER BY statement LIKE 'DROP ROLE%%', statement
"""
_A_DATABASE = re.compile(r'(?<= ON DATABASE )(?:"(?:[^"]|"")*"|\S+)')

# Others may have put things in the schema: a login named checkrein does so without asking. So each is dropped by name.
_REMOVAL = (
    "DROP FUNCTION IF EXISTS checkrein.capture(), checkrein.has_room(oid) CASCADE",
    "DROP FUNCTION IF EXISTS checkrein.open(text), checkrein.take(text), checkrein.require_key(text),\n"
    "    checkrein.read(text, oid, text[], json, boolean)",
    "DROP TABLE IF EXISTS checkrein.captured, checkrein.receipts, checkrein.reversals",
    "DROP SCHEMA checkrein",
)


def attach(database: Database, owner_url: str | None, *, dry_run: bool, revoke_public: bool) -> SetupReport:
    try:
        return _attach(database, owner_url, dry_run=dry_run, revoke_public=revoke_public, hashed=True)
    except Refused as refusal:
        if "plaintext password" not in refusal.message:  # Neon takes no other kind.
            raise
        return _attach(database, owner_url, dry_run=dry_run, revoke_public=revoke_public, hashed=False)


def _attach(database: Database, url: str | None, *, dry_run: bool, revoke_public: bool, hashed: bool) -> SetupReport:
    with _as_owner(database, url) as connection:
        logins = read_logins(connection, database, url or "")
        roles = [login.role for login in logins]
        tables = list(read_tables(connection, database.name, database.config, unattached_too=True).values())
        report = SetupReport([], list(tables))
        report.require_usable_tables()
        stale = _reversals(connection, database, EACH_ATTACH)
        steps = [
            Step(login.creation(connection, hashed=hashed), f"DROP ROLE {quoted(login.role)}", ONLY_DETACH)
            for login in logins
            if not require_least_privilege(connection, login.role)
        ]
        steps += [*access_steps(connection, tables, roles, stale), *table_steps(connection, tables, *roles)]
        for grant in public_grants(connection) if revoke_public else ():
            steps.append(Step(f"REVOKE {grant} FROM PUBLIC", f"GRANT {grant} TO PUBLIC", ONLY_DETACH))
        report.statements = [*stale, *_installation(database, roles[0], steps)]
        if not dry_run:
            _run(connection, report.statements, may_fail=stale)
            require_grants(connection, tables, roles)
        report.stays_open = what_stays_open(connection, tables, roles, applied=not dry_run)
        if not dry_run:
            connection.commit()
    if not dry_run:
        try_logins(database, tables)
    return report


def _installation(database: Database, writer: str, steps: Sequence[Step]) -> list[str]:
    script = files(__package__).joinpath("capture.sql").read_text()
    pinned = "".join(f"\nSET {name} = '{value}'" for name, value in EXACT_TEXT.items())
    noted = ",\n    ".join(step.note for step in steps if step.reversal)
    return [
        script.format(writer=quote(writer), pinned=pinned).rstrip(";\n"),
        f"COMMENT ON SCHEMA checkrein IS {quote(_label(database))}",
        "INSERT INTO checkrein.receipts VALUES ('attachment', pg_current_xact_id()) ON CONFLICT DO NOTHING",
        *(step.statement for step in steps),
        f"DELETE FROM checkrein.reversals WHERE stage = {EACH_ATTACH}",
        f"INSERT INTO checkrein.reversals VALUES\n    {noted}\nON CONFLICT DO NOTHING",
    ]


def detach(database: Database, owner_url: str | None, *, dry_run: bool) -> SetupReport:
    with _as_owner(database, owner_url) as connection:
        first, last = (_reversals(connection, database, stage) for stage in (EACH_ATTACH, ONLY_DETACH))
        report = SetupReport([*first, *_REMOVAL, *last] if first else [])
        for statement in () if dry_run else report.statements:
            try:
                _run(connection, [statement], may_fail=[*first, *last])
            except (errors.DependentObjectsStillExist, errors.InsufficientPrivilege) as error:
                if not statement.startswith(("DROP ROLE", "DROP SCHEMA")):
                    raise
                report.kept.append(_why_kept(statement, error))
        connection.commit()
    return report


def _why_kept(statement: str, error: psycopg.Error) -> str:
    _, kind, name = statement.split(" ", 2)
    if isinstance(error, errors.InsufficientPrivilege):
        return f"the {kind.lower()} {name}, which this login may not drop."
    if kind == "SCHEMA":
        return f"the schema {name}, which holds things that attach didn't make."
    return f"the role {name}, which is still used elsewhere, perhaps by a restored copy of this database."


@contextmanager
def _as_owner(database: Database, owner_url: str | None) -> Iterator[Connection]:
    if not owner_url:
        raise BadInput("On PostgreSQL, give the login of the tables' owner in CHECKREIN_OWNER_URL or --owner-url.")
    with connect(database.name, owner_url) as connection:
        gate, name = parameters_of(database.config.url), connection.info.dbname
        # A pooler may know the database by another name.
        if gate.get("dbname", name) != name and is_same_server(gate, parameters_of(owner_url)):
            raise BadInput(f"The owner's login is to {name}, which isn't the database in url.")
        try:
            connection.execute("SET LOCAL search_path = pg_catalog; SET LOCAL lock_timeout = '10s'")
            yield connection
        except psycopg.Error as error:
            advice = "If this login lacks the right, --dry-run prints the SQL for a DBA."
            raise Refused("not_allowed", f"Nothing was changed: {first_line(error)}. {advice}") from None


def _run(connection: Connection, statements: Sequence[str], *, may_fail: Sequence[str]) -> None:
    for statement in statements:
        try:
            with connection.transaction():
                connection.execute(statement)
        except (errors.UndefinedTable, errors.UndefinedObject, errors.UndefinedFunction, errors.InvalidSchemaName):
            # What a reversal is about may have been dropped since.
            if statement not in may_fail:
                raise


def _label(database: Database) -> str:
    return f"Row capture for Checkrein's database {database.name}"


def _reversals(connection: Connection, database: Database, stage: int) -> list[str]:
    query = """
        SELECT obj_description(oid, 'pg_namespace'), to_regclass('checkrein.reversals'), current_database()
        FROM pg_namespace WHERE nspname = 'checkrein'
    """
    label, reversals, here = connection.execute(query).fetchone() or (_label(database), None, "")
    if label != _label(database):
        raise BadInput(f"The schema checkrein is already in use here: {label or 'it has no comment'}.")
    found = connection.execute(_REVERSALS, [stage]) if reversals else ()
    # In a restored copy they name the original, whose grants must stay.
    return [_A_DATABASE.sub(lambda _: quoted(here), statement) for (statement,) in found]
