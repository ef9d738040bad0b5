from pathlib import Path

import pytest
from mcp import MCPError
from mcp_types import JSONRPCError

from tests.support.site import ASK, alert
from tests.support.upstreams import Agent

CHANGES = "/api/agent-changes"
ROUTES = [
    ("GET", CHANGES, {"admin", "viewer"}),
    ("GET", f"{CHANGES}/1", {"admin", "viewer"}),
    ("GET", f"{CHANGES}/1/muted-alerts", {"admin", "viewer"}),
    ("GET", f"{CHANGES}/refusals", {"admin", "viewer"}),
    ("GET", f"{CHANGES}/switch", {"admin", "viewer"}),
    ("GET", "/api/settings/get_mute_rules", {"admin", "viewer"}),
    ("GET", "/", {"admin", "viewer"}),
    ("GET", "/changes/1/records", {"admin", "viewer"}),
    ("PUT", f"{CHANGES}/1/undo", {"admin"}),
    *(("PUT", f"{CHANGES}/{path}", {"admin"}) for path in ("1/redo", "1/approve", "1/deny", "rewind")),
    ("GET", "/rewind?run=run-1", {"admin"}),
    *(("GET", path, {"admin", "viewer"}) for path in ("/held", "/agents", "/run?run=run-1", "/api/agents")),
    ("GET", f"{CHANGES}/net-effect?run=run-1", {"admin", "viewer"}),
    ("GET", "/api/policy/explain?agent=a&tool=create_mute_rule", {"admin", "viewer"}),
    ("PUT", f"{CHANGES}/switch", {"admin"}),
    ("POST", "/api/settings/create_mute_rule", {"admin"}),
    ("POST", "/api/alerts", {"admin", "source"}),
    ("POST", "/mcp", {"agent"}),
]


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


def signed_in(site):
    browser = site.http()
    answer = browser.get("/sign-in", params={"code": site.app.sign_ins.new_link_code("operator")})
    assert answer.status_code == 303
    assert "HttpOnly" in answer.headers["set-cookie"]
    return browser


def test_each_route_admits_only_its_roles(site):
    site.create_mute()
    clients = {role: site.http(role) for role in ("viewer", "agent", "source", "admin")}
    nobody = site.http()
    for method, path, allowed in ROUTES:
        assert nobody.request(method, path).status_code == 401, path
        assert nobody.request(method, path, headers={"Authorization": "Bearer wrong"}).status_code == 401, path
        statuses = {role: client.request(method, path).status_code for role, client in clients.items()}
        assert {role for role, status in statuses.items() if status != 403} == allowed, path
        assert max(statuses.values()) < 500


def test_a_viewer_is_told_why_not(site):
    viewer = site.http("viewer")
    assert viewer.get(CHANGES).json()["can_decide"] is False
    assert "list-only" in viewer.put(f"{CHANGES}/switch", json={"enabled": False}).json()["message"]


def test_undo_answers_200_then_409_and_404_for_an_unknown_id(site):
    admin, path = site.http("admin", "operator"), f"{CHANGES}/{site.create_mute()['change_id']}/undo"
    assert admin.put(path, json={"dry_run": True}).json()["status"] == "would_undo"
    assert admin.put(path, params={"dry_run": "true"}).json()["status"] == "would_undo"
    assert admin.put(path, params={"dryrun": "true"}).status_code == 400
    assert admin.put(path).json()["status"] == "undone"
    again = admin.put(path)
    assert (again.status_code, again.json()["code"]) == (409, "already_undone")
    assert "person:operator" in again.json()["message"]
    assert admin.put(f"{CHANGES}/999/undo").status_code == 404


def test_the_list_is_the_same_as_the_command_lines(site):
    site.create_mute()
    assert site.http("admin").get(CHANGES).json() == site.cli_json("changes")


