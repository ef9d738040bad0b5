"""Retention, erasure, key rotation, backup and restore."""

import base64
import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from checkrein.changes.history import retention
from checkrein.journal.entries import hash_header
from tests.support.site import ADMIN, ASK, Site, alert, refused

SECRET = "postgresql://app:hunter2-hunter2@db/app"


def prune(site, before=None, *options, status=0):
    before = before or datetime.now(UTC)
    return site.cli_json("store", "prune", "--before", before.isoformat(), "--yes", *options, status=status)


def is_sound(site):
    return site.cli_json("verify")["status"] == "ok"


def test_retention_removes_a_prefix_in_batches_and_keeps_the_switch_and_later_undo(site, monkeypatch):
    monkeypatch.setattr(retention, "ENTRIES_AT_A_TIME", 3)
    site.caller("other")
    site.app.switch.set(ADMIN, enabled=False, agent="other")
    old = [site.create_mute(server_name=name) for name in "abc"]
    noted, cutoff = site.app.verify().head, datetime.now(UTC)
    recent = site.create_rule()
    assert (prune(site, cutoff, "--dry-run")["entries"], len(site.changes())) == (7, 4)
    assert prune(site, cutoff) == {"status": "pruned", "entries": 7, "changes": 3, "stopped_at": None}
    assert (site.app.verify(noted).problem, prune(site, cutoff)["entries"], len(site.mutes())) == (None, 0, 3)
    before = site.overview()
    site.cli("reindex")
    assert (site.overview(), before["switch"]["agents_off"][0]["agent"]) == (before, "other")
    with refused("not_found"):
        site.undo(old[0])
    site.undo(recent)
    prune(site)
    assert (site.changes(), is_sound(site), site.create_rule()["status"], is_sound(site)) == ([], True, "created", True)


@pytest.mark.parametrize("how", ["held", "unknown", "undone since"])
def test_retention_stops_at_an_open_change(site, how):
    site.create_mute()
    site.configure(ASK * (how == "held"))
    opened = site.create_rule()
    cutoff = datetime.now(UTC)
    if how == "unknown":
        site.sql("UPDATE changes SET result = 'unknown' WHERE kind = 'custom_rule'")
    if how == "undone since":
        site.undo(opened)
    assert (prune(site, cutoff)["stopped_at"], len(site.changes()), is_sound(site)) == (opened["change_id"], 1, True)
    if how == "unknown":
        assert site.cli_json("settle", opened["change_id"], "--as", "done")["changes"][0]["result"] == "done"
        assert site.cli_json("settle", opened["change_id"], "--as", "failed", status=1)["code"] == "already_settled"
        assert (site.changes()[0]["can_undo"], prune(site)["stopped_at"]) == (False, None)


def test_removal_that_no_checkpoint_covers_is_rejected_or_found(site):
    site.create_mute()
    cutoff = datetime.now(UTC)
    site.create_rule()
    prune(site, cutoff)
    with refused("unavailable", "append-only"):
        site.sql("DELETE FROM journal_entries WHERE seq = 3")
    site.sql(
        "UPDATE journal_head SET pruned_to = 4",
        *(f"DELETE FROM journal_{name} WHERE seq <= 4" for name in ("pages", "entries")),
    )
    assert site.app.verify().problem == "Entry 3 is missing: no checkpoint covers its removal."
    assert prune(site, status=1)["code"] == "broken"


def test_retention_never_cuts_a_change_in_two_or_lowers_a_counter(site):
    site.create_mute(server_name="old")
    with refused("too_broad"):
        site.call("create_mute_rule")
    undone = site.create_mute()
    site.configure(ASK)
    site.create_rule()
    site.undo(undone)

    def counters():
        return [line for line in viewer.get("/metrics").text.splitlines() if "_total" in line]

    viewer = site.http("viewer")
    before = counters()
    assert (prune(site)["changes"], site.redo(undone)["status"], counters()) == (1, "redone", before)


