"""Policy judges what a statement does, however it is spelt."""

import pytest

from checkrein.targets.sql.analysis.spellings import spellings_of
from checkrein.targets.sql.lexing import POSTGRESQL
from tests.support.shops import SCHEMA, TABLES
from tests.support.site import ASK, refused


@pytest.fixture
def shop(lite):
    lite.create(SCHEMA, TABLES)
    return lite


def rule(decision, *lines):
    return "\n".join(["[[policy]]", f'decision = "{decision}"', *lines, ""])


@pytest.mark.parametrize("glob", ["delete*", "DELETE FROM items*", "delete from main.items*"])
def test_a_deny_catches_every_spelling(shop, glob):
    shop.configure(rule("deny", f'arguments.sql = "{glob}"'))
    for sql in (
        "/* tidy up */ DELETE FROM items",
        "-- tidy up\ndelete\n\tfrom/**/items",
        "WITH one AS (SELECT 1) DELETE FROM items",
        'DELETE FROM"Items"',
        "DELETE FROM [main].`items`",
        "REPLACE INTO items VALUES (1, 1, 'x')",
    ):
        with refused("not_allowed", "Policy rule 1"):
            shop.execute(sql)
        with refused("not_allowed", "Policy rule 1"):
            shop.site.call("execute_sql", database="shop", statements=["UPDATE orders SET total = 1", sql])
    assert shop.execute("UPDATE items SET sku = 'delete from items' /* delete */")["status"] == "done"


@pytest.mark.parametrize(
    "sql",
    [
        "WITH gone AS (DELETE FROM ONLY public.items RETURNING 1) UPDATE orders SET total = 0",
        "MERGE INTO items USING orders ON id = order_id WHEN MATCHED THEN DELETE",
        "/* /* nested */ UPDATE */ DELETE FROM items",
    ],
)
def test_postgresqls_own_ways_to_delete_are_spelt_out(sql):
    assert any(text.startswith("delete from items") for texts in spellings_of(sql, POSTGRESQL) for text in texts)


def test_an_allow_needs_every_write_to_fit(shop):
    shop.configure(rule("allow", "arguments.sql = 'UPDATE \"orders\" SET*'") + ASK)
    update = 'UPDATE "orders" SET total = total + 1;'
    for statements, status in (([update, update], "done"), ([update, "DELETE FROM items"], "held")):
        assert shop.site.call("execute_sql", database="shop", statements=statements)["status"] == status
    assert shop.execute(update)["status"] == "done"
    shop.configure(rule("allow", 'arguments.sql = "insert*"') + ASK)
    assert shop.execute("INSERT INTO orders (id) VALUES (1) ON CONFLICT DO UPDATE SET total = 0")["status"] == "held"
    assert shop.execute("INSERT INTO orders (id) VALUES (9)")["status"] == "done"


def test_rules_name_a_table_a_column_and_an_operation(shop):
    shop.configure(
        rule("deny", 'records.table = "items"', 'operation = "delete"')
        + rule("ask", 'records.table = "cust*"', 'field = "email"', 'operation = "update"')
        + rule("deny", 'records.path = "*"')
    )
    with refused("not_allowed", "Policy rule 1"):
        shop.execute("DELETE FROM orders WHERE id = 1")  # By its cascade.
    assert shop.execute("UPDATE customers SET email = NULL")["status"] == "held"
    for sql in ("UPDATE customers SET name = 'x'", "UPDATE items SET sku = 'x'", "DELETE FROM orders WHERE id = 2"):
        assert shop.execute(sql)["status"] == "done"


def test_a_key_called_table_does_not_hide_the_tables_name(lite):
    lite.create(
        'CREATE TABLE seats ("table" integer PRIMARY KEY)', ["seats"], more=rule("deny", 'records.table = "seats"')
    )
    with refused("not_allowed", "Policy rule 1"):
        lite.execute("INSERT INTO seats VALUES (1)")
