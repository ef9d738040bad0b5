"""What no statement may do, on both engines."""

import json

import pytest

from checkrein.errors import CheckreinError
from checkrein.targets.sql.lexing import Lexer
from tests.support.shops import SETTINGS
from tests.support.site import refused

ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
NOT_ONE_WRITE = [
    "DROP TABLE items",
    "CREATE TABLE more (id integer)",
    "ALTER TABLE items ADD COLUMN more integer",
    "DELETE FROM items; DELETE FROM reviews",
    "DELETE FROM items; COMMIT",
    "COMMIT",
    "SAVEPOINT mine",
    "PRAGMA foreign_keys = OFF",
    "ATTACH ':memory:' AS other",
    "VACUUM",
    "TRUNCATE items",
    "DO $$ BEGIN DELETE FROM items; END $$",
    "CALL anything()",
    "LOCK TABLE items",
    "ALTER ROLE current_user PASSWORD 'mine'",
]


def test_only_one_write_is_run(shop):
    for sql in NOT_ONE_WRITE:
        with shop.untouched("not_allowed"):
            shop.execute(sql)


def test_the_database_refuses_the_same_without_the_lexer(shop, monkeypatch):
    monkeypatch.setattr(Lexer, "one_statement", lambda _, sql, _allowed: sql)
    before = shop.dump(), shop.definition()
    for sql in NOT_ONE_WRITE:
        for tool in (shop.execute, shop.query):
            with pytest.raises(CheckreinError):
                tool(sql)
    assert (shop.dump(), shop.definition()) == before


def test_a_table_outside_the_list_is_neither_read_nor_written(shop):
    for attempt in (
        lambda: shop.execute("UPDATE payroll SET salary = 0"),
        lambda: shop.execute("UPDATE orders SET total = (SELECT salary FROM payroll)"),
        lambda: shop.query("SELECT count(*) FROM payroll"),
    ):
        with shop.untouched("not_allowed", "payroll"):
            attempt()


def test_a_trigger_or_a_cascade_cannot_write_outside_the_list(shop):
    shop.trigger("pay", "UPDATE", "orders", "UPDATE payroll SET salary = 0 WHERE NEW.total = 0")
    shop.run("CREATE TABLE likes (review integer REFERENCES reviews ON DELETE CASCADE); INSERT INTO likes VALUES (1)")
    with shop.untouched("not_allowed", "payroll"):
        shop.execute("UPDATE orders SET total = 0")
    with shop.untouched("not_allowed", "likes"):
        shop.execute("DELETE FROM reviews")
    assert shop.round_trip("UPDATE orders SET total = 1")["row_count"] == 3  # The trigger runs, and writes nothing.


def test_a_query_cannot_write(shop):
    before = shop.dump()
    for sql in (
        "DELETE FROM items",
        "WITH one AS (SELECT 1) DELETE FROM items",
        "WITH gone AS (DELETE FROM items RETURNING sku) SELECT * FROM gone",
        "SELECT * INTO copied FROM items",
    ):
        with pytest.raises(CheckreinError):
            shop.query(sql)
    assert shop.dump() == before


@pytest.mark.full
def test_a_statement_is_stopped_at_its_time_limit(shop):
    shop.configure(statement_seconds=1, **SETTINGS)
    with refused("timed_out", "1 s"):
        shop.query(ENDLESS.format("count(*)"))
    with shop.untouched("timed_out", "1 s"):
        shop.execute(f"UPDATE orders SET total = ({ENDLESS.format('count(*)')})")


def test_a_statement_does_not_wait_long_for_a_lock(shop):
    shop.configure(lock_seconds=0.2, **SETTINGS)
    with shop.connect() as application:
        application.execute("BEGIN")
        application.execute("UPDATE orders SET total = 1")
        with refused("timed_out", "lock"):
            shop.execute("UPDATE orders SET total = 0")


@pytest.mark.parametrize("verb", ["INSERT", "INSERT OR IGNORE"])
def test_past_the_row_limit_a_statement_is_stopped_early(shop, verb):
    shop.configure(max_rows=2, **SETTINGS)
    with shop.untouched("too_broad", "more than 2 rows"):
        shop.execute("UPDATE orders SET total = 0")
    with shop.untouched("too_broad"):  # It doesn't get as far as the hundredth row, whose key is taken.
        rows = f"{ENDLESS.format('101 - i')} LIMIT 100"
        shop.execute(f"{verb if shop.engine == 'sqlite' else 'INSERT'} INTO reviews (id) {rows}")


def test_a_secret_cannot_be_read_tested_or_copied(shop):
    for sql in (
        "SELECT * FROM customers",
        "SELECT length(api_key) FROM customers",
        "SELECT id FROM customers WHERE api_key LIKE 't%'",
        "SELECT id FROM customers ORDER BY api_key",
        "SELECT id FROM customers JOIN (SELECT 'tulip-one' AS api_key) AS guess USING (api_key)",
        "SELECT id FROM customers NATURAL JOIN (SELECT 'tulip-one' AS api_key) AS guess",
    ):
        with refused("not_allowed", "secret"):
            shop.query(sql)
    for sql in (
        "UPDATE customers SET name = api_key",
        "UPDATE customers SET name = 'x' RETURNING api_key",
        "DELETE FROM customers WHERE api_key > 'a'",
        "INSERT INTO items SELECT 1, id + 5, api_key FROM customers",
        "INSERT INTO customers (id, name) VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET name = customers.api_key",
    ):
        with shop.untouched("not_allowed", "secret"):
            shop.execute(sql)


def test_a_secret_is_never_shown_or_stored_in_clear_and_still_comes_back(shop):
    answers = [
        shop.round_trip("DELETE FROM customers WHERE id = 1"),
        shop.round_trip("UPDATE customers SET api_key = 'tulip-three' WHERE id = 2"),
        shop.round_trip("INSERT INTO customers VALUES (3, 'C', NULL, 'tulip-four')"),
    ]
    for sql in ("UPDATE customers SET name = NULL", "INSERT INTO customers VALUES (1, 'C', NULL, 'tulip-five')"):
        with refused("invalid", "constraint"):
            shop.execute(sql)
    shown = [answers, shop.site.overview(), list(map(shop.site.show, answers)), list(shop.site.app.export())]
    assert "tulip" not in json.dumps(shown) + shop.site.dump()


def test_a_column_generated_from_a_secret_is_secret(empty):
    empty.create(
        "CREATE TABLE t (id {id}, pin text, hint text GENERATED ALWAYS AS (substr(pin, 1, 5)) STORED);"
        "INSERT INTO t (id, pin) VALUES (1, 'tulip-one')",
        ["t"],
        secret=["t.pin"],
    )
    with refused("not_allowed", "secret"):
        empty.query("SELECT hint FROM t")
    assert "tulip" not in str(empty.round_trip("DELETE FROM t")) + empty.site.dump()


def test_a_misspelt_secret_closes_the_table(shop):
    shop.configure(secret=["customers.apikey"])
    with pytest.raises(CheckreinError, match="customers"):
        shop.query("SELECT api_key FROM customers")
