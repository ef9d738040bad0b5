import pytest

from tests.support.shops import SCHEMA, SETTINGS, TABLES, PostgresShop, SQLiteShop


@pytest.fixture
def lite(sqlite_site):
    return SQLiteShop(sqlite_site)


@pytest.fixture
def postgres(sqlite_site, postgresql):
    return PostgresShop(sqlite_site, postgresql)


@pytest.fixture(params=["lite", "postgres"])
def empty(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def shop(empty):
    empty.create(SCHEMA, TABLES, **SETTINGS)
    return empty
