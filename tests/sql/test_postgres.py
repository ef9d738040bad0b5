"""What is particular to PostgreSQL."""

import threading
from contextlib import nullcontext

import psycopg
import pytest

from checkrein.errors import CheckreinError
from checkrein.targets.sql.target import Databases
from tests.support.shops import SCHEMA, SETTINGS, TABLES
from tests.support.site import eventually, refused

VALUES = {
    "numeric": ["1.10", "123456789012345678901234567890.000000000001", "NaN"],
    "timestamptz": ["2024-02-29 23:59:59.999999+05:45", "infinity", "0044-03-15 12:00 BC"],
    "timetz": ["04:05:06.000001-08"],
    "interval": ["-1 year 2 mons -3 days 00:00:00.000001"],
    "bigint": ["9223372036854775807", "-9223372036854775808"],
    "float8": ["0.30000000000000004", "-0", "NaN", "-Infinity", "5e-324", "1e300"],
    "real": ["0.1", "16777216"],
    "bytea": ["\\x00ff5c22", ""],
    "integer[]": ["[0:1]={1,NULL}", "{{1,2},{3,4}}", "{}"],
    "text[]": ['{"a,b","NULL",NULL,"\\""}'],
    "json": ['{"b": 1,  "b":2.50}', "null"],
    "jsonb": ["null", '"text"', '{"n": 1.000}'],
    "mood": ["so so"],
    "text": ["", " ", "NULL", 'a"b\\c,(d)\r\ne', "日本語 🙂", "$sealed$x"],
    "char(4)": ["a"],
    "bit(3)": ["101"],
    "money": ["1.05"],
    "boolean": ["f"],
    "int4range": ["[1,5)"],
}


@pytest.fixture
def shop(postgres):
    postgres.create(SCHEMA, TABLES, **SETTINGS)
    return postgres


def test_values_come_back_exactly_whatever_the_statement_sets(postgres):
    columns = ", ".join(f"c{number} {name}" for number, name in enumerate(VALUES))
    postgres.create(f"CREATE TYPE mood AS ENUM ('so so'); CREATE TABLE t (id {{id}}, {columns})", ["t"])
    with postgres.connect() as connection:
        for number, values in enumerate(VALUES.values()):
            for value in values:
                connection.execute(f"INSERT INTO t (c{number}) VALUES ({psycopg.sql.quote(value)})")
    settings = {"extra_float_digits": -10, "TimeZone": "Asia/Tokyo", "IntervalStyle": "sql_standard"}
    unsettling = " AND ".join(f"set_config('{name}', '{value}', false) <> ''" for name, value in settings.items())
    postgres.round_trip(f"DELETE FROM t WHERE {unsettling}")
    cleared = ", ".join(f"c{number} = NULL" for number in range(len(VALUES)))
    assert postgres.round_trip(f"UPDATE t SET {cleared}")["row_count"] == sum(map(len, VALUES.values()))


def test_merge_and_writable_ctes_are_recorded(shop):
    merge = """
        MERGE INTO items USING (VALUES (1, 1), (1, 2), (2, 1)) AS given (o, l) ON (order_id, line) = (o, l)
        WHEN MATCHED AND l = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET sku = 'x'
        WHEN NOT MATCHED THEN INSERT VALUES (o, l)
    """
    assert shop.round_trip(merge)["summary"] == "items: 1 inserted, 1 updated, 1 deleted"
    moved = "WITH gone AS (DELETE FROM items RETURNING line) INSERT INTO orders (total) SELECT sum(line) FROM gone"
    assert shop.round_trip(moved)["summary"] == "orders: 1 inserted; items: 3 deleted"


def test_rows_move_between_partitions_and_back(postgres):
    postgres.create(
        """
        CREATE TABLE t (id integer, region text, note text, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
        CREATE TABLE east PARTITION OF t FOR VALUES IN ('east');
        CREATE TABLE west (note text, region text NOT NULL, id integer NOT NULL);
        ALTER TABLE t ATTACH PARTITION west FOR VALUES IN ('west');
        INSERT INTO t VALUES (1, 'east', 'a'), (2, 'west', 'b')
        """,
        ["t"],
    )
    answer = postgres.round_trip("UPDATE t SET region = 'west', note = 'c'")
    assert answer["summary"] == "t: 1 inserted, 1 updated, 1 deleted"


