"""The silences that catch exactly what a mute does."""

import re

from checkrein.journal.records import Json
from checkrein.targets.alerting.matching import AFTER_HOST, BEFORE_HOST, BRACKETED_HOST, HOST, INSTANCE, Protected


def matcher_sets(mute: Json, protected: Protected) -> list[list[Json]]:
    """A silence's matchers must all hold, so a server takes two: one for its label, and one for `instance`."""
    shared = [_matching("alertname", _quoted(mute["metric_name"]))] if mute["metric_name"] else []
    shared += [_matching(label, f".*{_quoted(text)}.*") for label, text in sorted(mute["patterns"].items())]
    shared += [
        _matching(label, "|".join(map(_quoted, values))) | {"isEqual": False}
        for label, values in sorted(protected.items())
        if values
    ]
    if not (server := mute["server_name"]):
        return [shared]
    sets = [[_matching("server", _quoted(server)), *shared]]
    if instances := _instances_of(server):
        unlabelled = {"name": "server", "value": "", "isRegex": False, "isEqual": True}
        sets.append([_matching("instance", instances), unlabelled, *shared])
    return sets


def _instances_of(server: str) -> str:
    quoted = _quoted(server)
    hosts = [form for form, fits in ((quoted, HOST), (rf"\[{quoted}\]", BRACKETED_HOST)) if re.fullmatch(fits, server)]
    forms = [f"{BEFORE_HOST}(?:{'|'.join(hosts)}){AFTER_HOST}"] if hosts else []
    return "|".join(forms if INSTANCE.fullmatch(server) else [*forms, quoted])


def _matching(label: str, pattern: str) -> Json:
    return {"name": label, "value": f"(?is){pattern}", "isRegex": True, "isEqual": True}


def _quoted(text: str) -> str:
    # Go refuses some of what `re.escape` gives.
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
