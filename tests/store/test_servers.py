"""Three servers on one PostgreSQL, with no request bound to any of them."""

import itertools
import json
import queue
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.served import Served, bearer
from tests.support.serving import serving
from tests.support.site import eventually

CONFIG = """
[[policy]]
agent = "careful"
decision = "ask"

[agents.thrifty]
changes_per_hour = 10

[notify]
urls = ["json{channel}"]
"""


@pytest.mark.parametrize("store_url", ["postgresql"], indirect=True)
def test_they_share_one_chain_switch_budget_and_sign_in_and_losing_one_loses_nothing(site):
    notices = queue.Queue()
    channel = site.enter_context(serving(lambda asked: notices.put(asked.json) or (200, {})))
    site.configure(CONFIG.format(channel=channel.removeprefix("http")))
    servers = [site.enter_context(Served(site)) for _ in range(3)]
    tokens = {name: site.token(name) for name in ("careful", "thrifty", "busy")}
    admin = bearer(site.app.tokens.add("operator", "admin"))
    assert all(server.http.get("/healthz").is_success for server in servers)

    def mute(number, agent):
        arguments = {"server_name": f"{agent}-{number}", "evidence": "Noisy."}
        try:
            return servers[number % 3].call(tokens[agent], "create_mute_rule", **arguments)
        except httpx2.TransportError:
            return {"status": "lost"}

    with ThreadPoolExecutor(9) as pool:
        spent = Counter(answer.get("code") for answer in pool.map(mute, range(30), itertools.repeat("thrifty")))
    assert (spent, len({change["run"] for change in site.changes()})) == ({None: 10, "over_budget": 20}, 1)

    link = f"/sign-in?code={site.app.sign_ins.new_link_code('colleague')}"
    [session] = servers[0].http.get(link, headers={"Host": "localhost"}).cookies.values()
    signed_in = {"Host": "localhost", "Cookie": f"checkrein={session}"}
    assert [server.http.get("/api/agent-changes", headers=signed_in).status_code for server in servers] == [200] * 3
    assert servers[1].http.get(link).status_code == 401

    held = [mute(number, "careful")["change_id"] for number in range(3)]
    heard = [notices.get(timeout=60)["title"] for _ in held]
    with ThreadPoolExecutor(3) as pool:
        approvals = pool.map(
            lambda server: server.http.put(f"/api/agent-changes/{held[0]}/approve", headers=admin), servers
        )
        assert sorted(response.status_code for response in approvals) == [200, 409, 409]

    servers[2].http.put("/api/agent-changes/switch", json={"enabled": False}, headers=admin)
    assert [mute(number, "busy")["code"] for number in range(3)] == ["actions_off"] * 3
    servers[1].http.put("/api/agent-changes/switch", json={"enabled": True}, headers=admin)

    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(mute, range(150), itertools.repeat("busy"))
        eventually(lambda: len(site.changes(agent="busy")) >= 15)
        servers[0].process.kill()
        answers = list(answers)
    acknowledged = [answer for answer in answers if answer["status"] == "created"]
    journaled = {change["id"] for change in site.changes(agent="busy", limit=1000)}
    assert len(acknowledged) >= 100
    assert {answer["change_id"] for answer in acknowledged} <= journaled
    assert len(journaled) == json.dumps(site.mutes()).count('"server_name": "busy-')
    assert (
        servers[1]
        .http.put(f"/api/agent-changes/{answers[0].get('change_id') or min(journaled)}/undo", headers=admin)
        .is_success
    )
    assert (site.app.verify().problem, len(set(heard)), notices.empty()) == (None, 3, True)
