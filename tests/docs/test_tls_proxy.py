"""examples/nginx.conf, in a real nginx on loopback."""

import os
import shutil
import socket
import ssl
import subprocess
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import httpx2
import pytest
import trustme
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from checkrein.web.guard import MAX_BODY_BYTES
from tests.docs.pages import ROOT
from tests.support import upstreams
from tests.support.site import eventually

BEHIND = "http://127.0.0.1:8470"
# Started by root, its workers would otherwise be shut out of the test's folder. Anyone else's nginx ignores `user`.
AROUND = """
daemon off; user root; pid nginx.pid; error_log error.log; events {}
http {
    access_log access.log;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    include checkrein.conf;
}
"""


@contextmanager
def nginx(folder, listener, behind):
    """It inherits the listening socket, so no other test can take the port first."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        pytest.skip("nginx isn't installed (on Debian: apt install nginx-light)")
    config = (ROOT / "examples" / "nginx.conf").read_text()
    port = listener.getsockname()[1]
    for theirs, ours in {"443": f"127.0.0.1:{port}", "/etc/ssl/checkrein": str(folder), BEHIND: behind}.items():
        assert theirs in config
        config = config.replace(f" {theirs}", f" {ours}")
    (folder / "checkrein.conf").write_text(config)
    (folder / "nginx.conf").write_text(AROUND)
    listener.setblocking(False)
    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
    environment = os.environ | {"NGINX": f"{listener.fileno()};"}
    with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as process:
        listener.close()
        try:
            yield
        finally:
            process.terminate()


class Proxied:
    def __init__(self, site, url, authority):
        self.site, self.url = site, url
        self._trust = ssl.create_default_context()
        authority.configure_trust(self._trust)

    def settings(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return {"base_url": self.url, "headers": headers, "verify": self._trust, "trust_env": False, "timeout": 120}

    @asynccontextmanager
    async def mcp(self, mode):
        async with (
            httpx2.AsyncClient(**self.settings(self.site.token("triage"))) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http), mode=mode) as client,
        ):
            yield client


@pytest.fixture
def proxied(sqlite_site, tmp_path):
    site, folder, authority = sqlite_site, tmp_path / "nginx", trustme.CA()
    folder.mkdir()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    upstreams.configure(site, upstreams.ALLOW, n=upstreams.notes(site))
    listener = site.enter_context(socket.create_server(("127.0.0.1", 0)))
    url, behind = f"https://127.0.0.1:{listener.getsockname()[1]}", site.url
    site.enter_context(nginx(folder, listener, behind))
    with site.locations.config.open("a") as config:
        config.write(f'[server]\nurl = "{url}"\n')
    site.app.refresh()
    return Proxied(site, url, authority)


def test_a_person_signs_in_and_undoes_a_change_and_no_log_keeps_the_link(proxied, chromium, tmp_path):
    proxied.site.create_mute()
    link = proxied.site.cli("login", "sre").stdout.split()[0]
    assert link.startswith(proxied.url)
    with chromium.new_context(ignore_https_errors=True) as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(link)
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_text("undone by sre")).to_be_visible(timeout=120_000)
        assert [cookie["secure"] for cookie in browser.cookies()] == [True]
    assert proxied.site.mutes() == []
    log = tmp_path / "nginx" / "access.log"
    eventually(lambda: "/undo" in log.read_text())
    assert link.partition("code=")[2] not in log.read_text()


def test_the_api_answers_up_to_its_own_limit(proxied):
    change_id = proxied.site.create_mute()["change_id"]
    with httpx2.Client(**proxied.settings(proxied.site.app.tokens.add("sre", "admin"))) as http:
        assert http.put(f"/api/agent-changes/{change_id}/undo").json()["status"] == "undone"
        body = b'{"version": "4", "alerts": []}'.ljust(MAX_BODY_BYTES)
        assert http.post("/api/alerts", content=body).status_code == 200


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_mcp_streams_progress_while_the_call_is_still_running(proxied, mode):
    async def progressed(*step):
        steps.append(step)

    steps = []
    agent = upstreams.Agent(proxied.site, connection=proxied.mcp(mode))
    assert (
        agent.call("create_mute_rule", server_name="db1", evidence="Noisy.").structured_content["status"] == "created"
    )
    # The whole count would take hours.
    count = partial(agent.client.call_tool, "n_count", {"to": 100_000, "pause": 1}, progress_callback=progressed)
    running = agent.portal.start_task_soon(count)
    try:
        eventually(lambda: steps, 120)
        assert (steps[0], running.done()) == ((1, 100_000, "on"), False)
    finally:
        running.cancel()
