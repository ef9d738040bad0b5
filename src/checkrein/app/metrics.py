"""What Prometheus scrapes: the thresholds, and Checkrein's own health, all from one snapshot of the store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from checkrein.app.checkrein import Checkrein
from checkrein.auth.tokens import Principal
from checkrein.changes.history.counts import tally
from checkrein.changes.switch import switch_state
from checkrein.errors import Forbidden
from checkrein.journal.sealing import shown
from checkrein.store.engine import Transaction
from checkrein.targets.alerting.monitoring.delivery import THRESHOLDS, Wanted
from checkrein.targets.alerting.monitoring.effects import delivery_health

_USUAL_CODES = ("actions_off", "invalid", "name_taken", "not_allowed", "not_found", "over_budget", "too_broad")


class Metrics(Collector):
    def __init__(self, app: Checkrein, reader: Principal) -> None:
        if reader.role == "agent":
            raise Forbidden("An agent's token works only for the MCP tools. Give Prometheus a viewer's.")
        self._app = app

    def collect(self) -> Iterable[Metric]:
        with self._app.store.read() as transaction:
            return [*self._thresholds(transaction), *self._gate(transaction), *self._services(transaction)]

    def _thresholds(self, transaction: Transaction) -> Iterator[Metric]:
        defaults = {(key,): one.default for key, one in self._app.config.alerting.thresholds.items()}
        yield _gauge("threshold_default", "A threshold's configured default.", defaults, ["key"])
        wanted = Wanted(transaction, self._app.sealer, THRESHOLDS)
        images = (shown(msgspec.json.decode(stored)) for stored in wanted.stored.values())
        overrides = {(one["key"], one["server"], one["database"] or ""): one["value"] for one in images}
        yield _gauge(
            "threshold_override", "An override for a server or database.", overrides, ["key", "server", "database"]
        )
        yield _gauge("journal_entries", "The number of the journal's latest entry.", {(): wanted.seq})

    def _gate(self, transaction: Transaction) -> Iterator[Metric]:
        counts, switch = tally(transaction), switch_state(transaction)
        yield CounterMetricFamily("checkrein_changes", "Agents' changes, whatever their result.", counts.changes)
        refusals = CounterMetricFamily("checkrein_refusals", "Calls that the gate refused.", labels=["code"])
        # A counter that first appears at 1 shows no increase.
        for code, count in (dict.fromkeys(_USUAL_CODES, 0) | counts.refusals).items():
            refusals.add_metric([code], count)
        yield refusals
        yield _gauge("held_calls", "Calls that wait for a person.", {(): counts.held})
        yield _gauge("unknown_results", "Changes whose result is unknown.", {(): counts.unknown})
        yield _gauge("switch_enabled", "1 while agents may make changes.", {(): switch["enabled"]})
        yield _gauge("agents_switched_off", "Agents that are switched off one by one.", {(): len(switch["agents_off"])})
        yield _gauge("config_ok", "0 while the configuration file is broken.", {(): not self._app.config_problem})

    def _services(self, transaction: Transaction) -> Iterator[Metric]:
        health = delivery_health(transaction, self._app.config.alerting, self._app.sealer)
        lags = {(one["kind"],): one["lag_seconds"] for one in health}
        yield _gauge("reconcile_lag_seconds", "How long a service has been behind or out of reach.", lags, ["kind"])
        failures = {(one["kind"],): len(one["failures"]) for one in health}
        yield _gauge("reconcile_failures", "Settings that their service won't take.", failures, ["kind"])
        upstreams = {(one["name"],): one["state"] == "up" for one in self._app.hub.health()}
        yield _gauge("upstream_up", "1 while an upstream MCP server is connected.", upstreams, ["upstream"])


def _gauge(name: str, meaning: str, values: Mapping[Any, float], labels: Sequence[str] = ()) -> Metric:
    gauge = GaugeMetricFamily(f"checkrein_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        gauge.add_metric(label_values, float(value))
    return gauge
