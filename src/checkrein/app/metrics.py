"""What Prometheus scrapes: Checkrein's own health and its plug-ins' metrics, all from one snapshot of the store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from checkrein.app.installation import Installation
from checkrein.auth.tokens import Principal
from checkrein.changes.history.counts import tally
from checkrein.changes.switch import switch_state
from checkrein.errors import Forbidden
from checkrein.journal.journal import read_head
from checkrein.store.engine import Transaction

_USUAL_CODES = ("actions_off", "invalid", "name_taken", "not_allowed", "not_found", "over_budget", "too_broad")


class Metrics(Collector):
    def __init__(self, app: Installation, reader: Principal) -> None:
        if reader.role == "agent":
            raise Forbidden("An agent's token works only for the MCP tools. Give Prometheus a viewer's.")
        self._app = app

    def collect(self) -> Iterable[Metric]:
        plugins = self._app.current().plugins
        with self._app.store.read() as transaction:
            return [*self._gate(transaction), *(metric for plugin in plugins for metric in plugin.metrics(transaction))]

    def _gate(self, transaction: Transaction) -> Iterator[Metric]:
        counts, switch = tally(transaction), switch_state(transaction)
        yield gauge("journal_entries", "The number of the journal's latest entry.", {(): read_head(transaction)[0]})
        yield CounterMetricFamily("checkrein_changes", "Agents' changes, whatever their result.", counts.changes)
        refusals = CounterMetricFamily("checkrein_refusals", "Calls that the gate refused.", labels=["code"])
        # A counter that first appears at 1 shows no increase.
        for code, count in (dict.fromkeys(_USUAL_CODES, 0) | counts.refusals).items():
            refusals.add_metric([code], count)
        yield refusals
        yield gauge("held_calls", "Calls that wait for a person.", {(): counts.held})
        yield gauge("unknown_results", "Changes whose result is unknown.", {(): counts.unknown})
        yield gauge("switch_enabled", "1 while agents may make changes.", {(): switch["enabled"]})
        yield gauge("agents_switched_off", "Agents that are switched off one by one.", {(): len(switch["agents_off"])})
        yield gauge("config_ok", "0 while the configuration file is broken.", {(): not self._app.config_problem})


def gauge(name: str, meaning: str, values: Mapping[Any, float], labels: Sequence[str] = ()) -> Metric:
    family = GaugeMetricFamily(f"checkrein_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, float(value))
    return family
