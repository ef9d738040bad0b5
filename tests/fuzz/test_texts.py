"""Text that reaches a database: what a person searches for, and an agent's SQL."""

import itertools
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkrein.errors import BadInput, Refused
from checkrein.targets.sql.analysis.spellings import spellings_of
from checkrein.targets.sql.lexing import POSTGRESQL, SQLITE
from tests.fuzz.fuzzing import ODD_TEXT, damaged, fuzz, promptly
from tests.support import shops

OPERATORS = [
    '"',
    "'",
    "*",
    " OR ",
    "NEAR(",
    "_",
    "-",
    ":",
    "\\",
    "{",
    ",",
    "%",
    "İ",
    "ß",
    "ﬁ",
    "é",
    "字",
    "\u0345",
    "a",
]
SEARCHES = st.lists(st.sampled_from(OPERATORS) | ODD_TEXT, min_size=1, max_size=6).map("".join)
VALUES = itertools.count()
STATEMENTS = [
    "UPDATE main.orders AS o SET (status, total) = ('paid', 5), updated_at = datetime() WHERE id IN (SELECT 1)",
    'WITH a(b) AS (SELECT 2) DELETE FROM "customers" WHERE id IN a RETURNING name -- old',
    "INSERT INTO customers (id, name, api_key) VALUES (1, 'a', x'00') ON CONFLICT (id) DO UPDATE SET name = 'b'",
    "REPLACE INTO [items] SELECT 1, 2, /* b */ hex(randomblob(2))",
    "MERGE INTO orders USING items ON true WHEN MATCHED THEN UPDATE SET status = $a$b$a$ || U&'\\0041' || E'\\''",
]
SQL = ["(", ")", "'", '"', ";", ",", ".", "=", "--", "/*", "$$", " SET ", " UPDATE ", " WITH ", " AS ", 'U&"\\', "["]


@pytest.mark.full
@fuzz
@given(SEARCHES)
def test_any_search_is_refused_or_finds_the_change_whose_evidence_it_is(site, text):
    with promptly(), suppress(BadInput):
        site.changes(search=text)
        made = site.set_override(next(VALUES), evidence=text)
        assert made["change_id"] in [change["id"] for change in site.changes(search=text)]


@pytest.fixture
def shop(sqlite_site):
    shop = shops.SQLiteShop(sqlite_site)
    shop.create(shops.SCHEMA, shops.TABLES, **shops.SETTINGS)
    return shop


@pytest.mark.full
@fuzz
@given(st.lists(damaged(st.sampled_from(STATEMENTS), SQL), min_size=1, max_size=2))
def test_any_statements_are_refused_or_tried_without_a_trace(shop, statements):
    before = shop.dump()
    with promptly():
        for lexer in (SQLITE, POSTGRESQL):
            with suppress(BadInput):
                assert list(spellings_of(statements[0], lexer))
        with suppress(BadInput, Refused):
            shop.site.call("execute_sql", database="shop", statements=statements, dry_run=True)
    assert shop.dump() == before
