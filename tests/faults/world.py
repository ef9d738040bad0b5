"""Two servers on one store, in front of every kind of target."""

from contextlib import ExitStack

import tomli_w

from tests.faults import targets
from tests.faults.disks import small_disk
from tests.faults.servers import Server
from tests.support.pulls import NEW, OLD
from tests.support.repository import Repository
from tests.support.shops import PostgresShop, SQLiteShop
from tests.support.site import Site

LEASE_SECONDS = 0.4
AGENTS = ("trusted", "watched")
"""Each call of the second waits for a person."""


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
        self.targets = {
            "settings": targets.Settings(site),
            "sqlite": targets.Rows(SQLiteShop(site)),
            "postgresql": targets.Rows(PostgresShop(site, self.postgresql)),
            "upstream": targets.Notes(self.disk / "notes"),
            "reviews": targets.Reviews(stack, repository),
        }
        site.configure("")
        self.tokens = {agent: site.token(agent) for agent in AGENTS}
        self.tokens["operator"] = site.app.tokens.add("operator", "admin")
        self.servers = [
            Server(launch, folder / name, store=url, key=str(site.locations.key_file), without=without)
            for name in ("first", "second")
        ]
        for server in self.servers:
            (server.folder / "checkrein.toml").write_text(tomli_w.dumps(self._config(server)))
            stack.callback(server.kill)
            server.start()

    def _config(self, server):
        return {
            "changes": {"lease_seconds": LEASE_SECONDS},
            "policy": [{"agent": "watched", "decision": "ask"}, {"decision": "allow"}],
            "databases": {engine: self.targets[engine].config for engine in ("sqlite", "postgresql")},
            "upstreams": {"notes": self.targets["upstream"].config_for(server)},
            "forges": {"ours": self.targets["reviews"].config},
        }
