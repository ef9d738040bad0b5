"""What is particular to SQLite."""

import pytest

from tests.support.shops import SCHEMA, SETTINGS, TABLES
from tests.support.site import refused

VALUES = [
    *("1", "1.0", "'1'", "x'31'", "x''", "''", "NULL", "0.1 + 0.2", "-0.0", "9e999", "5e-324", "1e300"),
    *("9223372036854775807", "'$blob:00'", "'$sealed$x'", "'a' || char(0) || 'b'", "'日本語 🙂'"),
]


@pytest.fixture
def shop(lite):
    lite.create(SCHEMA, TABLES, **SETTINGS)
    return lite


def test_loose_values_come_back_exactly(lite):
    rows = ", ".join(f"({number}, {value}, {value}, {value}, {value})" for number, value in enumerate(VALUES))
    lite.create(f"CREATE TABLE t (id {{id}}, a, b integer, c real, d text); INSERT INTO t VALUES {rows}", ["t"])
    assert lite.round_trip("DELETE FROM t")["row_count"] == len(VALUES)
    assert lite.round_trip("UPDATE t SET a = 1.0")["row_count"] == len(VALUES) - 1


def test_keys_that_python_finds_equal_stay_apart(lite):
    lite.create("CREATE TABLE t (k PRIMARY KEY, v) WITHOUT ROWID; INSERT INTO t VALUES (1, 1), (x'31', 2)", ["t"])
    assert lite.round_trip("UPDATE t SET k = 1.0 WHERE v = 1")["summary"] == "t: 1 inserted, 1 deleted"
    assert lite.round_trip("UPDATE t SET k = '1' WHERE v = 2")["summary"] == "t: 1 inserted, 1 deleted"


@pytest.mark.parametrize(
    ("sql", "summary"),
    [
        ("REPLACE INTO t VALUES (1, 'b', 'z', 0)", "t: 1 updated, 1 deleted"),
        ("INSERT OR REPLACE INTO t VALUES (3, 'c', 'X', 0)", "t: 1 inserted, 1 deleted"),
        ("UPDATE OR REPLACE t SET code = 'b' WHERE id = 1", "t: 1 updated, 1 deleted"),
    ],
)
def test_rows_that_replace_removes_are_recorded_beside_an_unguarded_trigger(lite, sql, summary):
    lite.create(
        """
        CREATE TABLE t (id {id}, code text UNIQUE, name text, edits integer);
        CREATE UNIQUE INDEX by_name ON t (lower(name));
        CREATE TRIGGER stamp AFTER UPDATE ON t BEGIN UPDATE t SET edits = 0 WHERE id = NEW.id; END;
        INSERT INTO t VALUES (1, 'a', 'x', 0), (2, 'b', 'y', 0)
        """,
        ["t"],
    )
    assert lite.round_trip(sql)["summary"] == summary


def test_undo_does_not_replace_a_row_that_took_the_unique_value(lite):
    lite.create("CREATE TABLE t (id {id}, code UNIQUE ON CONFLICT REPLACE); INSERT INTO t VALUES (1, 'a')", ["t"])
    assert lite.round_trip("INSERT INTO t VALUES (2, 'a')")["summary"] == "t: 1 inserted, 1 deleted"
    answer = lite.execute("DELETE FROM t")
    lite.run("INSERT INTO t VALUES (2, 'a')")
    with lite.untouched("constraint"):
        lite.site.undo(answer)


def test_a_trigger_may_read_a_secret_and_a_cte_of_its_name_may_not(shop):
    shop.trigger("audit", "UPDATE", "orders", "SELECT api_key FROM customers")
    assert shop.execute("UPDATE orders SET total = 0")["status"] == "done"
    with shop.untouched("not_allowed", "secret"):
        shop.execute("WITH audit AS (SELECT api_key FROM customers) UPDATE orders SET status = (SELECT * FROM audit)")


