"""Checks that the gate's logins have no more rights than they need, and reports the rest."""

from collections.abc import Sequence

from checkrein import text
from checkrein.errors import BadInput
from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable

_MOST_NAMED = 10
_OF_USERS = "nspname !~ '^(pg_|information_schema$|checkrein$)'"

_POWERS = """
SELECT concat_ws(', ',
    CASE WHEN rolsuper THEN 'is a superuser' END,
    CASE WHEN rolcreaterole OR rolcreatedb THEN 'can create roles or databases' END,
    CASE WHEN rolreplication OR rolbypassrls THEN 'can replicate or bypass row security' END,
    CASE WHEN NOT rolcanlogin THEN 'can''t log in' END,
    CASE WHEN EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid) THEN 'is a member of another role' END,
    CASE WHEN EXISTS (SELECT FROM pg_shdepend WHERE refobjid = r.oid AND deptype = 'o') THEN 'owns objects' END
) FROM pg_roles AS r WHERE rolname = %s
"""
_PUBLIC_GRANTS = f"""
SELECT format('TEMPORARY ON DATABASE %I', current_database())
WHERE has_database_privilege('public', current_database(), 'TEMPORARY')
UNION ALL SELECT format('CREATE ON SCHEMA %I', nspname) FROM pg_namespace
WHERE {_OF_USERS} AND has_schema_privilege('public', oid, 'CREATE')
"""
_OTHER_RELATIONS = f"""
SELECT c.oid::regclass::text FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE {_OF_USERS} AND relkind IN ('r', 'p', 'v', 'm', 'f') AND c.oid <> ALL (%(listed)s::oid[])
    AND has_schema_privilege(%(role)s, n.oid, 'USAGE') AND has_any_column_privilege(%(role)s, c.oid, 'SELECT')
"""
_DEFINERS = f"""
SELECT p.oid::regproc::text FROM pg_proc AS p JOIN pg_namespace AS n ON n.oid = pronamespace
WHERE {_OF_USERS} AND prosecdef AND prorettype <> 'trigger'::regtype
    AND has_schema_privilege(%(role)s, n.oid, 'USAGE') AND has_function_privilege(%(role)s, p.oid, 'EXECUTE')
"""
_ROW_SECURED = "SELECT oid::regclass::text FROM pg_class WHERE relrowsecurity AND oid = ANY (%(listed)s::oid[])"


def require_least_privilege(connection: Connection, login: str) -> bool:
    """Returns whether the login exists."""
    found = connection.execute(_POWERS, [login]).fetchone()
    if found and found[0]:
        raise BadInput(f"The login {login} {found[0]}. Name a new one in the configuration, and attach creates it.")
    return found is not None


def public_grants(connection: Connection) -> list[str]:
    """They can't be taken from one role alone."""
    return [grant for (grant,) in connection.execute(_PUBLIC_GRANTS)]


def what_stays_open(
    connection: Connection, tables: Sequence[PostgresTable], logins: Sequence[str], *, applied: bool
) -> list[str]:
    roles = logins if applied else ["public"]
    for table in tables:
        for role, column in ((role, column) for role in roles for column in table.secrets):
            [(readable,)] = connection.execute(
                "SELECT has_column_privilege(%s, %s::oid, %s, 'SELECT')", [role, table.oid, column]
            )
            if readable:
                raise BadInput(f"{table.name}.{column} is secret, but PUBLIC may read it. Revoke that grant first.")
    notes = [f"PUBLIC has {grant}. --revoke-public takes it from everyone." for grant in public_grants(connection)]
    listed = [table.oid for table in tables]
    for query, sentence in (
        (_OTHER_RELATIONS, "Agents can also read {}, which aren't listed."),
        (_DEFINERS, "Agents can call {}, which read with their owner's rights."),
        (_ROW_SECURED, "Row security is on for {}, so agents get only the rows that a policy gives their logins."),
    ):
        names = sorted(
            {name for role in roles for (name,) in connection.execute(query, {"role": role, "listed": listed})}
        )
        if names:
            notes.append(sentence.format(text.listed(names, _MOST_NAMED)))
    return [*notes, "Any login can read the catalog, advance sequences, send NOTIFY and end its own other connections."]
