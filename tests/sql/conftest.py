import pytest

from tests.support import pgbouncer
from tests.support import postgres as servers
from tests.support.shops import SCHEMA, SETTINGS, TABLES, PostgresShop, SQLiteShop


@pytest.fixture
def lite(sqlite_site):
    return SQLiteShop(sqlite_site)


@pytest.fixture(scope="session")
def postgresql_18():
    with servers.running(18) as server:
        yield server


@pytest.fixture(scope="session")
def pooler(postgresql_18):
    with pgbouncer.running(postgresql_18, auth_user="postgres") as running:
        yield running


@pytest.fixture
def direct(sqlite_site, postgresql):
    return PostgresShop(sqlite_site, postgresql)


@pytest.fixture
def pooled(sqlite_site, postgresql_18, pooler):
    return PostgresShop(sqlite_site, postgresql_18, pooler)


# The system's PostgreSQL, and the newest one behind PgBouncer in transaction mode.
POSTGRES = [pytest.param(name, marks=pytest.mark.full) for name in ("direct", "pooled")]


@pytest.fixture(params=POSTGRES)
def postgres(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["lite", *POSTGRES])
def empty(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def shop(empty):
    empty.create(SCHEMA, TABLES, **SETTINGS)
    return empty
