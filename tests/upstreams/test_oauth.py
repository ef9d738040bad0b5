"""Signing in to an upstream, against a real authorization server."""

import json
import socket
import time
from types import SimpleNamespace

import httpx2
import pytest
from mcp.server.auth import routes
from mcp.shared.auth import OAuthClientInformationFull
from starlette.responses import JSONResponse

from tests.support.oauth import protected_server
from tests.support.site import ADMIN, eventually
from tests.support.upstreams import ALLOW, Agent, configure, data, text

LOGIN = "checkrein upstreams login t"


@pytest.fixture
def accounts(monkeypatch, request):
    """Its parameter is the one way in which the server takes a client's secret."""
    if method := getattr(request, "param", None):
        build, only = routes.build_metadata, {"token_endpoint_auth_methods_supported": [method]}
        monkeypatch.setattr(
            routes, "build_metadata", lambda *some, **more: build(*some, **more).model_copy(update=only)
        )
    monkeypatch.setattr("webbrowser.open", lambda url: httpx2.get(url, follow_redirects=True, trust_env=False))
    with protected_server() as accounts:
        accounts.method = method
        yield accounts


def serve(site, accounts, **settings):
    configure(site, ALLOW, t={"url": accounts.url, "reads": ["whoami"]} | settings)


def test_tokens_are_sealed_hidden_from_agents_and_refreshed_once_for_all_processes(accounts, site):
    serve(site, accounts)
    assert LOGIN in site.cli("upstreams", "check", "t", status=4).stderr
    assert "Signed in to t." in site.cli("upstreams", "login", "t").stdout
    agent = Agent(site)
    assert text(agent.call("t_whoami")) == "The holder of ••••."
    assert not any(token in site.dump() for token in [*accounts.access, *accounts.refresh])

    site.app.rotate_key(ADMIN)
    accounts.access.clear()
    calls = [agent.start("t_post", words=str(number)) for number in range(5)]
    assert len(site.cli_json("upstreams", "check", "t")["tools"]) == 2
    assert [text(call.result()) for call in calls] == ["Posted."] * 5
    assert (sorted(accounts.posts), accounts.refreshes) == (list("01234"), 1)
    assert text(agent.call("t_whoami")) == "The holder of ••••."


def test_a_token_is_renewed_before_it_expires_and_serves_on_while_it_cant_be(accounts, sqlite_site, monkeypatch):
    def pass_time(seconds):
        clock = SimpleNamespace(time=lambda: time.time() + seconds, monotonic=lambda: time.monotonic() + seconds)
        for module in ("http", "flow"):
            monkeypatch.setattr(f"checkrein.targets.upstream.oauth.{module}.time", clock)

    serve(sqlite_site, accounts)
    sqlite_site.cli("upstreams", "login", "t")
    agent = Agent(sqlite_site)
    for seconds, is_down, refreshes in [(3000, False, 0), (3550, True, 0), (3590, False, 1)]:
        pass_time(seconds)
        accounts.is_down = is_down
        calls = [agent.start("t_whoami") for _ in range(3)]
        assert ([call.result().is_error for call in calls], accounts.refreshes) == ([False] * 3, refreshes)
    accounts.refresh.clear()
    pass_time(7150)
    assert not agent.call("t_whoami").is_error


@pytest.mark.parametrize(
    ("status", "words"), [(404, "Session not found"), (400, "Bad Request: No valid session ID provided")]
)
@pytest.mark.full
def test_a_call_outlives_its_session_unless_the_tools_have_changed(accounts, sqlite_site, monkeypatch, status, words):
    monkeypatch.setattr("checkrein.targets.upstream.connections.connection.FIRST_BACKOFF_SECONDS", 0.01)
    refusal = JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": words}}, status)
    with protected_server(has_sessions=True) as server:
        serve(sqlite_site, server)
        sqlite_site.cli("upstreams", "login", "t")
        agent = Agent(sqlite_site)
        agent.call("t_post", words="first")
        server.end_sessions(refusal)
        assert agent.change("t_post", words="second")["result"] == "done"
        server.end_sessions(refusal)
        server.tracker.remove_tool("whoami")
        assert agent.change("t_post", words="third")["result"] == "failed"
        assert server.posts == ["first", "second"]


def test_a_login_names_the_reads_that_import_couldnt_ask_about(accounts, sqlite_site):
    serve(sqlite_site, accounts, reads=[])
    assert 'reads = ["whoami"]' in sqlite_site.cli("upstreams", "login", "t").stdout
    serve(sqlite_site, accounts)
    assert sqlite_site.cli("upstreams", "login", "t").stdout.endswith("Signed in to t.\n")


