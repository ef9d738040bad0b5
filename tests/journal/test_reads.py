import pytest
import tomli_w

from tests.support.shops import SQLiteShop
from tests.support.site import refused
from tests.support.upstreams import Agent, notes


def test_only_the_reads_that_were_chosen_are_journaled(sqlite_site):
    site, shop = sqlite_site, SQLiteShop(sqlite_site)
    shop.create("CREATE TABLE customers (id integer PRIMARY KEY, address text)", ["customers"])
    site.app.tokens.add("triage", "agent", acts_for="ada")
    shop.query("SELECT id FROM customers")
    shop.configure('[changes]\njournal_reads = ["query_*"]')
    site.mutes()
    shop.query("SELECT address FROM customers WHERE address <> 'password=hunter2hunter2'")
    [read] = [entry for entry in site.app.export() if entry["event"] == "read"]
    assert (read["actor"], read["details"]["tool"], read["details"]["acts_for"]) == ("agent:triage", "query_sql", "ada")
    assert read["arguments"]["sql"].startswith("SELECT address FROM customers")
    assert ("hunter2" in site.dump(), site.changes(), site.app.verify().problem) == (False, [], None)


def test_a_read_that_cant_be_journaled_isnt_answered(sqlite_site):
    sqlite_site.configure('[changes]\njournal_reads = "*"')
    sqlite_site.tamper("DELETE FROM journal_head")
    with refused("unavailable"):
        sqlite_site.mutes()


def test_a_dry_run_is_a_read_of_its_tool(sqlite_site):
    shop = SQLiteShop(sqlite_site)
    shop.create("CREATE TABLE customers (id integer PRIMARY KEY, address text, password text)", ["customers"])
    shop.run("INSERT INTO customers VALUES (1, 'Elm Street', '')")
    shop.configure('[changes]\njournal_reads = "*_sql"')
    assert "Elm Street" in repr(shop.execute("UPDATE customers SET address = '', password = 'tr0ub4dor'", dry_run=True))
    shop.execute("DELETE FROM customers")
    [read] = [entry for entry in sqlite_site.app.export() if entry["event"] == "read"]
    assert (read["details"]["tool"], read["arguments"]["dry_run"]) == ("execute_sql", True)
    assert "tr0ub4dor" not in sqlite_site.dump()


@pytest.mark.full
def test_an_upstreams_read_is_journaled_even_without_arguments(sqlite_site):
    site = sqlite_site
    site.configure(tomli_w.dumps({"changes": {"journal_reads": "n_echo"}, "upstreams": {"n": notes(site)}}))
    agent = Agent(site)
    for tool, arguments in (("n_echo", {}), ("n_echo", {"word": "a"}), ("n_environment", {})):
        agent.call(tool, **arguments)
    assert [entry["arguments"] for entry in site.app.export() if entry["event"] == "read"] == [{}, {"word": "a"}]
