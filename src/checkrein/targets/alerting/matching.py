"""Which alerts a mute matches."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from checkrein.journal.records import Json
from checkrein.journal.sealing import masked, to_json
from checkrein.times import parse_time

# An instance is a host, a host and port, or (from a blackbox probe) a URL. An IPv6 address with a port is bracketed.
_INSTANCE = re.compile(r"(?:\w+://(?:[^/@]*@)?)?(?:\[([^\]]+)\]|([^:/]+))(?::\d*)?(?:/.*)?", re.DOTALL)


def server_of(labels: Mapping[str, str]) -> str:
    # To Prometheus, an empty label is no label.
    if server := labels.get("server"):
        return server
    instance = labels.get("instance", "")
    parts = _INSTANCE.fullmatch(instance)
    return (parts[1] or parts[2]) if parts else instance


@dataclass(frozen=True, slots=True)
class Subject:
    """An alert, made ready to be tried against many mutes."""

    server: str
    labels: Mapping[str, str]

    @classmethod
    def of(cls, labels: Mapping[str, str]) -> Self:
        return cls(server_of(labels).casefold(), {name: value.casefold() for name, value in labels.items()})


@dataclass(frozen=True, slots=True)
class Matcher:
    server: str | None
    metric: str | None
    patterns: Mapping[str, str]

    @classmethod
    def of(cls, mute: Json) -> Self:
        server, metric = (mute[name] and mute[name].casefold() for name in ("server_name", "metric_name"))
        return cls(server, metric, {label: text.casefold() for label, text in mute["patterns"].items()})

    def matches(self, alert: Subject) -> bool:
        return (
            self.server in (None, alert.server)
            and self.metric in (None, alert.labels.get("alertname"))
            and all(text in alert.labels.get(label, "") for label, text in self.patterns.items())
        )


def in_force(mute: Json, now: datetime) -> bool:
    return bool(mute["enabled"]) and (mute["expires_at_utc"] is None or parse_time(mute["expires_at_utc"]) > now)


def match_summary(mute: Json) -> str:
    """Secrets are masked before they are quoted into the sentence, where they would be harder to recognise."""
    mute = masked({name: mute[name] for name in ("metric_name", "server_name", "patterns")})
    wholes = (("alert", mute["metric_name"]), ("server", mute["server_name"]))
    conditions = [f"{name} is {to_json(text)}" for name, text in wholes if text is not None]
    conditions += [f"{label} contains {to_json(text)}" for label, text in sorted(mute["patterns"].items())]
    return " and ".join(conditions)
