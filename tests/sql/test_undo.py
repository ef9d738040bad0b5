"""When undo of rows refuses, and what it leaves, on both engines."""

import pytest

from tests.support.shops import SETTINGS, die_at_commit
from tests.support.site import eventually, refused


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("agent", "later", "code", "phrases"),
    [
        (
            "UPDATE orders SET total = 0",
            "UPDATE orders SET total = 5 WHERE id = 2",
            "changed_since",
            ['total of orders {"id":2}'],
        ),
        (
            "UPDATE orders SET total = 0",
            "DELETE FROM orders WHERE id = 2",
            "changed_since",
            ['deleted orders {"id":2}'],
        ),
        ("DELETE FROM reviews", "INSERT INTO reviews VALUES (1, 2)", "changed_since", ['reviews {"id":1} again']),
        ("UPDATE customers SET name = 'x'", "UPDATE customers SET api_key = 'k'", "changed_since", ["changed api_key"]),
        (
            "INSERT INTO customers (id, name) VALUES (3, 'C')",
            "INSERT INTO orders (id, customer_id) VALUES (9, 3)",
            "changed_since",
            ['orders {"id":9}'],
        ),
        (
            "INSERT INTO customers (id, name) VALUES (3, 'C')",
            "INSERT INTO reviews VALUES (9, 3)",
            "changed_since",
            ['reviews {"id":9}'],
        ),
        (
            "DELETE FROM orders WHERE id = 2",
            "DELETE FROM customers WHERE id = 1",
            "constraint",
            ['orders {"id":2}', "customers"],
        ),
        (
            "UPDATE customers SET email = NULL",
            "INSERT INTO customers VALUES (3, 'C', 'b@example.com', NULL)",
            "constraint",
            ['customers {"id":2}', "email"],
        ),
        (
            "INSERT INTO reviews VALUES (2, 2)",
            "CREATE TABLE likes (r integer REFERENCES reviews); INSERT INTO likes VALUES (2)",
            "constraint",
            ["likes"],
        ),
        (
            "INSERT INTO reviews VALUES (2, 2)",
            "CREATE TABLE likes (r integer REFERENCES reviews ON DELETE CASCADE); INSERT INTO likes VALUES (2)",
            "constraint",
            ["likes"],
        ),
        ("DELETE FROM items", "ALTER TABLE items DROP COLUMN sku", "schema_changed", ["sku"]),
        ("DELETE FROM items", "ALTER TABLE items RENAME COLUMN sku TO code", "schema_changed", ["sku"]),
        ("DELETE FROM items", "DROP TABLE items", "schema_changed", ["items doesn't exist"]),
        ("DELETE FROM items", "ALTER TABLE items ADD COLUMN size integer NOT NULL", "schema_changed", ["size"]),
        (
            "INSERT INTO reviews VALUES (2, 2)",
            "ALTER TABLE reviews ADD COLUMN stars integer; UPDATE reviews SET stars = 5",
            "changed_since",
            ["stars"],
        ),
    ],
)
def test_undo_refuses_names_the_rows_and_changes_nothing(shop, agent, later, code, phrases, dry_run):
    answer = shop.execute(agent)
    shop.run(later)
    with shop.untouched(code, *phrases):
        shop.site.undo(answer, dry_run=dry_run)
    assert shop.site.show(answer)["can_undo"]


def test_a_new_nullable_column_does_not_matter(shop):
    deleted, updated = shop.execute("DELETE FROM orders WHERE id = 1"), shop.execute("UPDATE orders SET total = 0")
    shop.run("ALTER TABLE orders ADD COLUMN note text; UPDATE orders SET note = 'kept' WHERE id = 2")
    shop.site.undo(updated)
    shop.site.undo(deleted)
    assert shop.rows("SELECT total, note FROM orders ORDER BY id") == [(10, None), (20, "kept"), (30, None)]


def test_a_merge_keeps_later_edits_to_other_columns(shop):
    answer = shop.execute("UPDATE orders SET total = 0")
    shop.run("UPDATE orders SET status = 'sent' WHERE id = 1")
    with shop.untouched("changed_since", "a merge would work"):
        shop.site.undo(answer)
    shop.site.undo(answer, merge=True)
    assert shop.rows("SELECT status, total FROM orders ORDER BY id") == [("sent", 10), ("paid", 20), ("new", 30)]


def test_an_ignored_column_is_restored_only_while_it_holds_the_agents_value(shop):
    answer = shop.execute("UPDATE orders SET total = 0, updated_at = 'tue'")
    shop.run("UPDATE orders SET updated_at = 'wed' WHERE id = 2")
    shop.site.undo(answer)
    assert shop.rows("SELECT total, updated_at FROM orders ORDER BY id") == [(10, "mon"), (20, "wed"), (30, "mon")]


def test_unique_values_that_moved_along_a_chain_move_back(empty):
    empty.create("CREATE TABLE t (id {id}, place integer UNIQUE); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)", ["t"])
    assert empty.round_trip("UPDATE t SET place = place - 1")["row_count"] == 3


