import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import pytest

from checkrein.journal import export
from tests.support.site import ADMIN, COMMAND, refused


def exported(site, *options):
    return [json.loads(line) for line in site.cli("export", *options).stdout.splitlines()]


def test_after_gives_exactly_the_rest(site):
    for name in "abc":
        site.create_mute(server_name=name)
    whole = exported(site)
    for after in range(len(whole) + 1):
        assert exported(site, "--after", str(after)) == whole[after:]
    assert "ends at entry 6" in site.cli("export", "--after", "7", status=1).stderr


def test_a_gap_that_retention_left_is_never_passed_over(sqlite_site):
    site = sqlite_site
    for enabled in (False, True, False):
        site.app.switch.set(ADMIN, enabled=enabled)
    site.app.retention.prune(ADMIN.actor, datetime.now(UTC))
    assert "entries 2 to 3" in site.cli("export", "--after", "1", status=1).stderr
    assert [entry["event"] for entry in exported(site, "--after", "3")] == ["checkpoint"]


def test_following_busy_writers_skips_and_repeats_nothing(site, monkeypatch):
    monkeypatch.setattr(export, "FOLLOW_SECONDS", 0.001)
    agents = [site.caller(f"agent-{number}").agent for number in range(4)]
    following = export.follow_entries(site.app.store, site.app.ledger.journal, 0)
    with ThreadPoolExecutor(4) as pool:
        for number in range(40):
            pool.submit(site.create_mute, agent=agents[number % 4], server_name=str(number))
        followed = list(islice(following, 80))
    following.close()
    assert followed == list(site.app.export())


@pytest.mark.full
def test_follow_prints_each_entry_at_once_and_ends_cleanly(sqlite_site):
    sqlite_site.create_mute()
    command = [*COMMAND, "export", "--after", "1", "--follow"]
    with subprocess.Popen(command, env=sqlite_site.environment, stdout=subprocess.PIPE) as process:
        try:
            seen = [json.loads(process.stdout.readline())["id"]]
            sqlite_site.app.switch.set(ADMIN, enabled=False)
            seen.append(json.loads(process.stdout.readline())["id"])
        finally:
            process.send_signal(signal.SIGTERM)
    assert (seen, process.returncode) == (["2", "3"], 0)


def test_a_follower_that_is_kept_waiting_keeps_no_snapshot_open(sqlite_site, monkeypatch):
    site = sqlite_site
    monkeypatch.setattr(export, "RECORDS_AT_A_TIME", 3)
    *_, last = (site.create_mute(server_name=name) for name in ("a", "b", "zanzibar"))
    with closing(export.follow_entries(site.app.store, site.app.ledger.journal, 0)) as following:
        followed = [next(following)]
        assert "message" not in site.app.corrections.erase(ADMIN, last["change_id"])
        followed += islice(following, 6)
    assert followed == list(site.app.export())


def test_a_follower_gets_the_entries_before_a_damaged_one(sqlite_site):
    sqlite_site.create_mute()
    sqlite_site.tamper("UPDATE journal_entries SET header = '' WHERE seq = 2")
    following = export.follow_entries(sqlite_site.app.store, sqlite_site.app.ledger.journal, 0)
    assert next(following)["id"] == "1"
    with refused("unavailable", "Entry 2"):
        next(following)
