"""Undo of what can still be undone, after the data or the schema has moved on."""

import pytest
from playwright.sync_api import expect

from checkrein.errors import Refused
from tests.support.site import refused


def totals(shop):
    return [total for (total,) in shop.rows("SELECT total FROM orders ORDER BY id")]


def test_one_deleted_row_does_not_block_the_others(shop):
    answer = shop.execute("UPDATE orders SET total = 0")
    shop.run("DELETE FROM orders WHERE id = 2")
    with shop.untouched("changed_since", "--skip-conflicts"):
        shop.site.undo(answer)
    done = shop.site.undo(answer, skip_conflicts=True)
    assert (done["status"], done["left"], totals(shop)) == (
        "partly_undone",
        ['someone deleted orders {"id":2}'],
        [10, 30],
    )
    shop.site.redo(answer)
    assert totals(shop) == [0, 0]


def test_a_new_parent_and_its_children_stay_together(shop):
    statements = [
        "INSERT INTO orders (id) VALUES (4), (5)",
        "INSERT INTO items VALUES (4, 1, 'a'), (4, 2, 'b'), (5, 1, 'c')",
    ]
    answer = shop.site.call("execute_sql", database="shop", statements=statements)
    shop.run("UPDATE items SET sku = 'mine' WHERE sku = 'a'")
    assert shop.site.undo(answer, skip_conflicts=True)["left_count"] == 3
    assert shop.rows("SELECT sku FROM items WHERE order_id > 3 ORDER BY line") == [("mine",), ("b",)]
    assert shop.rows("SELECT max(id) FROM orders") == [(4,)]


def test_children_do_not_come_back_under_someone_elses_row(shop):
    answer = shop.execute("DELETE FROM orders")
    shop.run("INSERT INTO orders (id, total) VALUES (1, 99)")
    shop.site.undo(answer, skip_conflicts=True)
    assert (totals(shop), shop.rows("SELECT sku FROM items")) == ([99, 20, 30], [("gear",)])


def test_a_row_whose_key_was_changed_is_not_doubled(shop):
    answer = shop.execute("UPDATE reviews SET id = 7")
    shop.run("UPDATE reviews SET customer_id = 2")
    with shop.untouched("changed_since", "skipping would restore none"):
        shop.site.undo(answer, skip_conflicts=True)


def test_a_counter_stays_true(shop):
    shop.trigger("up", "INSERT", "items", "UPDATE orders SET total = total + 1 WHERE id = NEW.order_id")
    shop.trigger("down", "DELETE", "items", "UPDATE orders SET total = total - 1 WHERE id = OLD.order_id")
    answer = shop.execute("INSERT INTO items VALUES (2, 1, 'a'), (2, 2, 'b'), (3, 2, 'c')")
    shop.run("UPDATE items SET sku = 'mine' WHERE sku = 'a'")
    shop.site.undo(answer, skip_conflicts=True)
    assert (totals(shop), shop.rows("SELECT count(*) FROM items WHERE order_id = 2")) == ([10, 22, 30], [(2,)])


@pytest.mark.parametrize(
    ("agent", "later", "code", "restored"),
    [
        (
            "UPDATE customers SET email = NULL",
            "INSERT INTO customers VALUES (5, 'C', 'b@example.com', NULL)",
            "constraint",
            [(1, "a@example.com"), (2, None), (5, "b@example.com")],
        ),
        (
            "INSERT INTO customers (id, name) VALUES (3, 'C'), (4, 'D')",
            "INSERT INTO orders (id, customer_id) VALUES (9, 4)",
            "changed_since",
            [(1, "a@example.com"), (2, "b@example.com"), (4, None)],
        ),
    ],
)
def test_a_row_that_other_rows_keep_from_coming_back_is_skipped_too(shop, agent, later, code, restored):
    answer = shop.execute(agent)
    shop.run(later)
    with shop.untouched(code, "--skip-conflicts"):
        shop.site.undo(answer)
    assert shop.site.undo(answer, skip_conflicts=True)["left_count"] == 1
    assert shop.rows("SELECT id, email FROM customers ORDER BY id") == restored