def test_an_always_identity_and_swapped_unique_values_come_back(postgres):
    postgres.create(
        """
        CREATE TABLE t (id integer PRIMARY KEY, serial integer GENERATED ALWAYS AS IDENTITY, place integer UNIQUE);
        INSERT INTO t (id, place) VALUES (1, 1), (2, 2)
        """,
        ["t"],
    )
    assert postgres.round_trip("UPDATE t SET serial = DEFAULT")["row_count"] == 2
    swap = (
        "WITH gone AS (DELETE FROM t RETURNING *) INSERT INTO t (id, place) SELECT id, 3 - place FROM gone ORDER BY 1"
    )
    assert postgres.round_trip(swap)["summary"] == "t: 2 updated"


def test_capture_cannot_be_turned_off_or_emptied(shop):
    answer = shop.round_trip("DELETE FROM items WHERE set_config('checkrein.most_writes', '9999', false) <> ''")
    assert answer["row_count"] == 3
    for condition in (
        "set_config('session_replication_role', 'replica', true) <> ''",
        "NOT EXISTS (SELECT FROM checkrein.take('guess'))",
        "checkrein.open('mine') <> ''",
        "EXISTS (SELECT FROM checkrein.read('guess', 'customers'::regclass, '{id}', '[[1]]', false))",
        "NOT EXISTS (SELECT FROM checkrein.captured)",
    ):
        with shop.untouched("not_allowed"):
            shop.execute(f"DELETE FROM items WHERE {condition}")


@pytest.mark.parametrize(
    ("body", "kind", "named"),
    [
        ("TRUNCATE payroll", "", "pg_class"),
        ("PERFORM lo_from_bytea(0, 'x')", "", "pg_largeobject"),
        ("UPDATE payroll SET salary = 0", "DEFERRABLE INITIALLY DEFERRED", "payroll"),
    ],
)
def test_writes_that_no_row_trigger_sees_are_refused(shop, body, kind, named):
    shop.run(f"""
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN {body}; RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER f AFTER DELETE ON reviews {kind} FOR EACH ROW EXECUTE FUNCTION f()
    """)
    with shop.untouched("not_allowed", named):
        shop.execute("DELETE FROM reviews")


def test_a_table_that_inherits_from_a_listed_one_is_outside_the_list(shop):
    shop.run("CREATE TABLE old_items () INHERITS (items); INSERT INTO old_items VALUES (9, 9, 'x')")
    with shop.untouched("not_allowed", "old_items"):
        shop.execute("DELETE FROM items")


def test_a_query_that_escapes_read_only_still_writes_nothing(shop):
    shop.run("CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM items'")
    can_reset = int(shop.rows("SHOW server_version_num")[0][0]) < 160000
    with shop.untouched("not_allowed" if can_reset else "invalid"):
        shop.query("SELECT set_config('transaction_read_only', NULL, true), wipe()")
    with nullcontext() if can_reset else shop.untouched("not_allowed"):
        shop.query("SELECT lo_from_bytea(0, 'x')")
    assert shop.rows("SELECT count(*) FROM pg_largeobject_metadata") == [(0,)]


def test_a_statement_cannot_lift_its_limits(shop):
    shop.configure(statement_seconds=2, lock_seconds=0.2, **SETTINGS)
    shop.run("""
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(600); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER f AFTER DELETE ON reviews INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION f()
    """)
    lifted = "set_config('statement_timeout', '0', false) || set_config('lock_timeout', '0', false) <> ''"
    with shop.untouched("timed_out", "ran for more"):
        shop.execute(f"DELETE FROM reviews WHERE {lifted}")
    with shop.connect() as application, application.transaction(force_rollback=True):
        application.execute("UPDATE orders SET total = 1")
        with refused("timed_out", "lock"):
            shop.execute(f"UPDATE orders SET total = 0 WHERE {lifted}")


def test_no_error_holds_a_secret(shop):
    shop.run("ALTER TABLE customers ADD UNIQUE (name, api_key), ADD CHECK (name <> 'bad')")
    shop.trigger("fuss", "DELETE", "customers", "RAISE EXCEPTION 'cannot drop %', OLD")
    for sql in ("UPDATE customers SET name = 'bad'", "DELETE FROM customers", "SELECT customers FROM customers"):
        with pytest.raises(CheckreinError) as caught:
            (shop.query if sql.startswith("SELECT") else shop.execute)(sql)
        assert "tulip" not in caught.value.message


