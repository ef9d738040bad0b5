"""Which alerts a mute matches."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from checkrein.journal.records import Json
from checkrein.journal.sealing import masked, to_json
from checkrein.times import parse_time

# An instance is a host, a host and port, or (from a blackbox probe) a URL. An IPv6 address with a port is bracketed.
# Silences are built from these parts too. They read any text in one way at most, in Python and in Go alike.
HOST = r"[^:/@\[\]]+"
BRACKETED_HOST = r"[^/@\[\]]+"
BEFORE_HOST = rf"(?:{HOST}://(?:[^/@]*@)?)?"
AFTER_HOST = r"(?::[0-9]+)?(?:/.*)?"
INSTANCE = re.compile(rf"{BEFORE_HOST}(?:\[({BRACKETED_HOST})\]|({HOST})){AFTER_HOST}", re.DOTALL)

CONDITIONS = ("server_name", "metric_name", "patterns")

Protected = Mapping[str, Sequence[str]]


def server_of(labels: Mapping[str, str]) -> str:
    # To Prometheus, an empty label is no label.
    if server := labels.get("server"):
        return server
    instance = labels.get("instance", "")
    parts = INSTANCE.fullmatch(instance)
    return (parts[1] or parts[2]) if parts else instance


def fold(text: str) -> str:
    """Letter by letter, as Alertmanager's regular expressions ignore case: ß isn't ss."""
    if text.isascii():
        return text.lower()
    return "".join(next(form for form in (one.casefold(), one.lower(), one) if len(form) == 1) for one in text)


@dataclass(frozen=True, slots=True)
class FoldedAlert:
    """An alert, made ready to be tried against many mutes."""

    server: str
    labels: Mapping[str, str]
    is_protected: bool

    @classmethod
    def of(cls, labels: Mapping[str, str], protected: Protected) -> Self:
        folded = {name: fold(value) for name, value in labels.items()}
        is_protected = any(folded.get(name, "") in map(fold, values) for name, values in protected.items())
        return cls(fold(server_of(labels)), folded, is_protected)


@dataclass(frozen=True, slots=True)
class Matcher:
    server: str | None
    metric: str | None
    patterns: Mapping[str, str]

    @classmethod
    def of(cls, mute: Json) -> Self:
        server, metric = (mute[name] and fold(mute[name]) for name in ("server_name", "metric_name"))
        return cls(server, metric, {label: fold(text) for label, text in mute["patterns"].items()})

    def catches(self, alert: FoldedAlert) -> bool:
        return not alert.is_protected and self.matches(alert)

    def matches(self, alert: FoldedAlert) -> bool:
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
