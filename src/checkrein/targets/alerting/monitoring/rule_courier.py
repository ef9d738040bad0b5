"""Writes the rule file, has Prometheus reload it, and confirms that it did."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.fields import seconds_in
from checkrein.targets.alerting.kind import digest
from checkrein.targets.alerting.monitoring.delivery import Courier, Delivery, Receipt, Wanted
from checkrein.targets.alerting.monitoring.prometheus import BadQuery, LoadedRule, Prometheus
from checkrein.targets.alerting.monitoring.rule_file import GROUP_NAME, group_name, render, write_if_different
from checkrein.targets.alerting.monitoring.service import Rejection, brief

# Every reload holds notifications up, even one that fails. This doesn't keep step with their one-minute resend.
_RETRY_SECONDS = 150

Groups = Mapping[str, list[LoadedRule]]


@dataclass(frozen=True, slots=True)
class _FailedReload:
    text: str
    at: float
    problem: str


class RuleCourier(Courier):
    gather_seconds = 1

    def __init__(self, path: Path, config: AlertingConfig) -> None:
        self._path, self._config = path, config
        self._rendered = ("", "")
        self._failed: _FailedReload | None = None

    def deliver(self, wanted: Wanted, last: Delivery) -> Receipt:
        rules = {id_: rule for id_, rule in wanted.images.items() if rule["enabled"]}
        if self._config.prometheus is None:
            self._write(rules)
            return Receipt(wanted.seq, {})
        with ExitStack() as stack:
            try:
                prometheus = stack.enter_context(Prometheus(self._config.prometheus))
                loaded = _ours(prometheus)
                refused = _refused(
                    prometheus, {id_: one for id_, one in rules.items() if group_name(one) not in loaded}
                )
            except Unavailable:
                # It reads the file when it comes back, and wouldn't start on a rule that it has refused.
                self._write({id_: rule for id_, rule in rules.items() if id_ not in last.failures})
                raise
            rules = {id_: rule for id_, rule in rules.items() if id_ not in refused}
            text = self._write(rules)
            if not _are_loaded(rules, loaded):
                if not self._may_reload(prometheus, text):
                    return Receipt(None, last.failures)
                loaded = self._reload(prometheus, rules, text)
        self._failed = None
        errors = {id_: loaded[group_name(rule)][0].last_error for id_, rule in rules.items()}
        failing = {id_: f"Prometheus can't evaluate it: {brief(error)}." for id_, error in errors.items() if error}
        return Receipt(wanted.seq, refused | failing)

    def _write(self, rules: Mapping[str, Json]) -> str:
        if self._rendered[0] != (key := digest(rules)):
            self._rendered = key, render(rules.values())
        write_if_different(self._path, self._rendered[1])
        return self._rendered[1]

    def _may_reload(self, prometheus: Prometheus, text: str) -> bool:
        if self._failed:
            wait = _RETRY_SECONDS if self._failed.text == text else self._config.reload_gap_seconds
            if time.monotonic() < self._failed.at + wait:
                raise Unavailable(self._failed.problem)
        # Its own record, so that the gap holds for all servers and after other people's reloads.
        return prometheus.seconds_since_reload() >= self._config.reload_gap_seconds

    def _reload(self, prometheus: Prometheus, rules: Mapping[str, Json], text: str) -> Groups:
        try:
            prometheus.reload()
        except Rejection as rejection:
            advice = "Start it with --web.enable-lifecycle." if rejection.status == 403 else "Its log says why."
            problem = f"The reload failed. {rejection.message} {advice}"
        else:
            if _are_loaded(rules, loaded := _ours(prometheus)):
                return loaded
            problem = f"Prometheus reloaded, but doesn't have these rules. Is {self._path} among its rule_files?"
        self._failed = _FailedReload(text, time.monotonic(), problem)
        raise Unavailable(problem)


def _ours(prometheus: Prometheus) -> Groups:
    return {name: rules for name, rules in prometheus.rule_groups().items() if GROUP_NAME.fullmatch(name)}


def _refused(prometheus: Prometheus, rules: Mapping[str, Json]) -> dict[str, str]:
    refused = {}
    for id_, rule in rules.items():
        try:
            prometheus.check(rule["definition"]["expr"])
        except BadQuery as error:
            refused[id_] = error.message
    return refused


def _are_loaded(rules: Mapping[str, Json], loaded: Groups) -> bool:
    def as_wanted(rule: Json) -> object:
        parts = rule["definition"]
        return [(rule["name"], round(seconds_in(parts["for"] or "0"), 3), parts["labels"], parts["annotations"])]

    def as_loaded(group: list[LoadedRule]) -> object:
        return [(rule.name, round(rule.duration, 3), rule.labels, rule.annotations) for rule in group]

    wanted = {group_name(rule): as_wanted(rule) for rule in rules.values()}
    return wanted == {name: as_loaded(group) for name, group in loaded.items()}
