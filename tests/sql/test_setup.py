"""Attaching and detaching."""

import psycopg
import pytest

from tests.support.shops import SCHEMA, SETTINGS, TABLES
from tests.support.site import refused


def unattached(shop, script=SCHEMA, tables=TABLES):
    shop.run(script.replace("{id}", shop.generated_key))
    shop.tables = tables
    shop.configure(**SETTINGS)
    return shop


def test_detach_leaves_no_trace(empty):
    shop = unattached(empty)
    before = shop.definition()
    with refused("unavailable"):
        shop.execute("DELETE FROM items")
    shop.attach("--revoke-public")
    shop.attach()
    shop.round_trip("DELETE FROM items")
    shop.detach()
    assert shop.definition() == before
    assert "detached" in shop.detach()


def test_a_dry_run_prints_sql_that_a_dba_can_run(empty):
    shop = unattached(empty)
    before = shop.definition()
    script = shop.attach("--dry-run")
    assert (shop.definition(), "swordfish" in script) == (before, False)
    shop.run(script)
    assert shop.round_trip("DELETE FROM items")["row_count"] == 3


def test_a_table_with_no_key_is_reported_and_can_only_be_read(empty):
    report = empty.create("CREATE TABLE log (line text); INSERT INTO log VALUES ('a')", ["log"])
    assert "Read-only: log has no primary key" in report
    assert empty.query("SELECT line FROM log")["rows"] == [["a"]]
    with empty.untouched("not_allowed", "log"):
        empty.execute("DELETE FROM log")


@pytest.mark.parametrize(("table", "cause"), [("ordres", "ordres doesn't exist"), ("big", "big is a view")])
def test_what_cannot_be_supported_is_named(empty, table, cause):
    shop = unattached(empty, f"{SCHEMA} CREATE VIEW big AS SELECT * FROM orders", [*TABLES, table])
    assert cause in shop.attach(status=2)


def test_the_owners_login_is_not_kept_and_the_gates_cannot_write_by_itself(postgres):
    report = postgres.create(SCHEMA, TABLES, **SETTINGS)
    assert "Stays open: PUBLIC has TEMPORARY" in report
    assert "TEMPORARY" not in postgres.attach("--revoke-public")
    assert postgres.owner_url not in postgres.site.dump() + postgres.site.locations.config.read_text()
    for url in postgres.urls.values():
        for sql in ("DELETE FROM items", "CREATE TEMP TABLE t ()", "CREATE TABLE t ()", "TABLE payroll"):
            with psycopg.connect(url) as login, pytest.raises(psycopg.Error):
                login.execute(sql)


def test_a_login_with_more_rights_than_it_needs_is_refused(postgres):
    shop = unattached(postgres)
    shop.configure(url=shop.owner_url)
    assert "owns objects" in shop.attach(status=2)


def test_a_secret_that_was_configured_after_attaching_stops_the_tools(postgres):
    postgres.create(SCHEMA, TABLES)
    postgres.configure(**SETTINGS)
    for tool, sql in ((postgres.query, "TABLE customers"), (postgres.execute, "UPDATE customers SET name = api_key")):
        with refused("unavailable", "databases attach shop"):
            tool(sql)
    postgres.attach()
    with refused("not_allowed"):
        postgres.query("TABLE customers")
