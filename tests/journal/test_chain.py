import json

import pytest

from checkrein.journal.entries import hash_header
from tests.support import racers
from tests.support.processes import race
from tests.support.site import ADMIN, refused


@pytest.fixture
def written(site):
    """Six entries: three calls, each with its outcome."""
    for server in "abc":
        site.create_mute(server_name=server)
    return site


@pytest.mark.parametrize("table", ["journal_entries", "journal_pages"])
def test_the_database_itself_rejects_rewriting(written, table):
    on_sqlite = written.app.store.engine.name == "sqlite"
    other = f"REPLACE INTO {table} SELECT * FROM {table}" if on_sqlite else f"TRUNCATE {table}"
    for statement in (f"UPDATE {table} SET seq = seq", f"DELETE FROM {table}", other):
        with refused("unavailable", "append-only"):
            written.sql(statement)


def test_processes_appending_at_once_never_fork_the_chain(site):
    assert race(site.locations, 4, racers.create_mutes, 25) == ["done"] * 4
    found = site.app.verify()
    assert (found.problem, found.entries) == (None, 200)


def move(old, new):
    return f"UPDATE journal_entries SET seq = {new} WHERE seq = {old}"


@pytest.mark.parametrize(
    ("statements", "bad_entry", "phrase"),
    [
        (["UPDATE journal_entries SET header = replace(header, 'triage', 'other') WHERE seq = 3"], 3, "edited"),
        (["DELETE FROM journal_entries WHERE seq = 3"], 3, "missing"),
        (["DELETE FROM journal_entries WHERE seq = 1"], 1, "missing"),
        (["DELETE FROM journal_entries WHERE seq = 6"], 6, "cut"),
        ([move(3, 99), move(4, 3), move(99, 4)], 3, "out of order"),
        (["INSERT INTO journal_entries SELECT 7, header, hash FROM journal_entries WHERE seq = 2"], 7, "out of order"),
        (["UPDATE journal_pages SET data = replace(data, 'DiskFull', 'Other') WHERE seq = 4"], 4, "records"),
        (["UPDATE journal_pages SET data = replace(data, 'DiskFull', 'Other') WHERE seq = 3"], 3, "arguments"),
        (["UPDATE journal_pages SET position = 7 WHERE seq = 4"], 4, "records"),
        (["INSERT INTO journal_pages VALUES (99, 0, '[]')"], 99, "doesn't exist"),
        (["DELETE FROM journal_pages WHERE seq = 4"], 4, "records"),
        (["INSERT INTO journal_pages VALUES (3, 0, '[]')"], 3, "records"),
    ],
)
def test_verify_names_the_first_bad_entry(written, statements, bad_entry, phrase):
    written.tamper(*statements)
    found = written.app.verify()
    assert found.bad_entry == bad_entry
    assert phrase in found.problem


def test_an_edit_with_a_fresh_hash_breaks_the_next_link(written):
    [(header,)] = written.sql("SELECT header FROM journal_entries WHERE seq = 3")
    forged = header.replace("triage", "other")
    written.tamper(f"UPDATE journal_entries SET header = '{forged}', hash = '{hash_header(forged)}' WHERE seq = 3")
    assert written.app.verify().bad_entry == 4


def test_a_tail_cut_cleanly_shows_against_a_noted_head(written):
    noted = written.app.verify().head
    written.create_mute(server_name="later")
    assert written.app.verify(noted).problem is None
    written.tamper(
        "DELETE FROM journal_entries WHERE seq > 4",
        "DELETE FROM journal_pages WHERE seq > 4",
        "UPDATE journal_head SET seq = 4, hash = (SELECT hash FROM journal_entries WHERE seq = 4)",
    )
    assert written.app.verify().problem is None
    assert "cut short" in written.app.verify(noted).problem


def test_export_gives_each_entry_with_its_records(written):
    lines = [json.loads(line) for line in written.cli("export").stdout.splitlines()]
    assert [line["event"] for line in lines] == ["action_called", "action_done"] * 3
    assert lines[0]["arguments"] == {"metric_name": "DiskFull", "server_name": "a"}
    assert lines[1]["records"][0]["after"] == written.mutes()[0]
    assert [line["previous_hash"] for line in lines[1:]] == [line["hash"] for line in lines[:-1]]


def test_the_lists_can_be_rebuilt_from_the_journal(written):
    written.undo(written.create_rule())
    with refused("too_broad"):
        written.call("create_mute_rule")
    written.app.switch.set(ADMIN, enabled=False)
    before = written.overview()
    written.sql("DELETE FROM changes", "DELETE FROM refusals", "DELETE FROM switches")
    written.cli("reindex")
    assert written.overview() == before
