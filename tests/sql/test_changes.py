"""What execute_sql records, on both engines."""

import pytest

from tests.support.shops import SETTINGS
from tests.support.site import refused


@pytest.mark.parametrize(
    ("sql", "summary"),
    [
        ("UPDATE orders SET status = 'paid';", "orders: 2 updated"),
        ("INSERT INTO orders (customer_id, total) VALUES (2, 5), (2, 6) RETURNING id", "orders: 2 inserted"),
        (
            "DELETE FROM customers WHERE id = 1",
            "customers: 1 deleted; orders: 2 deleted; items: 2 deleted; reviews: 1 updated",
        ),
        (
            "UPDATE customers SET id = 7 WHERE id = 1",
            "customers: 1 inserted, 1 deleted; orders: 2 updated; reviews: 1 updated",
        ),
        ("UPDATE orders SET id = id + 10", "orders: 3 inserted, 3 deleted; items: 3 inserted, 3 deleted"),
        (
            "INSERT INTO items VALUES (1, 1, 'x;'), (2, 1, 'y') ON CONFLICT (order_id, line) DO UPDATE SET sku = 'z'",
            "items: 1 inserted, 1 updated",
        ),
        (
            "-- why\nWITH big AS (SELECT 3 AS id) DELETE FROM items WHERE order_id IN (SELECT id FROM big)",
            "items: 1 deleted",
        ),
        ("UPDATE orders SET status = '100%s %(x)s ? $1' WHERE id = 1", "orders: 1 updated"),
    ],
)
def test_the_records_are_the_net_change_and_can_be_undone(shop, sql, summary):
    answer = shop.round_trip(sql)
    assert (answer["status"], answer["summary"]) == ("done", summary)
    assert shop.site.app.verify().problem is None


def test_a_record_has_its_key_and_its_row_before_after_and_now(shop):
    answer = shop.execute("UPDATE orders SET total = 11 WHERE id = 1")
    shop.run("UPDATE orders SET status = 'sent' WHERE id = 1")
    [record] = shop.site.show(answer)["records"]
    row = {"id": 1, "customer_id": 1, "status": "new", "total": 10, "updated_at": "mon"}
    assert (record["kind"], record["key"]) == ("row", {"database": "shop", "table": "orders", "id": 1})
    assert (record["before"], record["after"]) == (row, row | {"total": 11})
    assert (record["changed"], record["changed_since"]) == (["total"], ["status"])
    assert len(shop.site.changes()) == 1  # The application's own write isn't recorded.


@pytest.mark.parametrize("sql", ["DELETE FROM orders WHERE id = 99", "UPDATE orders SET total = total"])
def test_a_statement_that_changes_nothing_is_unchanged(shop, sql):
    answer = shop.execute(sql)
    assert answer["status"] == shop.site.show(answer)["result"] == "unchanged"
    with refused("changed_nothing"):
        shop.site.undo(answer)


def test_a_dry_run_shows_the_rows_and_keeps_nothing(shop):
    before = shop.dump()
    answer = shop.execute("DELETE FROM orders WHERE id = 3", dry_run=True)
    assert [record["key"]["table"] for record in answer["records"]] == ["orders", "items"]
    assert (answer["status"], answer["row_count"], shop.dump(), shop.site.changes()) == ("unchanged", 2, before, [])


def test_another_count_than_expected_rolls_back(shop):
    before = shop.dump()
    with refused("invalid", "expect_rows is 1, but 3 would change"):
        shop.execute("UPDATE orders SET total = 0", expect_rows=1)
    assert shop.dump() == before
    assert shop.execute("UPDATE orders SET total = 0", expect_rows=3)["status"] == "done"