def test_copying_a_whole_table_does_not_copy_a_secret(lite):
    script = "CREATE TABLE a (id {id}, pin); CREATE TABLE b (id {id}, pin); INSERT INTO a VALUES (1, 'tulip')"
    lite.create(script, ["a", "b"], secret=["a.pin"])
    with lite.untouched("not_allowed", "secret"):
        lite.execute("INSERT INTO b SELECT * FROM a")


def test_the_catalog_views_and_the_receipts_are_out_of_reach(shop):
    shop.run("CREATE VIEW keys AS SELECT api_key FROM customers")
    for table in ("keys", "sqlite_master", "pragma_table_info('payroll')", "_checkrein_receipts"):
        with refused("not_allowed"):
            shop.query(f"SELECT * FROM {table}")
    for table in ("_checkrein_receipts", "temp.checkrein_notes_0"):
        with refused("not_allowed"):
            shop.execute(f"DELETE FROM {table}")


def test_one_huge_function_call_is_refused(shop):
    with refused("invalid", "16 MiB"):
        shop.query("SELECT length(randomblob(900000000))")


def test_a_row_whose_key_is_null_is_not_changed(lite):
    lite.create("CREATE TABLE t (k text PRIMARY KEY, v); INSERT INTO t VALUES (NULL, 1)", ["t"])
    with lite.untouched("not_undoable", "NULL"):
        lite.execute("UPDATE t SET v = 2")


def test_the_store_cannot_be_attached(lite):
    lite.tables = ["changes"]
    lite.configure(url=lite.site.locations.store)
    assert "Checkrein store" in lite.attach(status=2)


@pytest.mark.parametrize("index", ["(ssn)", "(lower(SSN))", "(name, ssn)"])
def test_rows_never_come_in_the_order_of_a_secret(lite, index):
    script = f"""
        CREATE TABLE people (id integer PRIMARY KEY, name text, ssn text); CREATE INDEX by_ssn ON people {index};
        INSERT INTO people VALUES (1, 'a', 'z'), (2, 'a', 'y')
    """
    lite.create(script, ["people"], secret=["people.ssn"])
    with lite.untouched("not_allowed", "NOT INDEXED"):
        lite.query("SELECT id FROM people INDEXED BY by_ssn")
    with lite.untouched("not_allowed", "NOT INDEXED"):
        lite.execute("UPDATE people SET name = (SELECT group_concat(id) FROM people INDEXED BY by_ssn)")
    assert lite.query("SELECT id FROM people NOT INDEXED")["rows"] == [[1], [2]]
    assert lite.query("SELECT count(*) FROM people")["rows"] == [[2]]
    assert lite.execute("DELETE FROM people WHERE id = 1")["row_count"] == 1


def test_one_wide_row_is_cut_too(lite):
    lite.create("CREATE TABLE notes (id integer PRIMARY KEY)", ["notes"])
    answer = lite.query("SELECT " + ", ".join(["hex(zeroblob(5000))"] * 1000))
    assert answer["truncated"]
    assert len(str(answer)) < 400_000


ORPHANED = """
PRAGMA foreign_keys = OFF;
CREATE TABLE parents (id {id});
CREATE TABLE children (id {id}, parent integer REFERENCES parents ON DELETE CASCADE, n integer);
INSERT INTO parents VALUES (1);
INSERT INTO children VALUES (1, 1, 0), (2, 9, 0), (3, NULL, 0)
"""


def test_a_change_whose_undo_would_make_an_orphan_again_is_known_to_be_final(lite):
    lite.create(ORPHANED, ["parents", "children"])
    for sql in ("UPDATE children SET n = 1", "DELETE FROM children WHERE id <> 2", "INSERT INTO parents VALUES (8)"):
        lite.round_trip(sql)
    before = lite.dump()
    for sql in ("DELETE FROM children", "UPDATE children SET parent = 1", "INSERT INTO parents VALUES (9)"):
        held = lite.execute(sql)
        assert (held["status"], lite.dump()) == ("held", before)
        assert 'children {"id":2}' in held["cannot_undo"]
    assert lite.site.approve(held)["result"] == "done"
