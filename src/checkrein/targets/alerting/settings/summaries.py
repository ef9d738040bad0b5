"""Says what an edit did to a mute or a rule, and not only which fields it changed."""

from collections.abc import Iterator, Sequence

from checkrein.journal.records import Json
from checkrein.journal.sealing import masked
from checkrein.targets.alerting.matching import Matcher
from checkrein.text import shortened
from checkrein.times import parse_time

_LONGEST_EXPRESSION = 120


def mute_edit(before: Json, after: Json, changed: Sequence[str], label: str) -> str:
    deeds = []
    if moved := list(_conditions(masked(before), masked(after))):
        old, new = Matcher.of(before), Matcher.of(after)
        verb = {(True, False): "widened", (False, True): "narrowed"}.get((_covers(new, old), _covers(old, new)))
        deeds.append(f"{verb or 'moved'} {_IT} {' and '.join(f'from {was} to {now}' for was, now in moved)}")
        label = "the mute"
    elif "patterns" in changed:
        deeds.append(f"changed a secret in the conditions of {_IT}")
    if "enabled" in changed:
        deeds.append(f"{'enabled' if after['enabled'] else 'disabled'} {_IT}")
    if "expires_at_utc" in changed:
        deeds.append(_expiry(before["expires_at_utc"], after["expires_at_utc"]))
    if "reason" in changed:
        deeds.append(f"{'changed' if after['reason'] else 'removed'} the reason for {_IT}")
    return _sentence(deeds, label)


def rule_edit(before: Json, after: Json, changed: Sequence[str], label: str) -> str:
    """`label` is the rule's as it was."""
    before, after = masked(before), masked(after)
    old, new = before["definition"], after["definition"]
    deeds = [f'renamed {_IT} to "{after["name"]}"'] if "name" in changed else []
    if "enabled" in changed:
        deeds.append(f"{'enabled' if after['enabled'] else 'disabled'} {_IT}")
    if old["expr"] != new["expr"]:
        was, now = (shortened(" ".join(one["expr"].split()), _LONGEST_EXPRESSION) for one in (old, new))
        deeds.append(f"changed {_IT} from {was} to {now}" if was != now else f"changed the expression of {_IT}")
    if old["for"] != new["for"]:
        wait = f"after {new['for']}" if new["for"] else "at once"
        deeds.append(f"made {_IT} fire {wait} instead of {'after ' + old['for'] if old['for'] else 'at once'}")
    parts = [name for name in ("labels", "annotations") if old[name] != new[name]]
    if parts := parts + ["description"] * ("description" in changed):
        deeds.append(f"changed the {' and '.join(parts)} of {_IT}")
    return _sentence(deeds, label)


_IT = "\0"
"""Stands for the setting, which is named once and is then `it`."""


def _sentence(deeds: list[str], label: str) -> str:
    first, *rest = deeds or [f"changed {_IT}"]
    said = ", and ".join([first.replace(_IT, label, 1), *(deed.replace(_IT, "it", 1) for deed in rest)])
    return said[0].upper() + said[1:]


def _conditions(before: Json, after: Json) -> Iterator[tuple[str, str]]:
    for field, noun in (("server_name", "server"), ("metric_name", "alert")):
        if before[field] != after[field]:
            yield before[field] or f"every {noun}", after[field] or f"every {noun}"
    for label in sorted(before["patterns"].keys() | after["patterns"].keys()):
        texts = before["patterns"].get(label), after["patterns"].get(label)
        if texts[0] != texts[1]:
            was, now = (f'{label} containing "{text}"' if text else f"any {label}" for text in texts)
            yield was, now


def _covers(wide: Matcher, narrow: Matcher) -> bool:
    """Whether one catches all that the other does."""
    return (
        wide.server in (None, narrow.server)
        and wide.metric in (None, narrow.metric)
        and all(text in narrow.patterns.get(label, "") for label, text in wide.patterns.items())
    )


def _expiry(was: str | None, now: str | None) -> str:
    if now is None:
        return f"made {_IT} permanent"
    verb = "extended" if was and parse_time(now) > parse_time(was) else "shortened"
    return f"{verb} {_IT} to end at {parse_time(now):%Y-%m-%d %H:%M} UTC"
