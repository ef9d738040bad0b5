"""What a mute would catch, and how often a rule would have fired. A service that can't say gives no total."""

import math
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

import msgspec
import sqlalchemy as sa

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked, shown
from checkrein.store.engine import Store
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.fields import seconds_in
from checkrein.targets.alerting.matching import FoldedAlert, Matcher, in_force, server_of
from checkrein.targets.alerting.monitoring.delivery import MUTES
from checkrein.targets.alerting.tables import alerts
from checkrein.text import counted
from checkrein.times import format_time

MOST_LISTED = 20

_MOST_STEPS = 5760
_ALERTMANAGER_SECONDS = 3

Labels = dict[str, str]


class Previews:
    def __init__(self, config: AlertingConfig, store: Store) -> None:
        self._config, self._store = config, store

    def of(self, kind: str, before: Json | None, after: Json | None) -> Json:
        name = "would_catch" if kind == MUTES else "would_fire"
        try:
            return {name: self._catches(before, after) if kind == MUTES else self._firings(after)}
        except Unavailable as error:
            return {name: {"total": None, "summary": f"Its effect is unknown. {error.message}"}}

    def _catches(self, before: Json | None, after: Json | None) -> Json:
        now = datetime.now(UTC)
        old, new = (Matcher.of(mute) if mute and in_force(mute, now) else None for mute in (before, after))
        caught, spared, released = [], 0, 0
        for labels in self._firing():
            subject = FoldedAlert.of(labels, self._config.protected_labels)
            if new and new.catches(subject):
                caught.append(labels)
            elif new and new.matches(subject):
                spared += 1
            elif old and old.catches(subject):
                released += 1
        listed = [
            {"metric_name": labels.get("alertname"), "server_name": server_of(labels) or None, "labels": labels}
            for labels in sorted(caught, key=lambda labels: sorted(labels.items()))[:MOST_LISTED]
        ]
        summary = f"It would catch {len(caught):,} of the alerts that are firing now."
        summary += f" It also matches {spared:,} with a protected label, which would still page." * bool(spared)
        summary += f" It would stop catching {released:,}." * bool(released)
        summary += f" The first {MOST_LISTED} are listed." * (len(caught) > MOST_LISTED)
        counts = {"total": len(caught), "protected": spared, "released": released}
        return {"summary": summary, **counts, "alerts": masked(listed)}

    def _firing(self) -> list[Labels]:
        if self._config.alertmanager is None:
            with self._store.read() as transaction:
                stored = transaction.execute(sa.select(alerts.c.content).where(alerts.c.status == "firing")).scalars()
                return [shown(msgspec.json.decode(content))["labels"] for content in stored]
        from checkrein.targets.alerting.monitoring.alertmanager import Alertmanager  # Slow to import.

        with Alertmanager(self._config.alertmanager, _ALERTMANAGER_SECONDS) as alertmanager:
            return [alert.labels for alert in alertmanager.alerts()]

    def _firings(self, rule: Json | None) -> Json:
        if self._config.prometheus is None:
            raise Unavailable("No Prometheus is configured to ask.")
        from checkrein.targets.alerting.monitoring.prometheus import Prometheus  # Slow to import.

        window = self._config.backtest_hours * 3600
        step, end = math.ceil(window / _MOST_STEPS), math.ceil(time.time())
        start = end - int(window // step) * step
        series: list[Json] = []
        if rule and rule["enabled"]:
            wait = seconds_in(rule["definition"]["for"] or "0")
            with Prometheus(self._config.prometheus) as prometheus:
                history = prometheus.history(rule["definition"]["expr"], start, end, step)
            for one in history:
                spells = [(first + wait, last) for first, last in _spells([at for at, _ in one.values], step)]
                if spells := [(first, last) for first, last in spells if first <= last]:
                    firing = {"times": len(spells), "firing_now": spells[-1][1] == end}
                    series.append({"labels": one.metric} | firing)
        series.sort(key=lambda one: -one["times"])
        total, hours = sum(one["times"] for one in series), self._config.backtest_hours
        return {
            "summary": f"It would have fired {counted(total, 'time')} in the last {hours:g} hours.",
            "total": total,
            "series_total": len(series),
            "firing_now": sum(one["firing_now"] for one in series),
            "series": masked(series[:MOST_LISTED]),
            "since": format_time(datetime.fromtimestamp(start, UTC)),
            "step_seconds": step,
        }


def _spells(moments: Sequence[float], step: int) -> Iterator[tuple[float, float]]:
    """The first and last moment of each unbroken run."""
    for _, run in groupby(enumerate(moments), lambda numbered: numbered[1] - numbered[0] * step):
        unbroken = [moment for _, moment in run]
        yield unbroken[0], unbroken[-1]
