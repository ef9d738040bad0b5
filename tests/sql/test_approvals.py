"""What a person approves is what runs."""

import pytest

from tests.support.site import ASK, refused

SCHEMA = """
CREATE TABLE rates (id integer PRIMARY KEY, factor integer, until text DEFAULT '9999');
CREATE TABLE products (id {id}, price integer, seen text, made text DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE tags (id {id}, product integer REFERENCES products);
INSERT INTO rates (id, factor) VALUES (1, 9);
INSERT INTO products (id, price) VALUES (1, 20);
"""
NOW = "CAST(CURRENT_TIMESTAMP AS text)"


@pytest.fixture
def shop(empty):
    empty.create(SCHEMA, ["rates", "products", "tags"], more=ASK)
    return empty


def test_a_value_that_comes_from_other_rows_must_be_the_one_shown(shop):
    held = [
        shop.execute(sql)
        for sql in (
            "UPDATE products SET price = price * (SELECT factor FROM rates)",
            f"UPDATE products SET price = (SELECT factor FROM rates WHERE until > {NOW}), seen = {NOW}",
            f"UPDATE products SET price = CASE WHEN until > {NOW} THEN factor END FROM rates",
            "INSERT INTO products (price) SELECT factor FROM rates",
            "INSERT INTO products (id, price) SELECT factor, 1 FROM rates",
            "INSERT INTO products SELECT factor, 1, NULL, NULL FROM rates",
        )
    ]
    shop.run("UPDATE rates SET factor = 2")
    for answer in held:
        with shop.untouched("changed_since", "no longer matches its preview"):
            shop.site.approve(answer)


def test_generated_keys_clocks_and_random_values_may_differ_and_are_marked(shop):
    statements = [
        "INSERT INTO products (price, seen) SELECT factor, CAST(random() AS text) FROM rates",
        "INSERT INTO tags (product) SELECT max(id) FROM products",
    ]
    held = shop.site.call("execute_sql", database="shop", statements=statements)
    [entry] = [entry for entry in shop.site.app.export() if entry["event"] == "action_held"]
    marked = {one["scope"]["table"]: one["fields"] for one in entry["details"]["volatile"]}
    assert marked == {"products": ["id", "made", "seen"], "tags": ["id", "product"]}
    shop.run("INSERT INTO products (price) VALUES (1); INSERT INTO tags (product) VALUES (1)")
    assert shop.site.approve(held)["summary"] == "products: 1 inserted; tags: 1 inserted"


def test_what_a_trigger_stamps_or_logs_may_differ(shop):
    shop.trigger("stamp", "UPDATE OF price", "products", "UPDATE products SET seen = CAST(random() AS text)")
    shop.trigger("log", "UPDATE OF price", "products", "INSERT INTO tags (product) VALUES (NULL)")
    held = shop.execute("UPDATE products SET price = 1")
    shop.run("INSERT INTO tags (product) VALUES (1)")
    assert shop.site.approve(held)["result"] == "done"


def test_a_busy_database_is_busy_and_the_call_can_still_be_approved(shop):
    shop.configure(ASK, lock_seconds=0.05)
    held = shop.execute("UPDATE products SET price = 1")
    with shop.connect() as application:
        application.execute("BEGIN")
        application.execute("UPDATE products SET price = price")
        with refused("timed_out", "is busy", "still held"):
            shop.site.approve(held)
    assert shop.site.approve(held)["result"] == "done"


def test_a_clock_does_not_excuse_what_a_function_reads_from_other_rows(postgres):
    function = "CREATE FUNCTION rate_at(timestamptz) RETURNS integer LANGUAGE sql AS 'SELECT factor FROM rates'"
    postgres.create(SCHEMA + function, ["rates", "products"], more=ASK)
    held = postgres.execute("UPDATE products SET price = price * rate_at(now()), seen = date_trunc('us', now())")
    postgres.run("UPDATE rates SET factor = 2")
    with postgres.untouched("changed_since", "no longer matches its preview"):
        postgres.site.approve(held)
    held = postgres.execute("UPDATE products SET price = rate_at(now()), seen = date_trunc('us', now())")
    assert postgres.site.approve(held)["result"] == "done"