def test_a_rewind_merges_over_a_column_that_keeps_changing(shop):
    for total in (1, 2):
        shop.execute(f"UPDATE orders SET total = {total}")
    shop.run("UPDATE orders SET status = 'seen' WHERE id = 1")
    assert "list it under ignore" in str(shop.site.rewind())
    assert (shop.site.rewind(merge=True)["undone"], totals(shop)) == (2, [10, 20, 30])


def test_a_refused_rewind_offers_a_merge_only_if_that_would_work(lite):
    lite.create("CREATE TABLE t (id integer PRIMARY KEY, a, b); INSERT INTO t VALUES (1, 0, 0)", ["t"])
    first = lite.execute("UPDATE t SET a = 1")["change_id"]
    for column, is_offered in (("b", True), ("a", False)):
        lite.run(f"UPDATE t SET {column} = 2")
        output = lite.site.cli("rewind", "--from", first, "--yes", status=1).stdout
        assert ("Add: --merge" in output) is is_offered
    assert lite.rows("SELECT a, b FROM t") == [(2, 2)]


def test_a_person_supplies_the_value_of_a_column_that_became_required(shop):
    answer = shop.execute("DELETE FROM items")
    shop.run("ALTER TABLE items ADD size integer NOT NULL CHECK (size > 0)")
    with pytest.raises(Refused, match=r"--value items\.size=VALUE") as refusal:
        shop.site.undo(answer)
    assert refusal.value.as_json("refused")["needs_values"] == ["items.size"]
    for value, status in (("items.sku=x", 2), ("items.sise=5", 2), ("items.size", 2), ("items.size=-1", 1)):
        shop.site.cli("undo", answer["change_id"], "--value", value, status=status)
    shop.site.cli("undo", answer["change_id"], "--value", "items.size=5")
    restored = [("nut", 5), ("bolt", 5), ("gear", 5)]
    assert shop.rows("SELECT sku, size FROM items ORDER BY order_id, line") == restored
    shop.site.redo(answer)
    assert shop.site.undo(answer).get("message") is None
    assert shop.rows("SELECT sku, size FROM items ORDER BY order_id, line") == restored


def test_a_supplied_value_is_text_and_reaches_only_the_rows_that_come_back(empty):
    empty.create("CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 0), (2, 0)", ["t"])
    answer = empty.site.call(
        "execute_sql", database="shop", statements=["DELETE FROM t WHERE id = 1", "UPDATE t SET n = 1"]
    )
    empty.run("ALTER TABLE t ADD note text DEFAULT 'mine'")
    text, path = "'); DROP TABLE t; -- 100%s", f"/api/agent-changes/{answer['change_id']}/undo"
    assert empty.site.http("admin").put(path, json={"values": {"t.note": text}}).json()["status"] == "undone"
    assert empty.rows("SELECT n, note FROM t ORDER BY id") == [(0, text), (0, "mine")]
    empty.site.redo(answer)
    assert empty.rows("SELECT id, n FROM t") == [(2, 1)]


def test_the_page_asks_for_a_value_and_offers_the_other_rows(lite, open_page):
    lite.create("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1), (2)", ["t"])
    lite.execute("DELETE FROM t")
    lite.run("ALTER TABLE t ADD size integer NOT NULL")
    page = open_page()
    page.get_by_role("button", name="Undo").click()
    page.get_by_label("t.size").fill("5")
    lite.run("INSERT INTO t VALUES (2, 9)")
    for button in ("Undo with these values", "Undo the other records"):
        page.get_by_role("button", name=button).click()
    expect(page.get_by_text("Partly undone.")).to_be_visible()
    assert lite.rows("SELECT * FROM t") == [(1, 5), (2, 9)]


def test_another_kind_of_change_takes_no_values(sqlite_site):
    with refused("invalid", "takes no values"):
        sqlite_site.undo(sqlite_site.create_mute(), values={"a.b": "c"})


@pytest.mark.parametrize("kind", ["char(3)", "varchar(3)"])
def test_a_supplied_value_is_not_cut_to_fit(postgres, kind):
    postgres.create("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)", ["t"])
    answer = postgres.execute("DELETE FROM t")
    postgres.run(f"ALTER TABLE t ADD country {kind} NOT NULL")
    with postgres.untouched("constraint", "too long"):
        postgres.site.undo(answer, values={"t.country": "Chile"})
    postgres.site.undo(answer, values={"t.country": "CL"})
    assert postgres.rows("SELECT country::text FROM t") == [("CL",)]