def test_past_the_configured_rows_a_person_sees_them_and_decides(shop):
    shop.configure(ask_above_rows=2, **SETTINGS)
    before = shop.dump()
    assert shop.execute("UPDATE orders SET total = 0", dry_run=True)["would_wait"]
    held, stale = shop.execute("UPDATE orders SET total = 0"), shop.execute("UPDATE orders SET total = 1")
    assert (held["status"], shop.dump()) == ("held", before)
    assert [record["after"]["total"] for record in shop.site.show(held)["records"]] == [0, 0, 0]
    assert shop.site.approve(held)["summary"] == "orders: 3 updated"
    with refused("changed_since", "no longer matches its preview"):
        shop.site.approve(stale)
    shop.site.undo(held)
    assert shop.dump() == before


def test_what_the_databases_own_triggers_do_is_recorded(shop):
    shop.trigger("add_up", "INSERT", "items", "UPDATE orders SET total = total + 1 WHERE id = NEW.order_id")
    shop.trigger("take_off", "DELETE", "items", "UPDATE orders SET total = total - 1 WHERE id = OLD.order_id")
    shop.trigger("stamp", "INSERT", "items", "UPDATE items SET sku = 'new' WHERE line = NEW.line AND sku IS NULL")
    answer = shop.round_trip("INSERT INTO items (order_id, line) VALUES (1, 8), (1, 9)")
    assert answer["summary"] == "orders: 1 updated; items: 2 inserted"


def test_quoted_names_generated_columns_and_a_unique_key(empty):
    empty.create(
        """
        CREATE TABLE "Odd ""Table" ("a b" text NOT NULL, "select" integer NOT NULL, "100%" integer,
            twice integer GENERATED ALWAYS AS ("100%" * 2) STORED, UNIQUE ("a b", "select"));
        INSERT INTO "Odd ""Table" VALUES ('x', 1, 5), ('y', 1, 6)
        """,
        ['Odd "Table'],
    )
    assert empty.round_trip('UPDATE "Odd ""Table" SET "100%" = 7')["records"][0]["after"]["twice"] == 14
    assert empty.round_trip('DELETE FROM "Odd ""Table"')["records"][0]["key"]["a b"] == "x"


def test_a_broken_constraint_is_explained(shop):
    with refused("invalid", "constraint"):
        shop.execute("UPDATE orders SET total = -1")
    with refused("invalid", "constraint"):
        shop.execute("UPDATE orders SET customer_id = 99")
    with refused("invalid", "nope"):
        shop.execute("UPDATE orders SET nope = 1")
    with refused("not_found", "has: shop"):
        shop.site.call("execute_sql", database="other", sql="DELETE FROM orders")
    assert len(shop.site.overview()["refusals"]) == 4


def test_a_deferred_foreign_key_fails_a_dry_run_too(empty):
    empty.create("CREATE TABLE t (id {id}, up integer REFERENCES t DEFERRABLE INITIALLY DEFERRED)", ["t"])
    with refused("invalid", "constraint"):
        empty.execute("INSERT INTO t VALUES (1, 2)", dry_run=True)


def test_describe_tables_gives_what_a_model_needs(shop):
    described = shop.site.read("describe_tables", database="shop")
    customers, orders, items, _ = described["tables"]
    assert described["engine"] == shop.engine
    assert customers["columns"][3]["secret"]
    assert "total >= 0" in orders["constraints"][0]
    assert "'new'" in orders["columns"][2]["default"]
    assert items["key"] == ["order_id", "line"]
    [link] = items["foreign_keys"]
    assert (link["table"], list(link["references"]), link["on_delete"]) == ("orders", ["id"], "CASCADE")


def test_a_query_is_bounded_and_says_so(shop):
    whole = shop.query("SELECT id, status, id FROM orders ORDER BY total DESC; -- all")
    assert (whole["columns"], whole["rows"][0], whole["truncated"]) == (["id", "status", "id"], [3, "new", 3], False)
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    cut = shop.query(endless.format("i"), limit=3)
    assert (cut["rows"], cut["truncated"]) == ([[1], [2], [3]], True)
    wide = shop.query(endless.format(f"'{'x' * 50_000}'"), limit=1000)
    assert len(str(wide)) < 250_000
    assert "were cut" in wide["message"]