def test_muted_alerts_belong_to_mute_changes(site):
    mute, rule = site.create_mute(), site.create_rule()
    assert site.http("source").post("/api/alerts", json={"version": "4", "alerts": [alert()]}).json()["muted"] == 1
    viewer = site.http("viewer")
    assert viewer.get(f"{CHANGES}/{mute['change_id']}/muted-alerts").json()["alerts_returned"] == 1
    assert viewer.get(f"{CHANGES}/{rule['change_id']}/muted-alerts").status_code == 409


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b'{"enabled": "false"}', "enabled"),
        (b'{"enabled": 0}', "enabled"),
        (b"{}", "enabled"),
        (b'{"enabled": false, "why": 1}', "why"),
        (b"[]", "object"),
        (b"", "JSON"),
        (b"\xff", "JSON"),
        (b"[" * 100_000, "JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_switch_body_is_named_and_changes_nothing(site, body, named):
    answer = site.http("admin").put(f"{CHANGES}/switch", content=body)
    assert (answer.status_code, named in answer.json()["message"]) == (400, True)
    assert site.overview()["enabled"] is True


def test_a_bad_query_is_named(site):
    admin = site.http("admin")
    for name, value in [("limit", "0"), ("limit", "x"), ("since", "2030-01-01T00:00"), ("agnet", "a"), ("cursor", "x")]:
        answer = admin.get(CHANGES, params={name: value})
        assert (answer.status_code, name in answer.json()["message"]) == (400, True)


def test_an_oversized_body_is_refused_with_or_without_a_length(site):
    source, chunks = site.http("source"), [b" " * 2**20] * 5
    for content in (b"".join(chunks), iter(chunks)):
        answer = source.post("/api/alerts", content=content)
        assert (answer.status_code, "4 MiB" in answer.json()["message"]) == (413, True)


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ],
)
def test_every_route_checks_host_and_origin(site, header):
    admin = site.http("admin")
    for method, path in [
        *((method, path) for method, path, _ in ROUTES),
        ("GET", "/healthz"),
        ("GET", "/static/page.css"),
    ]:
        answer = admin.request(method, path, headers=header)
        assert (answer.status_code, next(iter(header)) in answer.json()["message"]) == (403, True)


def test_a_configured_host_is_served(site):
    site.configure('[server]\nallowed_hosts = ["Gate.example"]')
    assert site.http().get("/healthz", headers={"Host": "gate.example:443"}).status_code == 200


def test_a_cookie_writes_only_from_the_pages_own_origin(site):
    browser, path = signed_in(site), f"{CHANGES}/{site.create_mute()['change_id']}/undo"
    for headers in ({}, {"Origin": "http://127.0.0.1:1"}):
        assert browser.put(path, headers=headers).status_code == 403
    assert browser.put(path, headers={"Origin": site.url}).status_code == 200


def test_signing_out_ends_the_session_on_the_server(site):
    browser = signed_in(site)
    cookies = dict(browser.cookies)
    browser.post("/sign-out", headers={"Origin": site.url})
    browser.cookies = cookies
    assert browser.get(CHANGES).status_code == 401


def test_a_store_that_is_gone_gives_503_and_a_sentence(site):
    admin = site.http("admin")
    Path(site.app.store.location).unlink()
    for path in ("/healthz", CHANGES, "/", "/mcp"):
        answer = admin.get(path)
        assert (answer.status_code, "is gone" in answer.text) == (503, True)


def test_an_mcp_client_is_told_that_the_store_is_gone(sqlite_site):
    agent = Agent(sqlite_site)
    Path(sqlite_site.app.store.location).unlink()
    with pytest.raises(MCPError, match="is gone") as caught:
        agent.call("create_mute_rule", server_name="db", evidence="It is noisy.")
    assert caught.value.error.data["code"] == "unavailable"


def test_an_mcp_client_is_told_that_its_call_is_too_large(sqlite_site):
    with pytest.raises(MCPError, match="4 MiB"):
        Agent(sqlite_site).call("create_mute_rule", server_name="db", evidence="x" * 5 * 2**20)


@pytest.mark.parametrize(("name", "value"), [("Host", "other.example"), ("Origin", "http://other.example")])
def test_a_wrong_host_or_origin_is_a_json_rpc_error_only_at_mcp(sqlite_site, name, value):
    agent = sqlite_site.http("agent")
    answer = agent.post("/mcp", headers={name: value})
    error = JSONRPCError.model_validate(answer.json()).error
    assert (answer.status_code, name in error.message, error.data["code"]) == (403, True, "forbidden")
    assert "jsonrpc" not in agent.get(CHANGES, headers={name: value}).json()


def test_a_switch_for_one_agent_in_the_query_does_not_switch_off_all(site):
    assert site.http("admin").put(f"{CHANGES}/switch?agent=triage", json={"enabled": False}).status_code == 400
    assert site.overview()["enabled"] is True


def test_decisions_follow_undos_pattern(site):
    site.configure(ASK)
    admin = site.http("admin")
    first, second = (f"{CHANGES}/{site.create_mute(server_name=name)['change_id']}" for name in "ab")
    assert admin.put(f"{first}/approve", json={"dry_run": True}).status_code == 400
    assert [admin.put(f"{first}/approve").status_code for _ in range(2)] == [200, 409]
    assert admin.put(f"{second}/deny", json={"reason": "Too wide."}).json()["status"] == "denied"
    assert admin.put(f"{CHANGES}/rewind", json={"run": "run-1", "plan": "stale"}).status_code == 409
    assert admin.put(f"{CHANGES}/rewind", json={"run": "run-1"}).json()["undone"] == 1
    assert admin.put(f"{first}/redo").json()["status"] == "redone"
