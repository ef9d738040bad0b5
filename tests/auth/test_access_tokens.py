"""`/mcp` as an OAuth resource server."""

from functools import partial

import httpx2
import pytest
from authlib.integrations.httpx_client import OAuth2Client
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from checkrein.auth.oidc import provider
from tests.support.site import ASK, refused

pytestmark = pytest.mark.full

MUTE = {"metric_name": "DiskFull", "evidence": "It was noisy."}


def tokens_of(team, who, resource=None):
    options = {"redirect_uri": f"{team.site.url}/sign-in/callback", "code_challenge_method": "S256", "trust_env": False}
    with OAuth2Client("checkrein", "the-secret", scope="openid profile", **options) as client:
        asked = {"code_verifier": "v" * 50, "resource": resource or f"{team.site.url}/mcp"}
        url, _ = client.create_authorization_url(f"{team.issuer}/auth", **asked)
        code = team.through_provider(team.browser(who), url).params["code"]
        return client.fetch_token(f"{team.issuer}/token", code=code, **asked)


def call(team, token):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    request["params"] = {"name": "create_mute_rule", "arguments": MUTE}
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return team.site.http().post("/mcp", json=request, headers=headers)


class Memory:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.mark.anyio
async def test_an_mcp_client_finds_the_provider_by_itself_and_acts_for_its_person(team):
    answers, url = [], f"{team.site.url}/mcp"

    async def open_browser(address):
        answers.append(team.through_provider(team.browser("u1"), address).params)

    async def came_back():
        return AuthorizationCodeResult(**answers.pop())

    metadata = OAuthClientMetadata(redirect_uris=["http://127.0.0.1:1/back"], grant_types=["authorization_code"])
    auth = OAuthClientProvider(url, metadata, Memory(), open_browser, came_back)
    http = httpx2.AsyncClient(auth=auth, trust_env=False)
    async with http, Client(streamable_http_client(url, http_client=http)) as client:
        await client.call_tool("create_mute_rule", MUTE)
    assert [(change["agent"], change["acts_for"]) for change in team.site.changes()] == [("mcp.ada", "ada")]


@pytest.mark.parametrize("form", ["jwt", "opaque"])
def test_only_a_token_for_this_server_and_an_allowed_group_gets_in(team, form):
    team.tell_provider(format=form)
    good, elsewhere = tokens_of(team, "u1"), tokens_of(team, "u1", "https://other.example/mcp")
    for token in (elsewhere["access_token"], good["id_token"], good["access_token"][:-4], "a.b.c", "ckr_unknown"):
        answer = call(team, token)
        assert (answer.status_code, "resource_metadata=" in answer.headers["WWW-Authenticate"]) == (401, True)
    assert (call(team, tokens_of(team, "u3")["access_token"]).status_code, team.known()) == (403, {})
    assert call(team, good["access_token"]).json()["result"]["structuredContent"]["status"] == "created"
    as_person = team.site.http().get("/api/agent-changes", headers={"Authorization": f"Bearer {good['access_token']}"})
    assert as_person.status_code == 401


def test_an_expired_token_or_a_withdrawn_key_gets_nobody_in(team, monkeypatch):
    monkeypatch.setattr(provider, "KEYS_ASKED_APART_SECONDS", 0)
    old = tokens_of(team, "u1")["access_token"]
    assert call(team, old).status_code == 200
    team.tell_provider(rotate=True)
    new = tokens_of(team, "u1")["access_token"]
    assert [call(team, token).status_code for token in (new, old)] == [200, 401]
    monkeypatch.setattr(provider, "_CLOCK_SKEW_SECONDS", -601)
    assert call(team, new).status_code == 401


def test_revoking_a_person_shuts_their_agent_out(team):
    attempt = partial(call, team, tokens_of(team, "u1")["access_token"])
    team.sign_in("u1")
    assert attempt().status_code == 200
    team.site.app.tokens.revoke("ada")
    assert attempt().status_code == 403


@pytest.mark.parametrize("person", [None, "ada"])
def test_a_listed_client_is_an_agent_in_its_own_right(team, person):
    if person:
        team.site.app.tokens.add("nightly", "agent", acts_for=person)
    asked = {"grant_type": "client_credentials", "resource": f"{team.site.url}/mcp"}
    token = httpx2.post(f"{team.issuer}/token", data=asked, auth=("nightly", "its-secret"), trust_env=False)
    call(team, token.json()["access_token"])
    assert [(change["agent"], change["acts_for"]) for change in team.site.changes()] == [("nightly", person)]


def test_revoking_a_person_who_only_has_a_token_shuts_their_agent_out(team):
    team.site.app.tokens.add("ada", "approver")
    attempt = partial(call, team, tokens_of(team, "u1")["access_token"])
    assert attempt().status_code == 200
    team.site.app.tokens.revoke("ada")
    assert attempt().status_code == 403


def test_a_renamed_person_is_still_barred_from_their_agents_calls(team):
    team.configure(f"{ASK}self_approval = false")
    held = call(team, tokens_of(team, "u1")["access_token"]).json()["result"]["structuredContent"]
    team.tell_provider(people={"u1": {"preferred_username": "lovelace", "groups": ["dba"]}})
    answer = team.sign_in("u1")[0].put(f"/api/agent-changes/{held['change_id']}/approve")
    assert (answer.status_code, "was made for ada" in answer.text) == (403, True)
    with refused("invalid", "--for ada"):
        team.site.app.tokens.add("mcp.ada", "agent")


def test_a_name_has_one_owner_whether_a_person_or_their_agent_came_first(team):
    call(team, tokens_of(team, "u1")["access_token"])
    team.sign_in("u2")
    for name in ("ada", "Ada", "bob", "BOB"):
        team.tell_provider(people={"u4": {"preferred_username": name, "groups": ["dba"]}})
        assert team.sign_in("u4")[1].status_code == 403, name
        assert call(team, tokens_of(team, "u4")["access_token"]).status_code == 403, name


def test_a_name_that_is_given_to_someone_else_takes_its_agent_along(team):
    former = tokens_of(team, "u1")["access_token"]
    team.sign_in("u1")
    call(team, former)
    team.site.app.tokens.revoke("ada")
    team.site.app.tokens.add("ada", "approver")
    team.tell_provider(people={"u4": {"preferred_username": "ada", "groups": ["dba"]}})
    assert team.sign_in("u4")[1].status_code == 303
    assert [call(team, one).status_code for one in (former, tokens_of(team, "u4")["access_token"])] == [403, 200]
