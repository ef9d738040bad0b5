"""The gate's two logins: which roles they are, how they are made, and whether they really work."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psycopg
from psycopg.sql import quote

from checkrein.errors import BadInput, CheckreinError, Refused, Unavailable
from checkrein.targets.sql.database import Database
from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable
from checkrein.targets.sql.postgres.connecting import connect, parameters_of
from checkrein.targets.sql.schema import quoted, quoted_list

# It ends nothing unless this connection's own role was dropped, and ends this connection last.
_END_IF_ROLE_WAS_DROPPED = """
SELECT pg_terminate_backend(other.pid) FROM pg_stat_activity AS own JOIN pg_stat_activity AS other USING (usesysid)
WHERE own.pid = pg_backend_pid() AND own.usename IS NULL ORDER BY other.pid = own.pid
"""


@dataclass(frozen=True, slots=True)
class Login:
    role: str
    password: str | None

    def creation(self, connection: Connection, *, hashed: bool) -> str:
        """A password that is hashed here is neither printed nor in the server's log."""
        password = self.password
        if password and hashed:
            password = connection.pgconn.encrypt_password(
                password.encode(), self.role.encode(), b"scram-sha-256"
            ).decode()
        return f"CREATE ROLE {quoted(self.role)} LOGIN NOINHERIT" + (f" PASSWORD {quote(password)}" if password else "")


def is_same_server(one: dict[str, str], other: dict[str, str]) -> bool:
    return (one.get("host"), one.get("port", "5432")) == (other.get("host"), other.get("port", "5432"))


def read_logins(connection: Connection, database: Database, owner_url: str) -> tuple[Login, Login]:
    """The writer and the reader. To a pooler, `role.project` is the role `role`."""
    owner, logins = parameters_of(owner_url), []
    [(owners_role,)] = connection.execute("SELECT session_user")
    for given in map(parameters_of, (database.config.url, database.config.read_url or "")):
        name = given.get("user", "")
        is_pooled = owner.get("user", owners_role) != owners_role or not is_same_server(given, owner)
        if is_pooled and not connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount:
            name = name.rpartition(".")[0] or name
        logins.append(Login(name, given.get("password")))
    writer, reader = logins
    if not writer.role or not reader.role or writer.role == reader.role:
        raise BadInput("url and read_url must each name a user, and not the same one.")
    return writer, reader


def require_grants(connection: Connection, tables: Sequence[PostgresTable], roles: Sequence[str]) -> None:
    """A GRANT by someone who doesn't own the object only warns, and does nothing."""
    [(name,)] = connection.execute("SELECT current_database()")
    needs = [("database", name, "CONNECT"), *(("schema", one, "USAGE") for one in sorted({t.schema for t in tables}))]
    missing = [
        f"GRANT {privilege} ON {kind.upper()} {quoted(on)} TO {quoted_list(roles)};"
        for kind, on, privilege in needs
        if not all(holds(connection, role, kind, on, privilege) for role in roles)
    ]
    if missing:
        raise Refused(
            "not_allowed",
            "Nothing was changed, because this login owns the tables but can't grant access to where they are. "
            f"Attach as the owner of that too, or create the two logins and have that owner run: {' '.join(missing)}",
        )


def holds(connection: Connection, role: str, kind: str, on: str, privilege: str) -> bool:
    """A role that doesn't exist yet will have what PUBLIC has."""
    who = "coalesce((SELECT rolname FROM pg_roles WHERE rolname = %s), 'public')"
    [(answer,)] = connection.execute(f"SELECT has_{kind}_privilege({who}, %s, %s)", [role, on, privilege])
    return bool(answer)


def try_logins(database: Database, tables: Sequence[PostgresTable]) -> None:
    """Through the configured URLs, so that a wrong password, pg_hba.conf or a pooler's list of users shows now."""
    probes = [f"SELECT FROM {table.sql_name} WHERE false" for table in tables if table.readable - set(table.secrets)]
    for url in (database.config.url, database.config.read_url or ""):
        # After a detach, a pooler keeps the dropped role's connections, and hands them to the new role of that name.
        with suppress(CheckreinError, psycopg.Error), connect(database.name, url) as connection:
            connection.execute(_END_IF_ROLE_WAS_DROPPED)
    setting = "read_url"
    try:
        with database.query(" UNION ALL ".join(f"SELECT 1 FROM ({one}) AS t" for one in probes) or "SELECT 1", 1, 1):
            setting = "url"
        database.explain([], " UNION ALL ".join(probes) or "SELECT")
        with database.session():
            pass
    except CheckreinError as error:
        raise Unavailable(
            f"The capture was installed in {database.name}, but the login in {setting} doesn't work. {error.message} "
            "Mend that, and attach again."
        ) from None
