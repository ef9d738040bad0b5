"""The grants and triggers that attach adds, each with the statement that takes it back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from psycopg.sql import quote

from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable
from checkrein.targets.sql.postgres.connecting import TOO_MANY_ROWS
from checkrein.targets.sql.postgres.logins import holds
from checkrein.targets.sql.schema import quoted, quoted_list

# Attaching again reverses the first stage, and keeps the second.
EACH_ATTACH, ONLY_DETACH = 1, 2

# An identity's is among them for currval, by which one statement refers to the row that another inserted.
_SEQUENCES = """
SELECT refobjid::regclass::text FROM pg_attrdef AS d
JOIN pg_depend ON (classid, objid) = ('pg_attrdef'::regclass, d.oid) JOIN pg_class AS c ON c.oid = refobjid
WHERE adrelid = %(table)s::oid AND relkind = 'S'
UNION SELECT objid::regclass::text FROM pg_depend JOIN pg_class AS c ON (classid, objid) = (c.tableoid, c.oid)
WHERE (refclassid, refobjid, deptype, relkind) = (c.tableoid, %(table)s::oid, 'i', 'S')
"""
_TRIGGERS = (
    ("checkrein_write", "INSERT OR UPDATE", "NEW", ("inserted", "updated")),
    ("checkrein_delete", "DELETE", "OLD", ("deleted",)),
)


@dataclass(frozen=True, slots=True)
class Step:
    statement: str
    reversal: str | None = None
    stage: int = EACH_ATTACH
    relation: str | None = None

    @property
    def note(self) -> str:
        return f"({quote(self.reversal)}, {self.stage}, {quote(self.relation)}, {quote(self.relation)})"


def access_steps(
    connection: Connection, tables: Sequence[PostgresTable], roles: Sequence[str], stale: Sequence[str]
) -> Iterator[Step]:
    """`stale` is what will be revoked first. What a login has from someone else is neither granted nor taken back."""
    [(name,)] = connection.execute("SELECT current_database()")
    schemas = sorted({table.schema for table in tables})
    for kind, on, privilege in (("database", name, "CONNECT"), *(("schema", one, "USAGE") for one in schemas)):
        place = f"{kind.upper()} {quoted(on)}"
        for role in roles:
            is_ours = any(f" {place} " in statement and quoted(role) in statement for statement in stale)
            if is_ours or not holds(connection, role, kind, on, privilege):
                yield _grant(privilege, place, role)


def table_steps(connection: Connection, tables: Sequence[PostgresTable], writer: str, reader: str) -> Iterator[Step]:
    yield _grant("USAGE", "SCHEMA checkrein", writer)
    yield _grant("SELECT", "checkrein.receipts", writer)
    yield _grant("EXECUTE", "FUNCTION checkrein.open, checkrein.take, checkrein.read", writer)
    for table in tables:
        visible = quoted_list(name for name in table.names if name not in table.secrets)
        yield Step(f"REVOKE ALL ON {table.sql_name} FROM {quoted_list([writer, reader])}")
        reading = _grant(f"SELECT ({visible})" if table.secrets else "SELECT", table.sql_name, writer, reader)
        yield replace(reading, relation=table.sql_name)
        if table.problem:
            continue
        yield Step(f"GRANT INSERT, UPDATE, DELETE ON {table.sql_name} TO {quoted(writer)}")
        for (sequence,) in connection.execute(_SEQUENCES, {"table": table.oid}):
            yield replace(_grant("USAGE", f"SEQUENCE {sequence}", writer), relation=sequence)
        for name, events, row, counts in _TRIGGERS:
            yield Step(
                f"CREATE OR REPLACE TRIGGER {name} AFTER {events} ON {table.sql_name} FOR EACH ROW\n"
                f"WHEN (session_user = {quote(writer)} AND {_has_room(row, counts)})\n"
                "EXECUTE FUNCTION checkrein.capture()",
                f"DROP TRIGGER {name} ON {table.sql_name}",
                relation=table.sql_name,
            )


def _grant(privileges: str, on: str, *roles: str) -> Step:
    return Step(f"GRANT {privileges} ON {on} TO {quoted_list(roles)}", f"REVOKE ALL ON {on} FROM {quoted_list(roles)}")


def _has_room(row: str, counts: Sequence[str]) -> str:
    """Stops a statement as it writes, where the trigger itself runs only after the last row.

    Whoever writes to the table needs EXECUTE on each function in a trigger's condition, even one that is never reached.
    So it names none of ours, and raises its error by a cast that fails. Outside the gate the setting is missing, so the
    login can't write by accident.
    """
    written = " + ".join(f"pg_stat_get_xact_tuples_{count}({row}.tableoid)" for count in counts)
    failure = f"({quote(TOO_MANY_ROWS)} || {row}.tableoid::text)::boolean"
    return f"({written} <= current_setting('checkrein.most_writes')::bigint\n    OR {failure})"
