"""Notices a mute that can catch nothing, which would otherwise look as if it worked."""

import re
from datetime import datetime

from checkrein.journal.records import Json
from checkrein.targets.alerting.matching import Matcher, Protected, fold
from checkrein.times import parse_time

_LIKE_A_PATTERN = re.compile(r"[*|]|\.\+|^\^|\$$")


def why_it_catches_nothing(mute: Json, protected: Protected, now: datetime) -> str | None:
    if mute["expires_at_utc"] and parse_time(mute["expires_at_utc"]) <= now:
        return "It has expired, so it catches nothing."
    matcher = Matcher.of(mute)
    wholes = {label: text for label, text in (("alertname", matcher.metric), ("server", matcher.server)) if text}
    for label, text in wholes.items():
        if matcher.patterns.get(label, "") not in text:
            return f"It can catch nothing, because its two conditions on {label} contradict each other."
    for label, text in [*wholes.items(), *matcher.patterns.items()]:
        if text in map(fold, protected.get(label, ())):
            return f"It can catch no alert whose {label} is {text}, because those are protected and always page."
        if _LIKE_A_PATTERN.search(text):
            return f"Its condition on {label} is matched as plain text, not as a pattern, so it may catch nothing."
    return None
