from tests.support.shops import SQLiteShop
from tests.support.site import refused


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