def test_a_write_without_a_valid_login_has_failed_and_a_new_login_is_taken_up(accounts, sqlite_site):
    serve(sqlite_site, accounts)
    sqlite_site.cli("upstreams", "login", "t")
    agent = Agent(sqlite_site)
    agent.call("t_whoami")
    accounts.access.clear()
    accounts.refresh.clear()
    assert LOGIN in data(agent.call("t_post", words="lost"))["message"]
    assert [change["result"] for change in sqlite_site.changes()] == ["failed"]
    sqlite_site.cli("upstreams", "login", "t")
    assert (text(agent.call("t_post", words="sent")), accounts.posts) == ("Posted.", ["sent"])
    sqlite_site.cli("upstreams", "logout", "t")
    assert LOGIN in sqlite_site.cli("upstreams", "check", "t", status=4).stderr


def test_a_running_gate_follows_a_sign_in_as_someone_else_and_a_sign_out(accounts, sqlite_site, monkeypatch):
    monkeypatch.setattr("checkrein.targets.upstream.oauth.http.LOOK_AGAIN_SECONDS", -1)
    serve(sqlite_site, accounts)
    sqlite_site.cli("upstreams", "login", "t")
    agent = Agent(sqlite_site)
    agent.call("t_whoami")
    sqlite_site.cli("upstreams", "login", "t")
    used, load = [], accounts.load_access_token
    accounts.load_access_token = lambda token: used.append(token) or load(token)
    agent.call("t_whoami")
    assert used[-1] == list(accounts.access)[1]
    sqlite_site.cli("upstreams", "logout", "t")
    assert (LOGIN in text(agent.call("t_post", words="late")), accounts.posts) == (True, [])


def test_an_outage_of_the_authorization_server_isnt_taken_for_a_lost_login(accounts, sqlite_site):
    serve(sqlite_site, accounts)
    sqlite_site.cli("upstreams", "login", "t")
    accounts.access.clear()
    accounts.is_down = True
    said = sqlite_site.cli("upstreams", "check", "t", status=4).stderr
    assert ("HTTP 503" in said, LOGIN in said) == (True, False)
    accounts.is_down = False
    sqlite_site.cli("upstreams", "check", "t")


@pytest.mark.full
def test_a_write_that_needs_another_scope_has_failed_and_the_next_login_asks_for_it(accounts, sqlite_site):
    serve(sqlite_site, accounts)
    sqlite_site.cli("upstreams", "login", "t")
    agent = Agent(sqlite_site)
    agent.call("t_whoami")
    accounts.needed_scopes = ["posts:write"]
    assert f"(posts:write). Run: {LOGIN}" in data(agent.call("t_post", words="lost"))["message"]
    assert [change["result"] for change in sqlite_site.changes()] == ["failed"]
    sqlite_site.cli("upstreams", "login", "t")
    eventually(lambda: not agent.call("t_whoami").is_error)
    assert text(agent.call("t_post", words="sent")) == "Posted."


def test_a_token_isnt_sent_to_another_address(accounts, sqlite_site):
    serve(sqlite_site, accounts)
    sqlite_site.cli("upstreams", "login", "t")
    serve(sqlite_site, accounts, url=f"{accounts.url}?other")
    assert LOGIN in sqlite_site.cli("upstreams", "check", "t", status=4).stderr


@pytest.mark.parametrize("accounts", ["client_secret_post", "client_secret_basic"], indirect=True)
def test_a_client_that_was_registered_beforehand_is_used(accounts, sqlite_site, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    accounts.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret="between us",
        redirect_uris=[f"http://127.0.0.1:{port}/callback"],
        token_endpoint_auth_method=accounts.method,
    )
    monkeypatch.setenv("SECRET", "between us")
    serve(sqlite_site, accounts, oauth={"client_id": "ours", "client_secret": "$SECRET", "port": port})
    sqlite_site.cli("upstreams", "login", "t")
    assert [token.client_id for token in accounts.access.values()] == ["ours"]
    accounts.access.clear()
    sqlite_site.cli("upstreams", "check", "t")


def test_what_stands_in_the_way_of_a_login_is_named(accounts, sqlite_site):
    serve(sqlite_site, accounts)
    accounts.consents = False
    assert "turned down: access_denied" in sqlite_site.cli("upstreams", "login", "t", status=1).stderr
    serve(sqlite_site, accounts, headers={"Authorization": "Bearer outdated"})
    assert "Remove it" in sqlite_site.cli("upstreams", "login", "t", status=2).stderr
    assert "refuses the Authorization header" in sqlite_site.cli("upstreams", "check", "t", status=4).stderr
    configure(sqlite_site, t={"command": ["never-run"]})
    assert "is a command" in sqlite_site.cli("upstreams", "login", "t", status=2).stderr


def test_import_says_which_server_needs_a_login(accounts, sqlite_site):
    file = sqlite_site.folder / ".mcp.json"
    file.write_text(json.dumps({"mcpServers": {"t": {"type": "http", "url": accounts.url}}}))
    assert LOGIN in sqlite_site.cli("upstreams", "import", str(file)).stdout
