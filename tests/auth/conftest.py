import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support.npm import ALONE

PEOPLE = {
    "u1": {"preferred_username": "ada", "groups": ["staff", "dba"]},
    "u2": {"preferred_username": "bob", "groups": ["staff", "platform"]},
    "u3": {"preferred_username": "eve", "groups": ["sales"]},
}
CONFIG = """
[server]
url = "{url}"
[oidc]
issuer = "{issuer}"
client_id = "checkrein"
client_secret = "$OIDC_SECRET"
agent_clients = "nightly"
roles = {{ admin = "platform", approver = "dba", viewer = "staff", agent = "dba" }}
"""


@pytest.fixture(scope="session")
def issuer():
    library = ALONE.parent / "oidc/node_modules/oidc-provider/lib/index.js"
    if not library.exists():
        pytest.skip("oidc-provider isn't installed. It needs Node.js 20 and npm.")
    command = ["node", Path(__file__).parents[1] / "support/servers/oidc_provider.mjs", library]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        yield next(line.strip() for line in process.stdout if line.startswith("http"))
        process.kill()


class Team:
    """An installation, its provider, and people's browsers."""

    def __init__(self, site, issuer):
        self.site, self.issuer = site, issuer
        self.configure()
        self.tell_provider(
            people=PEOPLE, idToken=None, format="jwt", lifetime=600, redirect=f"{site.url}/sign-in/callback"
        )

    def configure(self, more="", issuer=None):
        self.site.locations.config.write_text(CONFIG.format(url=self.site.url, issuer=issuer or self.issuer) + more)

    def tell_provider(self, **state):
        httpx2.post(f"{self.issuer}/test", json=state, trust_env=False).raise_for_status()

    def browser(self, who):
        browser = self.site.http()
        browser.headers["Origin"] = self.site.url
        browser.cookies.set("who", who)
        return browser

    def through_provider(self, browser, url):
        """Follows redirects, and returns the address to which the provider sends the browser back."""
        while True:
            url = str(browser.get(url).next_request.url)
            if not url.startswith(self.issuer):
                return httpx2.URL(url)

    def sign_in(self, who):
        browser = self.browser(who)
        return browser, browser.get(self.through_provider(browser, "/sign-in/start"))

    def known(self):
        return {one["name"]: one["role"] for one in self.site.app.tokens.describe_all()}


@pytest.fixture
def team(sqlite_site, issuer, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", "the-secret")
    return Team(sqlite_site, issuer)


@pytest.fixture
def team_on_each_store(site, issuer, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", "the-secret")
    return Team(site, issuer)
