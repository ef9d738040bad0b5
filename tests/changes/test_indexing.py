"""The search index is written in batches, and search gives the same wherever those end."""

from datetime import UTC, datetime, timedelta

import pytest

from checkrein.changes.history import corrections
from checkrein.changes.search import indexer, indexing
from checkrein.changes.search.backlog import read_backlog
from checkrein.changes.search.indexing import index_backlog
from checkrein.errors import Unavailable
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, ASK, refused


def found(site, search, **selection):
    return [change["id"] for change in site.changes(search=search, **selection)]


def index_of(site):
    rows = site.sql("SELECT id, terms FROM search_terms")
    return {id_: set(terms.split()) for id_, terms in rows}, sorted(site.sql("SELECT * FROM change_events"))


def waiting(site):
    with site.app.store.read() as transaction:
        backlog = read_backlog(transaction)
    return backlog.reached - backlog.after


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(indexing, "_PAUSE_SECONDS", 0)


@pytest.mark.parametrize("batch", [1, 3])
def test_the_index_is_the_same_wherever_batches_end(site, monkeypatch, batch):
    site.undo(site.create_mute())
    site.edit("create_mute_rule", server_name="db1")
    site.configure(ASK)
    site.approve(site.create_rule())
    with refused("not_found"):
        site.call("drop_everything")
    with monkeypatch.context() as in_small_batches:
        in_small_batches.setattr(indexing, "ENTRIES_AT_A_TIME", batch)
        index_backlog(site.app.store)
    written = index_of(site)
    site.app.reindex()
    assert (len(written[0]), waiting(site), index_of(site)) == (5, 0, written)


def test_pages_run_in_order_through_the_backlog_and_the_index(site):
    site.configure(ASK)
    held = [site.set_override(1, server=f"db{number}") for number in range(7)]
    index_backlog(site.app.store)
    for late in held[::2]:
        site.approve(late)
    held += [site.set_override(1, server=f"db{number}") for number in range(7, 10)]
    for limit in (1, 2, 4):
        ids, cursor = [], None
        while cursor or not ids:
            page = site.overview(search="threshold", limit=limit, cursor=cursor)
            ids, cursor = ids + [change["id"] for change in page["changes"]], page["next_cursor"]
        assert ids == [change["change_id"] for change in reversed(held)]


def test_a_process_with_no_background_loop_keeps_the_backlog_short(site, monkeypatch):
    def waiting_after(_answer):
        site.app.indexer.wait()
        return waiting(site)

    monkeypatch.setattr(indexer, "ENTRIES_BETWEEN_RUNS", 8)
    site.configure(ASK)
    held = [site.set_override(1, server=f"db{number}") for number in range(12)]
    assert 2 < max(waiting_after(site.approve(one)) for one in held) < 8
    monkeypatch.setattr(indexer, "ENTRIES_BETWEEN_RUNS", 1000)
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id}, price integer)", ["products"])
    shop.run(f"INSERT INTO products VALUES {', '.join(f'({number}, 7)' for number in range(2000))}")
    assert waiting_after(change := shop.execute("UPDATE products SET price = 8")) <= 1
    assert waiting_after(site.undo(change)) == 0


def test_wordy_calls_are_indexed_sooner_and_in_smaller_batches(site):
    for number in range(4):
        site.create_mute(server_name=f"db{number}", evidence=" ".join(f"word{n}" for n in range(1000)))
    with site.app.store.read() as transaction:
        assert len(read_backlog(transaction, 2000, 20_000).documents) == 2
    site.app.close()
    site.configure("")
    assert waiting(site) == 0


def test_a_change_is_answered_and_found_though_indexing_fails(site, monkeypatch, caplog):
    def fail(*_):
        raise Unavailable("The disk is full.")

    monkeypatch.setattr(indexer, "ENTRIES_BETWEEN_RUNS", 2)
    monkeypatch.setattr(indexing, "_store", fail)
    change = site.create_mute(reason="zanzibar")
    site.app.indexer.wait()
    assert (change["status"], found(site, "zanzibar")) == ("created", [change["change_id"]])
    assert "The disk is full" in caplog.text


def test_an_erasure_takes_its_words_out_of_the_index_as_it_commits(site, monkeypatch):
    def die(_store):
        raise KeyboardInterrupt

    change = site.create_mute(reason="zanzibar")
    index_backlog(site.app.store)
    monkeypatch.setattr(corrections, "purge", die)
    with pytest.raises(KeyboardInterrupt):
        site.app.corrections.erase(ADMIN, change["change_id"])
    assert ("zanzibar" in repr(index_of(site)), found(site, "noisy")) == (False, [change["change_id"]])


@pytest.mark.parametrize("removal", ["erase", "prune"])
def test_a_batch_that_was_read_before_a_removal_doesnt_bring_its_words_back(site, monkeypatch, removal):
    change = site.create_mute(reason="zanzibar")

    def read_and_be_overtaken(*arguments):
        batch = read_backlog(*arguments)
        monkeypatch.setattr(indexing, "read_backlog", read_backlog)
        if removal == "erase":
            site.app.corrections.erase(ADMIN, change["change_id"])
        else:
            site.app.retention.prune("person:operator", datetime.now(UTC) + timedelta(seconds=5))
        return batch

    monkeypatch.setattr(indexing, "read_backlog", read_and_be_overtaken)
    index_backlog(site.app.store)
    assert (waiting(site), "zanzibar" in repr(index_of(site))) == (0, False)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE journal_pages SET data = '[1'",
        "UPDATE journal_pages SET data = '[1]'",
        'UPDATE journal_pages SET data = replace(data, \'"fields":[\', \'"fields":["name",\')',
        "UPDATE journal_entries SET header = replace(header, '\"entries\"', '\"entrie3\"')",
        'UPDATE journal_entries SET header = replace(header, \'"summary"\', \'"summary":7,"other"\')',
    ],
)
def test_a_damaged_entry_in_the_backlog_hides_no_other(site, damage):
    site.create_mute()
    site.app.corrections.erase(ADMIN, site.set_override(1)["change_id"])
    site.tamper(damage)
    sound = site.create_mute(server_name="zanzibar")["change_id"]
    assert found(site, "zanzibar") == [sound]
    index_backlog(site.app.store)
    assert (found(site, "zanzibar"), waiting(site)) == ([sound], 0)
    assert "Entry" in site.cli("verify", status=1).output


def test_a_damaged_head_doesnt_keep_verify_from_naming_it(site):
    site.create_mute()
    site.tamper("DELETE FROM journal_head")
    assert "Run: checkrein verify" not in site.cli("verify", status=1).output
    assert len(site.cli_json("changes")["changes"]) == 1
