"""What a change costs on a PostgreSQL that is some way off, and whom it keeps waiting."""

from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from checkrein.changes.gate.request import Caller
from checkrein.changes.target import Call, Scope
from checkrein.store import dialects
from checkrein.targets.alerting.tables import deliveries
from tests.support.relay import Relay
from tests.support.site import Site, refused

_HEAD_IS_HELD = """SELECT count(*) > 0 FROM pg_locks WHERE relation = 'journal_head'::regclass AND mode = 'RowShareLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
_INSERT = deliveries.insert()


@pytest.fixture
def url(postgresql):
    with postgresql.database() as url:
        yield url


@pytest.fixture
def site(url, tmp_path, monkeypatch):
    monkeypatch.setattr(dialects, "LOCK_WAIT_SECONDS", 0.2)
    with Site(url, tmp_path) as site:
        yield site


def test_a_change_takes_four_round_trips_and_holds_the_head_for_one(url, tmp_path):
    with closing(Relay(url)) as relay, Site(relay.url, tmp_path) as site, psycopg.connect(url) as watcher:
        caller, held = Caller(site.caller().agent, connection="a session"), []
        relay.before_trip = lambda: held.append(watcher.execute(_HEAD_IS_HELD).fetchone()[0])
        mute = site.app.gate.call(caller, "create_mute_rule", {"server_name": "a", "evidence": "Noisy."})["mute_rule"]
        site.app.gate.call(caller, "update_mute_rule", {"id": mute["id"], "reason": "b", "evidence": "Noisy."})
        assert held == [False, False, False, True] * 2
        relay.before_trip = lambda: None


def test_a_row_that_cant_be_loaded_doesnt_spoil_its_connection(site):
    site.app.store.engine.dispose()
    with refused("unavailable"), site.app.store.write() as transaction:
        transaction.send(sa.text("SELECT 'infinity'::timestamptz"))
        transaction.run(sa.text("SELECT 42"))
    assert site.create_mute()["status"] == "created"


def test_a_tool_keeps_waiting_only_those_who_want_its_setting(site):
    mute, rule = site.create_mute(), site.create_rule("Old")["custom_rule"]
    one, target = {"id": mute["mute_rule"]["id"]}, site.app.current().registry.target("alerting")
    override = {"key": "cpu", "server": "db1", "value": 1}
    rivals = [
        ("create_mute_rule", {"server_name": "a"}, lambda: site.call("create_mute_rule", server_name="A")),
        ("update_mute_rule", one | {"reason": "a"}, lambda: site.call("delete_mute_rule", **one)),
        ("update_mute_rule", one | {"reason": "a"}, lambda: site.undo(mute)),
        ("delete_mute_rule", one, site.create_mute),
        ("update_custom_alert_rule", {"id": rule["id"], "name": "New"}, lambda: site.create_rule("New")),
        ("update_custom_alert_rule", {"id": rule["id"], "name": "New"}, lambda: site.create_rule("Old")),
        ("set_alert_threshold_override", override, lambda: site.set_override(2)),
    ]
    for number, (tool, arguments, rival) in enumerate(rivals):
        with site.app.store.write(commit=False) as transaction:
            with target.plan(Call(tool, arguments), scope := Scope("agent:other", transaction)) as plan:
                target.apply(plan, scope)
            transaction.clock()
            assert site.set_override(number, server="db2")["status"] in ("created", "updated")
            with refused("unavailable", "lock timeout"):
                rival()


def test_nothing_commits_with_a_statement_that_was_sent_and_failed(site):
    with refused("unavailable", "duplicate key"), site.app.store.write() as transaction:
        for kind in ("a", "b", "a"):
            transaction.send(_INSERT, kind=kind, state="{}")
    with refused("unavailable", "duplicate key"), site.app.store.write() as transaction:
        transaction.send(_INSERT, kind="a", state="{}")
        with pytest.raises(sa.exc.DBAPIError):
            transaction.run(_INSERT, kind="a", state="{}")
    assert site.sql("SELECT * FROM alert_deliveries") == []
    assert site.create_mute()["status"] == "created"


def test_connections_that_were_lost_while_idle_cost_no_call(site, postgresql, url):
    with site.app.store.read() as first, site.app.store.write() as second, site.app.store.read() as third:
        for transaction in (first, second, third):
            transaction.clock()
    others = f"FROM pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}'"
    postgresql.execute(f"SELECT pg_terminate_backend(pid, 10000) {others}")
    assert site.create_mute()["status"] == "created"
    assert len(site.changes()) == 1


def test_a_connection_that_is_lost_in_a_transaction_isnt_replaced(site, postgresql):
    for code, ending in (("unavailable", lambda transaction: transaction.clock()), ("result_unknown", lambda _: None)):
        with refused(code), site.app.store.write() as transaction:
            pid = transaction.value(sa.text("SELECT pg_backend_pid()"))
            postgresql.execute(f"SELECT pg_terminate_backend({pid}, 10000)")
            transaction.send(_INSERT, kind="a", state="{}")
            ending(transaction)
    assert site.sql("SELECT * FROM alert_deliveries") == []
