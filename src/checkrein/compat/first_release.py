"""`Installation`, with the attributes that the first release gave it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, cast

from checkrein.app.installation import Installation
from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.approvals.decisions import Approvals
from checkrein.changes.gate.edits import Edits
from checkrein.changes.gate.gate import Gate
from checkrein.changes.gate.outcomes import Outcomes
from checkrein.changes.history.agents import Agents
from checkrein.changes.history.corrections import Corrections
from checkrein.changes.history.detail import Details
from checkrein.changes.history.listing import Listing
from checkrein.changes.undo.rewind import Rewind
from checkrein.changes.undo.undo import Undo
from checkrein.journal.records import Json

if TYPE_CHECKING:
    from checkrein.app.config import Config

    class MutedAlerts(Protocol):
        def page(self, *arguments: Any) -> Json: ...

    class Intake(Protocol):
        def receive(self, *arguments: Any) -> Json: ...


class _Current:
    """One service, looked up afresh for each use, so that holding on to it never holds on to an old policy."""

    def __init__(self, installation: Installation, name: str) -> None:
        self._installation, self._name = installation, name

    def __getattr__(self, member: str) -> Any:
        def now() -> Any:
            return getattr(getattr(self._installation.current(), self._name), member)

        return (lambda *arguments, **keywords: now()(*arguments, **keywords)) if callable(found := now()) else found


def _service(name: str) -> Any:
    return cached_property(lambda installation: _Current(installation, name))


def _of_plugin(plugin: str, member: str) -> Any:
    return property(lambda installation: getattr(installation.plugins[plugin], member))


class Checkrein(Installation):
    gate: Gate = _service("gate")
    approvals: Approvals = _service("approvals")
    edits: Edits = _service("edits")
    undo: Undo = _service("undo")
    rewind: Rewind = _service("rewind")
    listing: Listing = _service("listing")
    details: Details = _service("details")
    oversight: Agents = _service("agents")
    remote_calls: Outcomes = _service("outcomes")
    upkeep: Corrections = cast(Any, property(lambda self: self.corrections))
    hub = _of_plugin("upstreams", "pool")
    upstreams = _of_plugin("upstreams", "upstreams")
    muted_alerts: "MutedAlerts" = _of_plugin("alerting", "muted_alerts")
    alert_intake: "Intake" = _of_plugin("alerting", "intake")
    reviews: Any = property(lambda self: self.current().registry.target("forges"))

    @property
    def config(self) -> "Config":
        return self.current().config

    def refresh(self) -> None:
        self.current()

    def upstream_health(self, person: Principal) -> list[Json]:
        authorize(person, "view")
        self.current()
        return list(self.hub.health())

    def monitoring_health(self, person: Principal) -> list[Json]:
        authorize(person, "view")
        return list(cast(Any, self.plugins["alerting"]).deliveries())
