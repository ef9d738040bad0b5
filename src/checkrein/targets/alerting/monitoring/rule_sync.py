"""Writes the rule file, has Prometheus reload it, and confirms that it did."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from checkrein.errors import Unavailable
from checkrein.http_client import Rejection, brief
from checkrein.journal.records import Json
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.fields import seconds_in
from checkrein.targets.alerting.ids import digest
from checkrein.targets.alerting.monitoring.delivery import Delivery, Sync, SyncResult, Wanted
from checkrein.targets.alerting.monitoring.prometheus import BadQuery, Group, Prometheus
from checkrein.targets.alerting.monitoring.rule_file import (
    GROUP_NAME,
    group_name,
    render,
    write_if_different,
    written_groups,
)

# Every reload holds notifications up, even one that fails. This doesn't keep step with their one-minute resend.
_RETRY_SECONDS = 150

Groups = Mapping[str, Group]


@dataclass(frozen=True, slots=True)
class _FailedReload:
    text: str
    at: float
    problem: str


class RuleSync(Sync):
    gather_seconds = 1

    def __init__(self, path: Path, config: AlertingConfig) -> None:
        self._path, self._config = path, config
        self._rendered = ("", "")
        self._failed: _FailedReload | None = None

    def deliver(self, wanted: Wanted, last: Delivery) -> SyncResult:
        rules = {id_: rule for id_, rule in wanted.images.items() if rule["enabled"]}
        if self._config.prometheus is None:
            self._write(rules)
            return SyncResult(wanted.seq, {})
        with ExitStack() as stack:
            try:
                prometheus = stack.enter_context(Prometheus(self._config.prometheus))
                loaded = _ours(prometheus)
                refused = _refused(
                    prometheus, {id_: one for id_, one in rules.items() if group_name(one) not in loaded}
                )
            except Unavailable:
                # It wouldn't start on a rule that it can't parse, so nothing goes in that it hasn't been asked about.
                if written_groups(self._path).issuperset(map(group_name, rules.values())):
                    self._write(rules)
                raise
            rules = {id_: rule for id_, rule in rules.items() if id_ not in refused}
            text = self._write(rules)
            is_loaded = _are_loaded(rules, loaded)
            if not is_loaded and self._may_reload(prometheus, text):
                self._reload(prometheus, text)
                loaded = _ours(prometheus)
                is_loaded = _are_loaded(rules, loaded)
                if not is_loaded and self._failed is None:
                    self._failed = _FailedReload(text, time.monotonic(), self._why_unloaded(rules, loaded))
        if not is_loaded:
            if self._failed is None:
                return SyncResult(None, last.failures)
            missing = {id_: self._failed.problem for id_, rule in rules.items() if group_name(rule) not in loaded}
            return SyncResult(None, refused | missing, self._failed.problem)
        self._failed = None
        errors = {id_: loaded[group_name(rule)].rules[0].last_error for id_, rule in rules.items()}
        failing = {id_: f"Prometheus can't evaluate it: {brief(error)}." for id_, error in errors.items() if error}
        return SyncResult(wanted.seq, refused | failing)

    def _write(self, rules: Mapping[str, Json]) -> str:
        if self._rendered[0] != (key := digest(rules)):
            self._rendered = key, render(rules.values())
        write_if_different(self._path, self._rendered[1])
        return self._rendered[1]

    def _may_reload(self, prometheus: Prometheus, text: str) -> bool:
        if self._failed:
            wait = _RETRY_SECONDS if self._failed.text == text else self._config.reload_gap_seconds
            if time.monotonic() < self._failed.at + wait:
                return False
        # Its own record, so that the gap holds for all servers and after other people's reloads.
        return prometheus.seconds_since_reload() >= self._config.reload_gap_seconds

    def _reload(self, prometheus: Prometheus, text: str) -> None:
        self._failed = None
        try:
            prometheus.reload()
        except Unavailable as error:
            is_off = isinstance(error, Rejection) and error.status == 403
            advice = "Start it with --web.enable-lifecycle." if is_off else "Its log says why."
            self._failed = _FailedReload(text, time.monotonic(), f"The reload failed. {error.message} {advice}")

    def _why_unloaded(self, rules: Mapping[str, Json], loaded: Groups) -> str:
        wanted = set(map(group_name, rules.values()))
        stray = next((group.file for name, group in loaded.items() if name not in wanted), None)
        why = f"It has others of Checkrein's, from {stray}." if stray else f"Is {self._path} among its rule_files?"
        return f"Prometheus reloaded, but its rules differ. {why}"


def _ours(prometheus: Prometheus) -> Groups:
    return {name: group for name, group in prometheus.rule_groups().items() if GROUP_NAME.fullmatch(name)}


def _refused(prometheus: Prometheus, rules: Mapping[str, Json]) -> dict[str, str]:
    refused = {}
    for id_, rule in rules.items():
        try:
            prometheus.check(rule["definition"]["expr"])
        except BadQuery as error:
            refused[id_] = f"{error.message} Until that is mended, the rule is off."
    return refused


def _are_loaded(rules: Mapping[str, Json], loaded: Groups) -> bool:
    def as_wanted(rule: Json) -> object:
        parts = rule["definition"]
        return [(rule["name"], round(seconds_in(parts["for"] or "0"), 3), parts["labels"], parts["annotations"])]

    def as_loaded(group: Group) -> object:
        return [(rule.name, round(rule.duration, 3), rule.labels, rule.annotations) for rule in group.rules]

    wanted = {group_name(rule): as_wanted(rule) for rule in rules.values()}
    return wanted == {name: as_loaded(group) for name, group in loaded.items()}