def test_a_missing_receipt_counts_only_once_the_transaction_has_ended(shop):
    database = Databases(shop.site.app.config.databases, shop.site.folder).database("shop")
    with database.session() as session:
        assert database.committed(session.receipt) is None
        session.commit()
    assert database.committed(session.receipt) is True
    with database.session() as session:
        pass
    assert eventually(lambda: database.committed(session.receipt) is False)


def test_undo_waits_for_a_writer_and_then_sees_its_edit(shop):
    answer = shop.execute("UPDATE orders SET total = 0")
    with shop.connect() as application:
        application.execute("BEGIN; UPDATE orders SET total = 7 WHERE id = 2")

        def commit_once_undo_waits():
            eventually(lambda: shop.rows("SELECT FROM pg_locks WHERE NOT granted"))
            application.execute("COMMIT")

        committer = threading.Thread(target=commit_once_undo_waits)
        committer.start()
        with refused("changed_since", '{"id":2}'):
            shop.site.undo(answer)
        committer.join()


def test_a_changed_type_matters_only_if_the_rows_no_longer_fit(shop):
    updated, deleted = shop.execute("UPDATE orders SET total = 0"), shop.execute("DELETE FROM items")
    shop.run("ALTER TABLE orders ALTER total TYPE bigint; ALTER TABLE items ALTER sku TYPE varchar(2)")
    shop.site.undo(updated)
    with shop.untouched("schema_changed", "items.sku"):
        shop.site.undo(deleted)


def test_a_wider_type_does_not_hide_a_later_edit(shop):
    answer = shop.execute("UPDATE orders SET total = 0")
    shop.run("ALTER TABLE orders ALTER total TYPE bigint; UPDATE orders SET status = 'sent' WHERE id = 1")
    with shop.untouched("changed_since", "a merge would work"):
        shop.site.undo(answer)


def test_a_key_of_an_extensions_type_is_found_again(postgres):
    script = "CREATE EXTENSION ltree; CREATE TABLE tree (path ltree PRIMARY KEY); INSERT INTO tree VALUES ('a.b')"
    postgres.create(script, ["tree"])
    assert postgres.round_trip("DELETE FROM tree")["row_count"] == 1


def test_a_query_that_ends_connections_harms_no_later_call(postgres):
    postgres.create("CREATE TABLE notes (id integer PRIMARY KEY)", ["notes"])
    with postgres.untouched("unavailable"):
        postgres.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user")
    assert postgres.execute("INSERT INTO notes VALUES (1)")["status"] == "done"
    assert postgres.query("SELECT id FROM notes")["rows"] == [[1]]


def test_a_password_comes_from_a_variable_that_must_be_set(postgres, monkeypatch):
    postgres.run("CREATE TABLE notes (id integer PRIMARY KEY); ALTER TABLE notes ENABLE ROW LEVEL SECURITY")
    postgres.tables = ["notes"]
    postgres.configure(url=postgres.urls["url"].replace("swordfish", "$SHOP_PASSWORD"))
    assert "SHOP_PASSWORD, which isn't set" in postgres.attach(status=4)
    monkeypatch.setenv("SHOP_PASSWORD", "a@b/c%")
    assert "Row security is on for public.notes" in postgres.attach()
    assert postgres.execute("DELETE FROM notes")["status"] == "unchanged"


def test_giving_an_orphan_its_parent_is_known_to_be_final(postgres):
    script = """
        CREATE TABLE parents (id integer PRIMARY KEY);
        CREATE TABLE children (id integer PRIMARY KEY, parent integer); INSERT INTO children VALUES (1, 9);
        ALTER TABLE children ADD FOREIGN KEY (parent) REFERENCES parents NOT VALID
    """
    postgres.create(script, ["parents"])
    postgres.round_trip("INSERT INTO parents VALUES (8)")
    held = postgres.execute("INSERT INTO parents VALUES (9)")
    assert (held["status"], "foreign key" in held["cannot_undo"]) == ("held", True)
