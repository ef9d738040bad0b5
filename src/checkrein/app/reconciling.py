"""The reconcilers of a server, kept in step with its configuration."""

import threading
from functools import partial

from checkrein.app.background import Job
from checkrein.app.checkrein import Checkrein
from checkrein.app.config import Config
from checkrein.targets.alerting.monitoring.delivery import MUTES, RULES, THRESHOLDS
from checkrein.targets.alerting.monitoring.reconciler import Reconciler, reconcilers_for

TICK_SECONDS = 0.2


class Reconciling:
    def __init__(self, app: Checkrein) -> None:
        self._app = app
        self._rebuilding = threading.Lock()
        self._config: Config | None = None
        self._reconcilers: dict[str, Reconciler] = {}

    def of(self, kind: str) -> Reconciler | None:
        app = self._app
        with self._rebuilding:
            if self._config is not (config := app.config):
                parts = app.store, app.sealer, app.edits, app.alert_intake
                self._config, self._reconcilers = config, reconcilers_for(config.alerting, *parts, config.server.url)
            return self._reconcilers.get(kind)

    def jobs(self) -> list[Job]:
        return [(partial(self._tick, kind), TICK_SECONDS) for kind in (MUTES, RULES, THRESHOLDS)]

    def _tick(self, kind: str) -> None:
        if reconciler := self.of(kind):
            reconciler.tick()
