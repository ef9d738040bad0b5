"""A real Gitea on loopback, with one repository."""

import getpass
import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.postgres import USER, free_port
from tests.support.site import eventually
from tests.support.tools import tool

PASSWORD = "only-for-tests-1"
REPOSITORY = "author/shop"

_CONFIG = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 3
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Server:
    """`author` owns the repository, `maintainer` may dismiss reviews, and `bot` and `colleague` only read it."""

    def __init__(self, url, base):
        self.url, self.base, self.tokens, self._branches = url, base, {}, itertools.count()
        self.http = httpx2.Client(base_url=url, trust_env=False, timeout=60)
        eventually(self._is_ready, 90)
        for login in ("author", "bot", "colleague", "maintainer"):
            if login != "author":
                user = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
                self.api("POST", "admin/users", user | {"must_change_password": False})
            asked = {"name": "tests", "scopes": ["all"]}
            made = self.http.post(f"api/v1/users/{login}/tokens", json=asked, auth=(login, PASSWORD))
            self.tokens[login] = made.json()["sha1"]
        asked = {"name": "reads", "scopes": ["read:repository", "read:user"]}
        self.tokens["read-only"] = self.http.post("api/v1/users/bot/tokens", json=asked, auth=("bot", PASSWORD)).json()[
            "sha1"
        ]
        self.api("POST", "user/repos", {"name": "shop", "default_branch": "main"})
        self.api("PUT", f"repos/{REPOSITORY}/collaborators/maintainer", {"permission": "admin"})
        self.push(base, "main")

    def api(self, method, path, body=None, login="author"):
        headers = {"Authorization": f"Bearer {self.tokens[login]}"}
        response = self.http.request(method, f"api/v1/{path}", json=body, headers=headers).raise_for_status()
        return response.json() if response.content else None

    def push(self, repository, branch=None):
        branch = branch or f"change-{next(self._branches)}"
        remote = f"{self.url.replace('://', f'://author:{PASSWORD}@')}/{REPOSITORY}.git"
        repository.git("push", "--quiet", "--force", remote, f"HEAD:refs/heads/{branch}")
        eventually(lambda: self.http.get(f"api/v1/repos/{REPOSITORY}/branches/{branch}").is_success)
        return branch

    @contextmanager
    def signed_in(self, login):
        """Gives a function that posts a form of the web page."""
        with httpx2.Client(base_url=self.url, trust_env=False, timeout=60) as browser:
            browser.post("user/login", data={"user_name": login, "password": PASSWORD})
            browser.get("/")
            yield lambda path, /, **form: browser.post(path, data=form | {"_csrf": browser.cookies["_csrf"]})

    def _is_ready(self):
        with suppress(httpx2.TransportError):
            return self.http.get("api/v1/version").is_success


@contextmanager
def running(base):
    program = tool("gitea")
    with tempfile.TemporaryDirectory(prefix="checkrein-gitea-", ignore_cleanup_errors=True) as name:
        folder, port, user = Path(name), free_port(), USER or getpass.getuser()
        # Gitea won't run as root, and another user may not reach the checkout.
        command = [shutil.copy(program, folder / "gitea"), "--config", folder / "app.ini"]
        (folder / "app.ini").write_text(_CONFIG.format(user=user, folder=folder, port=port))
        for path in (folder, folder / "app.ini"):
            shutil.chown(path, user)
        how = {"user": USER, "cwd": folder, "env": {"HOME": name, "USER": user, "PATH": os.environ["PATH"]}}
        admin = ["--username", "author", "--password", PASSWORD, "--email", "author@example.com", "--admin"]
        for arguments in (["migrate"], ["admin", "user", "create", *admin, "--must-change-password=false"]):
            subprocess.run([*command, *arguments], check=True, stdout=subprocess.DEVNULL, **how)
        with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **how) as process:
            try:
                server = Server(f"http://127.0.0.1:{port}", base)
                yield server
                server.http.close()
            finally:
                process.kill()
