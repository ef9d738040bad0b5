"""The part of Prometheus's API that rules and thresholds need."""

from datetime import UTC, datetime
from typing import Generic, TypeVar

import msgspec

from checkrein.errors import Unavailable
from checkrein.http_client import Rejection, brief
from checkrein.journal.records import Json
from checkrein.targets.alerting.monitoring.service import Service

Data = TypeVar("Data")


class _Answer(msgspec.Struct, Generic[Data]):
    data: Data


class _Error(msgspec.Struct):
    error: str


class LoadedRule(msgspec.Struct, rename="camel"):
    name: str
    duration: float = 0
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    last_error: str = ""


class Group(msgspec.Struct):
    name: str
    file: str
    rules: list[LoadedRule]


class _Groups(msgspec.Struct):
    groups: list[Group]


class Series(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str] | None = None
    values: list[tuple[float, str]] = []


class _Result(msgspec.Struct):
    result: list[Series]


class _Runtime(msgspec.Struct, rename="camel"):
    last_config_time: datetime


class BadQuery(Unavailable):
    """The fault is the expression's."""


class Prometheus(Service):
    name = "Prometheus"

    def rule_groups(self) -> dict[str, Group]:
        query = {"type": "alert", "exclude_alerts": "true"}
        groups = self._ask(_Answer[_Groups], "GET", "api/v1/rules", params=query).data.groups
        return {group.name: group for group in groups}

    def reload(self) -> None:
        self._send("POST", "-/reload")

    def seconds_since_reload(self) -> float:
        """Its start counts as one."""
        reloaded_at = self._ask(_Answer[_Runtime], "GET", "api/v1/status/runtimeinfo").data.last_config_time
        # If its clock is ahead of ours by more than the gap, a reload mustn't wait for ours to catch up.
        return abs((datetime.now(UTC) - reloaded_at).total_seconds())

    def check(self, expr: str) -> None:
        """Runs it in 1970, where there is nothing to read."""
        try:
            self._query("api/v1/query", {"query": expr, "time": 0})
        except Rejection as rejection:
            if "timed out" not in rejection.text:  # To get that far, it was parsed.
                raise

    def value(self, expr: str) -> float | None:
        found = msgspec.json.decode(self._query("api/v1/query", {"query": expr}), type=_Result).result
        return float(found[0].value[1]) if found and found[0].value else None

    def history(self, expr: str, start: int, end: int, step: int) -> list[Series]:
        data = self._query("api/v1/query_range", {"query": expr, "start": start, "end": end, "step": step})
        return msgspec.json.decode(data, type=_Result).result

    def _query(self, path: str, form: Json) -> msgspec.Raw:
        try:
            return self._ask(_Answer[msgspec.Raw], "POST", path, data=form | {"timeout": "5s"}).data
        except Rejection as rejection:
            try:
                error = msgspec.json.decode(rejection.text, type=_Error).error
            except msgspec.DecodeError:
                raise rejection from None
            if rejection.status in (400, 422):
                raise BadQuery(f"Prometheus refuses its expression: {brief(error)}.") from None
            raise