def test_a_change_whose_undo_has_no_known_result_stays_until_that_is_settled(site):
    change_id = site.create_mute()["change_id"]
    site.sql("UPDATE changes SET restoring_by = 'person:operator'")
    assert (prune(site)["stopped_at"], site.cli_json("store", "erase", change_id, "--yes", status=1)["code"]) == (
        change_id,
        "still_open",
    )
    site.cli("settle", change_id, "--as", "failed")
    assert prune(site)["changes"] == 1


def test_erasing_beside_a_long_read_says_that_the_bytes_remain(sqlite_site):
    change_id = sqlite_site.create_mute()["change_id"]
    next(exporting := sqlite_site.app.export())
    assert "keeps their bytes" in sqlite_site.cli("store", "erase", change_id, "--yes").stdout
    exporting.close()


def test_a_store_that_was_only_opened_isnt_restored_into_and_a_missing_key_is_named(sqlite_site, tmp_path):
    backup = str(tmp_path / "backup.db")
    sqlite_site.cli("store", "backup", backup)
    assert sqlite_site.cli_json("store", "restore", backup, status=1)["code"] == "not_empty"
    sqlite_site.cli("verify", "--store", f"sqlite:///{backup}?mode=ro")
    sqlite_site.locations.key_file.unlink()
    assert (
        "never made anew"
        in sqlite_site.cli("store", "restore", backup, "--store", f"sqlite:///{tmp_path / 'new.db'}").stderr
    )


def test_retention_doesnt_remove_the_proof_of_tampering(site):
    site.create_mute()
    [(header,)] = site.sql("SELECT header FROM journal_entries WHERE seq = 2")
    site.create_rule()
    cutoff, forged = datetime.now(UTC), header.replace("triage", "other")
    site.tamper(f"UPDATE journal_entries SET header = '{forged}', hash = '{hash_header(forged)}' WHERE seq = 2")
    assert (prune(site, cutoff, status=1)["code"], len(site.changes())) == ("broken", 2)


def test_the_server_applies_the_configured_retention(sqlite_site, monkeypatch):
    site = sqlite_site
    with monkeypatch.context() as earlier:
        earlier.setattr("checkrein.store.sqlite.SQLite.clock", lambda *_: datetime.now(UTC) - timedelta(days=40))
        site.create_mute()
    site.create_rule()
    with refused("invalid", "undo_window_days"):
        site.configure("[changes]\nretention_days = 30")
    site.configure("[changes]\nretention_days = 30\nundo_window_days = 30")
    for _ in range(2):
        site.app.apply_retention()
    assert ([one["kind"] for one in site.changes()], site.events().count(("checkpoint", "server:retention"))) == (
        ["custom_rule"],
        1,
    )


def test_erasing_leaves_no_trace_of_the_records_and_ends_only_that_undo(site):
    other, erased = site.create_rule(), site.create_mute(reason="Jane Roe's laptop.")
    for reverse in (site.undo, site.redo, site.undo):
        reverse(erased)
    site.cli("store", "erase", erased["change_id"], stdin="n\n", status=1)
    assert "Jane Roe" in site.dump()
    site.cli("store", "erase", erased["change_id"], stdin="y\n")
    files = b"".join(path.read_bytes() for path in site.folder.glob("store.db*"))
    assert ("Jane Roe" in site.dump() + site.cli("export").stdout, b"Jane Roe" in files, is_sound(site)) == (
        False,
        False,
        True,
    )
    site.cli("reindex")
    with refused("not_undoable", "erased by person:operator"):
        site.redo(erased)
    assert (site.show(erased)["records"], site.undo(other)["status"]) == ([], "undone")
    assert site.cli_json("store", "erase", erased["change_id"], "--yes", status=1)["code"] == "already_erased"


def test_an_erasure_that_isnt_journaled_is_found_and_a_held_call_isnt_erased(site):
    site.create_mute()
    site.configure(ASK)
    assert site.cli_json("store", "erase", site.create_rule()["change_id"], "--yes", status=1)["code"] == "still_open"
    site.sql("INSERT INTO journal_erasures VALUES (2, 3)", "DELETE FROM journal_pages WHERE seq = 2")
    assert site.app.verify().bad_entry == 2


