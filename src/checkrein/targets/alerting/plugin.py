"""Alert settings, and their delivery to Prometheus and Alertmanager."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import msgspec

from checkrein.app.plugin import Host, Job, Plugin
from checkrein.changes.target import Target
from checkrein.journal.records import Json
from checkrein.journal.sealing import shown
from checkrein.store.engine import Transaction
from checkrein.targets.alerting.catches import MutedAlerts
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.intake import Intake
from checkrein.targets.alerting.monitoring.delivery import MUTES, RULES, THRESHOLDS, Wanted
from checkrein.targets.alerting.monitoring.effects import delivery_health
from checkrein.targets.alerting.target import AlertSettings

if TYPE_CHECKING:
    from fastapi import APIRouter
    from prometheus_client.core import Metric

    from checkrein.targets.alerting.monitoring.reconciler import Reconciler

TICK_SECONDS = 0.2


class AlertingPlugin(Plugin[AlertingConfig]):
    authorizes_routes = True
    settings_type = AlertingConfig
    commands: ClassVar = {"settings": "checkrein.targets.alerting.commands:settings"}

    def __init__(self, name: str, host: Host) -> None:
        super().__init__(name, host)
        self.muted_alerts = MutedAlerts(host.store)
        self._rebuilding = threading.Lock()
        self._built_for: object = None
        self._reconcilers: dict[str, Reconciler] = {}

    @property
    def intake(self) -> Intake:
        return Intake(self.host.store, self.host.sealer, self.settings)

    def targets(self, settings: AlertingConfig) -> Sequence[Target]:
        return [AlertSettings(settings, self.host.store, self.host.sealer)]

    def routes(self) -> Sequence["APIRouter"]:
        from checkrein.targets.alerting.web import api, pages

        return [api.router, pages.router]

    def pages(self) -> Mapping[str, str]:
        return {"Settings": "/settings/mutes"}

    def jobs(self) -> Sequence[Job]:
        return [Job(partial(self._tick, kind), TICK_SECONDS) for kind in (MUTES, RULES, THRESHOLDS)]

    def reconciler(self, kind: str) -> "Reconciler | None":
        from checkrein.targets.alerting.monitoring.reconciler import reconcilers_for

        with self._rebuilding:
            if self._built_for is not (services := self.host.current()):
                parts = self.host.store, self.host.sealer, services.edits, self.intake, services.config.server.url
                self._built_for, self._reconcilers = (
                    services,
                    reconcilers_for(services.config.section(self.name), *parts),
                )
            return self._reconcilers.get(kind)

    def deliveries(self) -> list[Json]:
        with self.host.store.read() as transaction:
            return delivery_health(transaction, self.settings, self.host.sealer)

    def metrics(self, transaction: Transaction) -> Iterator["Metric"]:
        from checkrein.app.metrics import gauge

        settings = self.settings
        defaults = {(key,): one.default for key, one in settings.thresholds.items()}
        yield gauge("threshold_default", "A threshold's configured default.", defaults, ["key"])
        stored = Wanted(transaction, self.host.sealer, THRESHOLDS).stored
        images = (shown(msgspec.json.decode(image)) for image in stored.values())
        overrides = {(one["key"], one["server"], one["database"] or ""): one["value"] for one in images}
        labels = ["key", "server", "database"]
        yield gauge("threshold_override", "An override for a server or database.", overrides, labels)
        health = delivery_health(transaction, settings, self.host.sealer)
        lags = {(one["kind"],): one["lag_seconds"] for one in health}
        yield gauge("reconcile_lag_seconds", "How long a service has been behind or out of reach.", lags, ["kind"])
        failures = {(one["kind"],): len(one["failures"]) for one in health}
        yield gauge("reconcile_failures", "Settings that their service won't take.", failures, ["kind"])

    def _tick(self, kind: str) -> None:
        if reconciler := self.reconciler(kind):
            reconciler.tick()