def test_a_tree_that_refers_to_itself_comes_back_in_any_order(empty):
    empty.create(
        "CREATE TABLE t (id {id}, up integer REFERENCES t ON DELETE CASCADE ON UPDATE CASCADE);"
        "INSERT INTO t VALUES (3, 3), (2, 3), (1, 2)",
        ["t"],
    )
    assert empty.round_trip("DELETE FROM t WHERE id = 3")["row_count"] == 3
    assert empty.round_trip("UPDATE t SET id = 9 WHERE id = 3")["row_count"] == 3


def test_a_rewind_takes_back_changes_that_build_on_each_other(shop):
    before = shop.dump()
    for sql in (
        "UPDATE customers SET email = 'spare' WHERE id = 1",
        "UPDATE customers SET email = 'a@example.com' WHERE id = 2",
        "UPDATE customers SET email = 'b@example.com' WHERE id = 1",
        "INSERT INTO orders (id, customer_id) VALUES (4, 2)",
        "INSERT INTO items VALUES (4, 1, 'cog')",
        "DELETE FROM customers WHERE id = 2",
    ):
        shop.execute(sql)
    assert shop.site.rewind()["undone"] == 6
    assert shop.dump() == before


def test_a_rewind_finds_a_broken_constraint_beforehand_and_can_skip_only_that(shop):
    shop.execute("UPDATE customers SET email = NULL WHERE id = 1")
    shop.execute("UPDATE orders SET total = 0")
    shop.run("UPDATE customers SET email = 'a@example.com' WHERE id = 2")
    before = shop.dump()
    assert (shop.site.rewind()["code"], shop.dump()) == ("constraint", before)
    assert [step["outcome"] for step in shop.site.rewind(skip_conflicts=True)["changes"]] == ["undone", "conflict"]


@pytest.mark.parametrize(("moment", "result"), [("before", "failed"), ("after", "done")])
@pytest.mark.full
def test_settle_finds_out_what_became_of_a_call_whose_process_died(shop, moment, result):
    shop.configure("[changes]\nlease_seconds = 0.001", **SETTINGS)
    before = shop.dump()
    die_at_commit(shop, "DELETE FROM customers WHERE id = 1", moment)
    [change] = shop.site.changes()
    answer = {"change_id": change["id"]}
    assert (change["result"], shop.dump() == before) == ("unknown", moment == "before")
    with refused("result_unknown"):
        shop.site.undo(answer)
    assert shop.site.cli_json("settle")["changes"] == [{"id": change["id"], "result": result}]
    if result == "done":
        assert shop.site.show(answer)["record_count"] == 6
        shop.site.undo(answer)
    assert shop.dump() == before


@pytest.mark.full
def test_the_server_settles_by_itself(shop):
    shop.configure("[changes]\nlease_seconds = 0.001", **SETTINGS)
    die_at_commit(shop, "DELETE FROM items", "after")
    assert shop.site.url
    eventually(lambda: shop.site.changes()[0]["can_undo"])


def test_a_call_stays_unknown_once_its_receipts_are_gone(shop):
    shop.configure("[changes]\nlease_seconds = 0.001", **SETTINGS)
    die_at_commit(shop, "DELETE FROM items", "after")
    shop.detach()
    shop.attach()
    assert shop.site.cli_json("settle", status=1)["changes"][0]["result"] == "unknown"


def test_a_row_that_a_trigger_makes_again_gets_its_old_values(shop):
    shop.trigger("first_line", "INSERT", "orders", "INSERT INTO items VALUES (NEW.id, 1, 'blank')")
    assert shop.round_trip("DELETE FROM orders WHERE id = 1")["row_count"] == 3


def test_a_changed_key_comes_back_although_children_refer_to_another_column(empty):
    empty.create(
        "CREATE TABLE a (id {id}, code integer UNIQUE); INSERT INTO a VALUES (1, 5);"
        "CREATE TABLE b (id {id}, code integer REFERENCES a (code) ON DELETE CASCADE); INSERT INTO b VALUES (1, 5)",
        ["a", "b"],
    )
    assert empty.round_trip("UPDATE a SET id = 2")["summary"] == "a: 1 inserted, 1 deleted"


def test_a_changed_key_is_not_taken_from_under_a_later_child(shop):
    answer = shop.execute("UPDATE customers SET id = 7 WHERE id = 2")
    shop.run("INSERT INTO reviews VALUES (9, 7)")
    with shop.untouched("changed_since", 'reviews {"id":9}'):
        shop.site.undo(answer)


def test_a_child_that_was_added_since_isnt_said_to_be_restored(lite):
    tables = "CREATE TABLE teams (id integer PRIMARY KEY); CREATE TABLE members (id integer PRIMARY KEY, team"
    lite.create(f"{tables} REFERENCES teams DEFERRABLE INITIALLY DEFERRED)", ["teams", "members"])
    change = lite.execute("INSERT INTO teams VALUES (7)")
    lite.run("INSERT INTO members VALUES (1, 7)")
    with lite.untouched("constraint", "Restoring the rows would break a constraint at members"):
        lite.site.undo(change)
