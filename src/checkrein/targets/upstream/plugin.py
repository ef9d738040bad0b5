"""Other MCP servers, behind the gate."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from checkrein.app.plugin import Connection, Host, Plugin
from checkrein.changes.target import Target
from checkrein.journal.records import Json
from checkrein.store.engine import Transaction
from checkrein.targets.upstream.config import UpstreamConfig, UpstreamName
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.folders import exposure_warnings, workspace_warnings
from checkrein.targets.upstream.oauth.logins import Logins, create_logins, upstream_logins
from checkrein.targets.upstream.target import Upstream
from checkrein.targets.upstream.workspace.capture import Captures
from checkrein.targets.upstream.workspace.target import UpstreamWithWorkspace
from checkrein.text import counted

if TYPE_CHECKING:
    from fastapi import APIRouter
    from prometheus_client.core import Metric

Upstreams = dict[UpstreamName, UpstreamConfig]


class UpstreamsPlugin(Plugin[Upstreams]):
    settings_type = Upstreams
    commands = {"upstreams": "checkrein.targets.upstream.commands:upstreams"}  # noqa: RUF012
    migrations = (create_logins,)
    tables = (upstream_logins,)
    mcp_proxy = "checkrein.targets.upstream.proxy.proxy:UpstreamsProxy"

    def __init__(self, name: str, host: Host) -> None:
        super().__init__(name, host)
        self.pool = ConnectionPool(host.folder, host.key_file, Logins(host.store, host.sealer))
        self._captures = Captures(host)

    @property
    def upstreams(self) -> list[Upstream]:
        return [target for target in self.host.current().registry.targets() if isinstance(target, Upstream)]

    def targets(self, settings: Upstreams) -> Sequence[Target]:
        upstreams: dict[str, Upstream] = {}
        for name, config in settings.items():
            upstreams[name] = UpstreamWithWorkspace(name, config, self.pool, self.host.store, self._captures, upstreams)
        return list(upstreams.values())

    def configured(self, settings: Upstreams) -> None:
        self.pool.configure(settings)

    def warnings(self, settings: Upstreams, own_files: Sequence[Path]) -> Iterable[str]:
        yield from exposure_warnings(settings, self.host.folder, own_files)
        for name, config in settings.items():
            yield from workspace_warnings(name, config, self.host.folder)

    def metrics(self, transaction: Transaction) -> Iterator["Metric"]:
        from checkrein.app.metrics import gauge

        states = {(one["name"],): one["state"] == "up" for one in self.pool.health()}
        yield gauge("upstream_up", "1 while an upstream MCP server is connected.", states, ["upstream"])

    def routes(self) -> Sequence["APIRouter"]:
        from checkrein.targets.upstream.routes import router_for

        return [router_for(self.pool)]

    def connections(self) -> Sequence[Connection]:
        return [_connection(upstream) for upstream in self.pool.health()]

    def health(self) -> Json:
        states = {upstream["name"]: upstream["state"] for upstream in self.pool.health()}
        return {"upstreams": states} if states else {}

    def close(self) -> None:
        self.pool.close()
        self._captures.close()


def _connection(upstream: Json) -> Connection:
    facts = [counted(upstream["tools"], "tool"), f"MCP {upstream['protocol']}"] if upstream["state"] == "up" else []
    facts += [counted(upstream["restarts"], "restart")] if upstream["restarts"] else []
    problem = upstream["problem"] and f"It is being restarted, because {upstream['problem']}."
    return Connection(upstream["name"], upstream["state"], facts, problem, upstream["stderr"])
