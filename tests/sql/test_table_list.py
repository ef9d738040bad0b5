"""Globs and exclusions in `tables`, and the tables that nothing can list."""

import pytest

from tests.support.shops import SCHEMA, SETTINGS
from tests.support.site import Site, refused


def described(shop):
    return [table["name"] for table in shop.site.read("describe_tables", database="shop")["tables"]]


def test_a_glob_lists_tables_and_an_exclusion_takes_them_out(empty):
    empty.create(f"{SCHEMA} CREATE VIEW big AS SELECT * FROM orders", ["!pay*", "*"], **SETTINGS)
    assert described(empty) == ["customers", "items", "orders", "reviews"]
    assert empty.round_trip("DELETE FROM customers")["row_count"] == 9
    for sql in ("SELECT * FROM payroll", "SELECT api_key FROM customers", "SELECT * FROM big"):
        with refused("not_allowed"):
            empty.query(sql)


def test_a_table_that_a_migration_adds_is_closed_until_the_next_attach(empty):
    empty.create(SCHEMA, ["*"])
    empty.run("CREATE TABLE tokens (id integer PRIMARY KEY)")
    for tool, sql in ((empty.query, "SELECT * FROM tokens"), (empty.execute, "INSERT INTO tokens VALUES (1)")):
        with refused("not_allowed", "tokens"):
            tool(sql)
    assert "matches tokens, which agents can't use until" in empty.site.cli("config", "check").output
    assert "Writable: tokens" in empty.attach()
    assert "tokens" not in empty.site.cli("config", "check").output
    empty.round_trip("INSERT INTO tokens VALUES (1)")


def test_a_secret_in_a_misspelt_table_closes_the_database(empty):
    empty.create(SCHEMA, ["*"])
    empty.configure(secret=["custmers.api_key"])
    with refused("invalid", "custmers.api_key"):
        empty.query("SELECT api_key FROM customers")
    assert "custmers.api_key" in empty.attach(status=2)


def test_a_glob_keeps_to_its_schema(postgres):
    script = "CREATE SCHEMA billing; CREATE TABLE billing.bills (id {id}); CREATE TABLE notes (id {id})"
    postgres.create(script, ["*"])
    for tables, names in (
        (["*"], ["notes"]),
        (["billing.*"], ["billing.bills"]),
        (["*.*"], ["billing.bills", "notes"]),
    ):
        postgres.configure(tables=tables)
        postgres.attach()
        assert described(postgres) == names


@pytest.mark.parametrize("schema", ["public", "checkrein"])
def test_a_store_in_the_same_database_is_never_listed_and_outlives_detach(postgres, tmp_path, schema):
    postgres.create("CREATE TABLE notes (id {id})", ["*.*"])
    postgres.run(f"ALTER DATABASE {postgres.name} SET search_path = {schema}")
    with Site(postgres.owner_url, tmp_path / "other") as other:
        other.create_mute()
        assert postgres.attach().count("Writable") == 1
        postgres.configure(tables=["notes", f"{schema}.journal_entries"])
        assert "part of a Checkrein store" in postgres.attach(status=2)
        assert ("Kept: the schema checkrein" in postgres.detach()) == (schema == "checkrein")
        assert (len(other.changes()), other.app.verify().problem) == (1, None)
    postgres.configure(tables=["notes"])
    postgres.attach()
    postgres.round_trip("INSERT INTO public.notes DEFAULT VALUES")


def test_a_sqlite_store_cannot_be_read_without_attaching_either(lite):
    lite.tables = ["*", "Principals"]
    lite.configure(url=lite.site.locations.store)
    for table in ("principals", "journal_entries"):
        with refused("not_allowed"):
            lite.query(f"SELECT * FROM {table}")
