"""The part of Alertmanager's API v2 that mutes need."""

import re
from datetime import datetime

import msgspec

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.alerting.monitoring.service import Service


class _SilenceStatus(msgspec.Struct):
    state: str


class Silence(msgspec.Struct, rename="camel"):
    id: str
    status: _SilenceStatus
    starts_at: datetime
    ends_at: datetime
    comment: str = ""

    @property
    def is_expired(self) -> bool:
        return self.status.state == "expired"


class _AlertStatus(msgspec.Struct, rename="camel"):
    silenced_by: list[str] | None = None


class FiringAlert(msgspec.Struct, rename="camel"):
    fingerprint: str
    labels: dict[str, str]
    starts_at: str
    status: _AlertStatus
    annotations: dict[str, str] | None = None


class _Status(msgspec.Struct, rename="camel"):
    version_info: dict[str, str] = {}


class _Saved(msgspec.Struct):
    id: str = msgspec.field(name="silenceID")


class Alertmanager(Service):
    name = "Alertmanager"

    def silences(self) -> list[Silence]:
        return self._ask(list[Silence], "GET", "api/v2/silences")

    def require_negative_matchers(self) -> None:
        """Before 0.22 it would drop the "not", and silence the protected alerts alone."""
        version = self._ask(_Status, "GET", "api/v2/status").version_info.get("version", "")
        if (minor := re.match(r"0\.(\d+)\.", version)) and int(minor[1]) < 22:
            raise Unavailable(f"Alertmanager is {version[:20]}, and mutes need 0.22 or later.")

    def save(self, silence: Json) -> str:
        """Returns its id, which is a new one unless a live silence was updated in place."""
        return self._ask(_Saved, "POST", "api/v2/silences", json=silence).id

    def expire(self, silence_id: str) -> None:
        self._send("DELETE", f"api/v2/silence/{silence_id}")

    def alerts(self) -> list[FiringAlert]:
        return self._ask(list[FiringAlert], "GET", "api/v2/alerts")
