"""Several statements as one change, and EXPLAIN."""

import json

from tests.support.shops import SETTINGS
from tests.support.site import refused

MERGE_ACCOUNTS = [
    "UPDATE orders SET customer_id = 1 WHERE customer_id = 2",
    "DELETE FROM customers WHERE id = 2;",
    "UPDATE customers SET email = 'b@example.com' WHERE id = 1",
]


def transaction(shop, *statements, **options):
    return shop.site.call("execute_sql", database="shop", statements=list(statements), **options)


def test_statements_are_one_preview_one_approval_one_change_and_one_undo(shop):
    shop.configure(ask_above_rows=2, **SETTINGS)
    before = shop.dump()
    held = transaction(shop, *MERGE_ACCOUNTS)
    assert (held["status"], shop.dump()) == ("held", before)
    assert shop.site.approve(held)["summary"] == "customers: 1 updated, 1 deleted; orders: 1 updated"
    assert len(shop.site.changes()) == 1
    shop.site.undo(held)
    assert shop.dump() == before


def test_if_one_statement_fails_none_is_kept(shop):
    for last, code in (
        ("UPDATE customers SET name = NULL", "invalid"),
        ("UPDATE payroll SET salary = 0", "not_allowed"),
        ("UPDATE customers SET name = api_key", "not_allowed"),
        ("COMMIT", "not_allowed"),
        ("DELETE FROM items; DROP TABLE items", "not_allowed"),
    ):
        with shop.untouched(code, "statement 3 of 3"):
            transaction(shop, *MERGE_ACCOUNTS[:2], last)
    for arguments in ({}, {"statements": []}, {"sql": "DELETE FROM items", "statements": ["DELETE FROM items"]}):
        with refused("invalid"):
            shop.site.call("execute_sql", database="shop", **arguments)
    assert (
        transaction(shop, "INSERT INTO reviews VALUES (5, 1)", "DELETE FROM reviews WHERE id = 5")["status"]
        == "unchanged"
    )


def test_a_deferred_foreign_key_is_checked_after_the_last_statement(empty):
    empty.create("CREATE TABLE t (id {id}, up integer REFERENCES t DEFERRABLE INITIALLY DEFERRED)", ["t"])
    assert transaction(empty, "INSERT INTO t VALUES (1, 2)", "INSERT INTO t VALUES (2, 1)")["row_count"] == 2


def test_a_secret_in_any_statement_stays_hidden(shop):
    answer = transaction(shop, "DELETE FROM items", "UPDATE customers SET api_key = 'tulip-three' WHERE id = 2")
    with refused("invalid"):
        transaction(shop, "UPDATE customers SET api_key = 'tulip-four'", "UPDATE customers SET name = NULL")
    assert "tulip" not in json.dumps([shop.site.show(answer), list(shop.site.app.export())]) + shop.site.dump()


def test_explain_shows_a_plan_and_runs_nothing(shop):
    before = shop.dump()
    for sql in ("EXPLAIN SELECT id FROM orders", "explain (verbose, format json) DELETE FROM orders WHERE total > 1"):
        assert "orders" in str(shop.query(sql)["rows"])
    for sql, cause in (
        ("EXPLAIN ANALYZE DELETE FROM orders", "dry_run"),
        ("EXPLAIN (COSTS, ANALYSE) DELETE FROM orders", "dry_run"),
        ("EXPLAIN CREATE TABLE copy AS SELECT 1", "EXPLAIN takes"),
        ("EXPLAIN", "EXPLAIN takes"),
        ("EXPLAIN SELECT 1; DELETE FROM orders", "several"),
        ("EXPLAIN SELECT id FROM customers WHERE api_key = 'tulip-one'", "secret"),
        ("EXPLAIN SELECT * FROM payroll", "payroll"),
    ):
        with refused("not_allowed", cause):
            shop.query(sql)
    assert shop.dump() == before


def test_a_refusal_says_what_to_do_instead(shop):
    for sql, advice in (
        ("DROP TABLE items", "as a migration"),
        ("BEGIN", "in statements"),
        ("TRUNCATE items", "DELETE"),
    ):
        with refused("not_allowed", advice):
            shop.execute(sql)


def test_a_statement_can_refer_to_the_key_that_an_earlier_one_was_given(shop):
    new_key = "last_insert_rowid()" if shop.engine == "sqlite" else "currval('customers_id_seq')"
    statements = ["INSERT INTO customers (name) VALUES ('C')", f"UPDATE reviews SET customer_id = {new_key}"]
    shop.site.call("execute_sql", database="shop", statements=statements)
    assert shop.rows("SELECT name FROM reviews JOIN customers ON customers.id = customer_id") == [("C",)]