def test_after_a_rotation_old_secrets_open_with_the_new_key_alone_and_not_with_the_old(site):
    key_file = site.locations.key_file
    old_key, mute = key_file.read_text(), site.create_mute(reason=SECRET)["mute_rule"]
    deletion = site.call("delete_mute_rule", id=mute["id"])
    site.cli("store", "rotate-key")
    site.cli("settings", "create_mute_rule", json.dumps({"server_name": "later", "reason": SECRET}))
    assert [one["reason"] for one in site.mutes()] == [SECRET]
    new_key, kept = key_file.read_text().splitlines()
    assert (kept, key_file.stat().st_mode & 0o077, "$sealed$2$" in site.dump(), is_sound(site)) == (
        old_key.strip(),
        0,
        True,
        True,
    )
    key_file.write_text(old_key)
    assert "isn't the key" in site.cli("undo", deletion["change_id"], status=4).stderr
    assert "isn't the key" in site.cli("store", "rotate-key", status=4).stderr
    assert key_file.read_text() == old_key
    key_file.write_text(new_key)
    site.cli("undo", deletion["change_id"])
    assert [one["reason"] for one in site.mutes()] == [SECRET] * 2


def test_rotating_to_ones_own_key_leaves_the_file_alone(sqlite_site):
    site, key_file = sqlite_site, sqlite_site.locations.key_file
    change = site.create_mute(reason=SECRET)
    assert "in use" in site.cli("store", "rotate-key", "--own-key", status=2).stderr
    own = base64.b64encode(os.urandom(32)).decode()
    key_file.write_text(f"{own}\r\n{key_file.read_text()}")
    site.cli("store", "rotate-key", "--own-key")
    key_file.write_text(own)
    site.cli("undo", change["change_id"])


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
def test_a_backup_restores_into_either_store_and_undo_works_there(site, into, postgresql, tmp_path):
    site.create_mute(server_name="old")
    prune(site)
    change, erased, token = site.create_mute(reason=SECRET), site.create_rule(), site.token("remote")
    site.cli("store", "erase", erased["change_id"], "--yes")
    site.send_alerts(alert())
    backup = str(tmp_path / "back up?.db")
    head = site.cli_json("store", "backup", backup)["head"]
    assert "already exists" in site.cli("store", "backup", backup, status=2).stderr
    assert site.cli_json("store", "restore", backup, status=1)["code"] == "not_empty"
    written = Path(backup).read_bytes()
    with postgresql.database() as url:
        url = url if into == "postgresql" else f"sqlite:///{tmp_path / 'restored.db'}"
        assert site.cli_json("store", "restore", backup, "--store", url)["head"] == head
        with Site(url, site.folder) as restored:
            assert (restored.overview(), restored.app.tokens.authenticate(token).name) == (site.overview(), "remote")
            restored.send_alerts(alert(starts="2031-01-01T00:00:00Z"))
            assert (restored.show(change)["muted_alerts"], restored.undo(change)["status"]) == (2, "undone")
            assert (is_sound(restored), Path(backup).read_bytes()) == (True, written)


def test_what_isnt_a_backup_is_named_and_makes_no_store(sqlite_site, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database. " * 100)
    (tmp_path / "empty.db").touch()
    for name in ("notes.txt", "empty.db", "gone.db", "store.db"):
        restoring = ("store", "restore", str(tmp_path / name), "--store", f"sqlite:///{tmp_path / 'new.db'}")
        assert name in sqlite_site.cli(*restoring, status=2).stderr
    assert not (tmp_path / "new.db").exists()


def test_verify_and_export_show_progress_when_asked(sqlite_site):
    sqlite_site.create_mute()
    assert ["2 of 2" in sqlite_site.cli(command, "--progress").stderr for command in ("verify", "export")] == [
        True,
        True,
    ]
    assert sqlite_site.cli("export").stderr == ""
