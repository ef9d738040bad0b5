"""What a documented command needs around it in order to run. One with no stage must be listed in NOT_RUN."""

import json
import shutil
import sys
from pathlib import Path

import tomli_w

from checkrein.errors import ResultUnknown
from checkrein.targets.forges.github import GitHub
from checkrein.targets.sql.target import Databases
from tests.docs.pages import ROOT
from tests.support import upstreams
from tests.support.pulls import ADVISORY, BLOCKING, NEW, OLD, OnGitHub
from tests.support.repository import Repository
from tests.support.shops import SCHEMA, TABLES, SQLiteShop
from tests.support.site import ASK, refused


class Stage:
    """`stand_ins` maps a word of the manual to what it stands for here, and `id` is for any change's id."""

    def __init__(self, site, model, monkeypatch):
        self.site, self._model, self._monkeypatch = site, model, monkeypatch
        self.stand_ins, self.id = {}, None
        monkeypatch.chdir(site.folder)

    def change(self):
        self.id = self.site.create_mute(run="night-shift")["change_id"]
        self.stand_ins["HASH"] = self.site.cli_json("verify")["head"]

    def held_call(self):
        self.site.configure(ASK)
        self.change()

    def undone_change(self):
        self.change()
        self.site.undo({"change_id": self.id})

    def database(self):
        self._shop = SQLiteShop(self.site)
        self._shop.create(SCHEMA, TABLES)

    def unknown_result(self):
        def lose_the_answer(*_):
            raise ResultUnknown("The connection was lost.")

        self.database()
        self._monkeypatch.setattr(Databases, "apply", lose_the_answer)
        with refused("result_unknown"):
            self._shop.execute("DELETE FROM items")
        self.id = self.site.changes()[0]["id"]

    def upstream(self):
        upstreams.configure(self.site, files=upstreams.notes(self.site))

    def clients_file(self):
        server = {"command": sys.executable, "args": [str(upstreams.SERVERS / "notes.py")]}
        Path("project").mkdir()
        self.stand_ins["~/gates/shop.toml"] = str(self.site.folder / "gates" / "shop.toml")
        self._monkeypatch.chdir("project")
        Path(".mcp.json").write_text(json.dumps({"mcpServers": {"files": server}}))

    def branch(self):
        base = Repository(self.site.folder / "shop")
        base.commit({"app.py": OLD})
        self._checkout = Repository(self.site.folder / "checkout", clone=base)
        self._checkout.git("switch", "--create", "work")
        self._checkout.commit({"app.py": NEW})
        self._monkeypatch.chdir(self._checkout.folder)
        Path("findings.json").write_text(json.dumps([ADVISORY]))
        Path("history.json").write_text("{}")
        agent = self.site.folder / "my-agent"
        agent.write_text("#!/bin/sh\ncat findings.json\n")
        agent.chmod(0o755)
        self._monkeypatch.setenv("PATH", f"{self.site.folder}:{Path(sys.executable).parent}", prepend=":")
        for provider in ("ANTHROPIC", "OPENAI"):
            self._monkeypatch.setenv(f"{provider}_API_KEY", "the-key")
            self._monkeypatch.setenv(f"{provider}_BASE_URL", self._model.url)
        self.stand_ins["http://localhost:8080/v1"] = self._model.url

    def pull_request(self):
        self.branch()
        self._monkeypatch.setattr(GitHub, "write_gap", 0)
        pull = self.site.enter_context(OnGitHub(self.site, self._checkout, self._monkeypatch))
        pull.open()
        pull.act_as("bot")
        self.site.cli("review", "gate", "--base", "main", "--findings", "findings.json", "--out", "audit")
        self.stand_ins["https://github.com/acme/shop/pull/7"] = pull.url
        self.stand_ins["https://github.com/acme/shop"] = pull.url.removesuffix("/pull/1")
        return pull

    def posted_review(self):
        self.pull_request().post([BLOCKING])

    def corpus(self):
        """A few of its cases, and arms of which one is at two refs."""
        project = Repository(self.site.folder / "project")
        self._monkeypatch.chdir(project.folder)
        shutil.copytree(ROOT / "corpus" / "defect" / "sql-injection-in-search", "corpus/case")
        shutil.copytree(ROOT / "examples" / "ab", "examples/ab")
        shutil.copytree(ROOT / "examples" / "replay", "examples/replay")
        arm = tomli_w.dumps({"command": "echo []"})
        project.commit(dict.fromkeys(("old.toml", "new.toml", "review/arm.toml"), arm))
        self._monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


_COMMANDS = {
    Stage.change: (
        "changes, refusals, show, undo, rewind, switch, verify, export, agents, reindex, login, settings, "
        "tokens add, tokens list, config check, policy explain, "
        "store backup, store erase, store prune, store rotate-key"
    ),
    Stage.held_call: "approve, deny",
    Stage.undone_change: "redo",
    Stage.unknown_result: "settle",
    Stage.database: "databases attach, databases detach",
    Stage.upstream: "upstreams check",
    Stage.clients_file: "upstreams import",
    Stage.branch: "review prepare, review gate, review run",
    Stage.pull_request: "review post",
    Stage.posted_review: "review history, review dismiss, review withdraw, eval feedback",
    Stage.corpus: "eval replay, eval ab",
}
STAGES = {tuple(command.split()): stage for stage, commands in _COMMANDS.items() for command in commands.split(", ")}

NOT_RUN = {
    "serve": "It runs until it is stopped. tests/doors and test_tls_proxy.py start it.",
    "viewer": "It needs a terminal. tests/doors/test_viewer.py drives it.",
    "hooks install": "It would change the developer's own settings. tests/hooks runs it in an empty home.",
    "upstreams login": "It needs an authorization server and a browser. tests/upstreams runs it against one.",
    "store restore": "It needs an empty PostgreSQL database. tests/store runs it.",
    "eval build": "It needs a history with fixes in it. tests/evals runs it on one.",
    "--repo": "It lists a whole repository's pull requests. tests/forges runs it.",
}
"""By command, or by one of its arguments."""
