"""Other MCP servers, behind the gate."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from checkrein.app.plugin import Host, Plugin
from checkrein.changes.target import Target
from checkrein.journal.records import Json
from checkrein.store.engine import Transaction
from checkrein.targets.upstream.config import UpstreamConfig, UpstreamName
from checkrein.targets.upstream.hub import Hub
from checkrein.targets.upstream.target import Upstream

if TYPE_CHECKING:
    from prometheus_client.core import Metric

Upstreams = dict[UpstreamName, UpstreamConfig]


class UpstreamsPlugin(Plugin[Upstreams]):
    settings_type = Upstreams

    def __init__(self, name: str, host: Host) -> None:
        super().__init__(name, host)
        self.hub = Hub(host.folder)

    @property
    def upstreams(self) -> list[Upstream]:
        return [target for target in self.host.current().registry.targets() if isinstance(target, Upstream)]

    def targets(self, settings: Upstreams) -> Sequence[Target]:
        return [Upstream(name, config, self.hub, self.host.store) for name, config in settings.items()]

    def configured(self, settings: Upstreams) -> None:
        self.hub.configure(settings)

    def metrics(self, transaction: Transaction) -> Iterator["Metric"]:
        from checkrein.app.metrics import gauge

        states = {(one["name"],): one["state"] == "up" for one in self.hub.health()}
        yield gauge("upstream_up", "1 while an upstream MCP server is connected.", states, ["upstream"])

    def health(self) -> Json:
        states = {upstream["name"]: upstream["state"] for upstream in self.hub.health()}
        return {"upstreams": states} if states else {}

    def close(self) -> None:
        self.hub.close()
