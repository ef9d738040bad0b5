"""Two servers and a resident process on one store, in front of every kind of target."""

from contextlib import ExitStack
from dataclasses import replace

import tomli_w

from checkrein.changes.history.selection import Selection
from checkrein.hooks.accepted_config import AcceptedConfig
from checkrein.hooks.setups import Setup
from tests.faults import coding, targets
from tests.faults.disks import small_disk
from tests.faults.files import Files
from tests.faults.servers import Server
from tests.faults.writes import PATIENCE_SECONDS
from tests.support.pulls import NEW, OLD
from tests.support.repository import Repository
from tests.support.shops import PostgresShop, SQLiteShop
from tests.support.site import Site

LEASE_SECONDS = 0.4
AGENTS = ("trusted", "watched")
"""Each call of the second waits for a person."""
POLICY = [*targets.POLICY, *coding.POLICY, {"agent": "watched", "decision": "ask"}, {"decision": "allow"}]
_SHARED = {"changes": {"lease_seconds": LEASE_SECONDS}, "policy": POLICY, "workspaces": {}}


class World(ExitStack):
    def __init__(self, launch, postgresql, store, folder, without=None):
        """`without` names a safeguard to take out of the servers."""
        super().__init__()
        self.postgresql, self.store = postgresql, store
        with ExitStack() as stack:
            self._build(stack, launch, folder, without)
            self.push(stack.pop_all())

    def _build(self, stack, launch, folder, without):
        self.disk = stack.enter_context(small_disk(folder / "disk"))
        on_disk = self.store == "sqlite"
        url = f"sqlite:///{self.disk / 'store.db'}" if on_disk else stack.enter_context(self.postgresql.database())
        self.site = site = stack.enter_context(Site(url, self.disk))
        repository = Repository(folder / "checkout")
        for text in (OLD, NEW):
            repository.commit({"app.py": text})
        workspace = [str(self.disk / "project"), str(folder / "workspace notes")]
        self.targets = {
            "settings": targets.Settings(site),
            "sqlite": targets.Rows(SQLiteShop(site)),
            "postgresql": targets.Rows(PostgresShop(site, self.postgresql)),
            "upstream": targets.Notes(self.disk / "notes"),
            "reviews": targets.Reviews(stack, repository),
            "workspace": Files(*workspace).create(),
        }
        site.configure("")
        self.tokens = {agent: site.token(agent) for agent in AGENTS}
        self.tokens["operator"] = site.app.tokens.add("operator", "admin")
        settings = {"store": url, "key": str(site.locations.key_file), "workspace": workspace, "without": without}
        self.servers = [Server(launch, folder / name, **settings) for name in ("first", "second")]
        for server in self.servers:
            self.configure(server)
        self.resident = Server(launch, self._set_up_hooks(folder), resident=True, **settings)
        for process in (*self.servers, self.resident):
            stack.callback(process.kill)
            process.start()

    def _set_up_hooks(self, folder):
        (config := folder / "hooks.toml").write_text(tomli_w.dumps(_SHARED))
        setup = Setup.create(replace(self.site.locations, config=config), self.targets["workspace"].root, within=folder)
        AcceptedConfig(setup).accept()
        return setup.folder

    def changes(self, limit=1000, result=None):
        with self.site.app.store.read() as transaction:
            return self.site.app.listing.changes_page(transaction, Selection(limit=limit, result=result))["changes"]

    def configure(self, server, *, calls_wait=False):
        config = _SHARED | {
            "changes": _SHARED["changes"] | {"approval_wait_seconds": PATIENCE_SECONDS * calls_wait},
            "databases": {engine: self.targets[engine].config for engine in ("sqlite", "postgresql")},
            "upstreams": {"notes": self.targets["upstream"].config_for(server)},
            "forges": {"ours": self.targets["reviews"].config},
        }
        (draft := server.folder / "draft.toml").write_text(tomli_w.dumps(config))
        draft.replace(server.folder / "checkrein.toml")
