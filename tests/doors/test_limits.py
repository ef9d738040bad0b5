"""Input past each limit, against processes whose memory and processor time are capped."""

import json
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import httpx2
import pytest

from checkrein.web import pacing
from tests.support.notes import Notes
from tests.support.served import MCP_HEADERS, Served, bearer, tool_call
from tests.support.shops import SQLiteShop
from tests.support.site import ASK, COMMAND, eventually, refused

DIFF = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n"


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def nested(depth):
    return reduce(lambda inner, _: {"a": inner}, range(depth), 1)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("review gate --diff /dev/zero --findings none.json", 2, "limit of 256 MiB"),
        ("review gate --diff a.diff --findings /dev/zero", 2, "limit of 64 MiB"),
        ("review gate --diff a.diff --findings many.json", 2, "limit of 100,000"),
        ("review gate --diff a.diff --findings deep.json", 3, "HOLD_FOR_HUMAN"),
        ("config check --config /dev/zero", 2, "1,000,000 characters"),
        ("config check --config deep.toml", 2, "isn't valid TOML"),
        ("config check --config dotted.toml", 2, "50 parts"),
        ("eval replay deep.json", 2, "deep.json"),
    ],
)
@pytest.mark.full
def test_an_endless_or_bottomless_file_is_refused(tmp_path, arguments, status, said):
    files = {
        "a.diff": DIFF,
        "dotted.toml": "a" + ".a" * 400_000 + " = 1",
        "none.json": "[]",
        "many.json": json.dumps([{"path": "a"}] * 100_001),
    }
    for name, text in (files | {"deep.json": '[{"a":' * 200_000, "deep.toml": "a = " + "[" * 500_000}).items():
        (tmp_path / name).write_text(text)
    done = subprocess.run(
        [*COMMAND, *arguments.split()], cwd=tmp_path, capture_output=True, text=True, preexec_fn=capped
    )
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done.stderr[-500:]


def test_a_server_refuses_what_is_past_each_limit_and_goes_on(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE numbers (n {id})", ["numbers"], max_rows=1000, statement_seconds=100)
    server, agent = site.enter_context(Served(site, preexec_fn=capped)), site.token("triage")
    admin = bearer(site.app.tokens.add("operator", "admin"))

    def complaint(tool="create_mute_rule", **arguments):
        return server.call(agent, tool, **{"evidence": "Noisy."} | arguments)["message"]

    assert "limit is 1,000,000" in complaint(reason="x" * 1_000_001)
    assert "10,000 characters" in complaint(server_name="a", evidence="x" * 10_001)
    assert "limit of 100 levels" in complaint(patterns=nested(120))
    numbers = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 200000)"
    assert "1,000" in complaint("execute_sql", database="shop", sql=f"{numbers} INSERT INTO numbers SELECT n FROM up")
    for path, headers in [("/mcp", MCP_HEADERS | bearer(agent)), ("/api/alerts", admin)]:
        headers |= {"Content-Type": "application/json"}
        assert server.http.post(path, content=b"[" * 2_000_000, headers=headers).status_code == 400
        try:
            status = server.http.post(path, content=(b" " * 2**20 for _ in range(8)), headers=headers).status_code
        except httpx2.TransportError:  # It may hang up before all of it is sent.
            status = 413
        assert status == 413
    assert server.call(agent, "create_mute_rule", server_name="a", evidence="Noisy.")["status"] == "created"
    assert (shop.rows("SELECT count(*) FROM numbers"), [line["level"] for line in server.logged]) == ([(0,)], ["info"])


def test_nesting_is_refused_just_past_the_limit(site):
    for depth, said in [(99, "patterns"), (100, "100 levels"), (5000, "100 levels")]:
        with refused("invalid", said):
            site.create_mute(patterns=nested(depth))


def test_an_agent_past_its_rate_is_told_to_wait_and_others_arent(site, monkeypatch):
    monkeypatch.setattr(pacing, "time", type("Stopped", (), {"monotonic": staticmethod(lambda: 0)}))
    site.configure("[server]\nrequests_per_second = 1")
    looping, other = site.http("agent", "looping"), site.http("agent", "other")
    answers = [
        client.post("/mcp", json=tool_call("get_mute_rules"), headers=MCP_HEADERS)
        for client in [looping] * 11 + [other]
    ]
    assert [answer.status_code for answer in answers] == [200] * 10 + [429, 200]
    assert (answers[10].headers["retry-after"], "1 requests a second" in answers[10].json()["message"]) == ("1", True)


def test_an_agent_with_many_slow_calls_cant_keep_a_person_from_the_switch(site, monkeypatch):
    monkeypatch.setattr(pacing, "MOST_AT_ONCE", 45)
    notes, released, begun = Notes(), threading.Event(), []
    monkeypatch.setattr(
        notes, "plan", lambda *given, plan=notes.plan: (begun.append(1), released.wait(120), plan(*given))[2]
    )
    site.configure(ASK, [notes])
    agent, admin = site.http("agent"), site.http("admin")

    def write(number):
        call = tool_call("write_note", name=str(number), text="a", evidence="Why not.")
        return agent.post("/mcp", json=call, headers=MCP_HEADERS, timeout=120)

    with ThreadPoolExecutor(46) as pool:
        try:
            writes = [pool.submit(write, number) for number in range(46)]
            eventually(lambda: len(begun) >= 40 and any(one.done() for one in writes), 120)
            assert admin.put("/api/agent-changes/switch", json={"enabled": False}).status_code == 200
        finally:
            released.set()
    assert (sorted(one.result().status_code for one in writes), site.changes()) == ([200] * 45 + [429], [])
