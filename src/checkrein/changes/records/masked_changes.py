"""Says where a secret differs between a record's images, which masking alone would hide. It reveals no secret."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from checkrein.journal.records import Json
from checkrein.redaction import MASK, hidden_parts

Sides = Mapping[str, tuple[Any, Any]]
"""One field by side (before, after, now): its value in clear, and as it is shown."""


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def changed_secrets(sides: Sides, in_effect: str) -> dict[str, list[str]]:
    """For `after` and `now`, the places whose secrets differ from the side that it follows. A text's place is ""."""
    secrets = {side: dict(_secrets(clear, shown, "")) for side, (clear, shown) in sides.items()}
    found = {}
    for side, earlier in (("after", "before"), ("now", in_effect)):
        was = secrets.get(earlier, {})
        if places := [place for place, secret in secrets.get(side, {}).items() if was.get(place, secret) != secret]:
            found[side] = places
    return found


def secret_lines(sides: Sides) -> Json:
    """By side and line number, a number that tells apart the lines whose secrets differ. Most are 0, and left out."""
    variants: dict[str, dict[tuple[str, ...], int]] = {}
    found: Json = {}
    for side, (clear, shown) in sides.items():
        if not (isinstance(clear, str) and isinstance(shown, str)):
            continue
        hidden = iter(hidden_parts(clear, shown))
        for number, line in enumerate(lines_of(shown), 1):
            if secrets := tuple(next(hidden) for _ in range(line.count(MASK))):
                seen = variants.setdefault(line.partition(MASK)[0], {})
                if variant := seen.setdefault(secrets, len(seen)):
                    found.setdefault(side, {})[str(number)] = variant
    return found


def _secrets(clear: Any, shown: Any, place: str) -> Iterator[tuple[str, Any]]:
    if clear == shown:
        return
    if isinstance(shown, dict) and len(shown) == len(clear):
        for (name, item), clear_item in zip(shown.items(), clear.values(), strict=True):
            yield from _secrets(clear_item, item, f"{place}.{name}" if place else name)
    elif isinstance(shown, list):
        for index, item in enumerate(shown):
            yield from _secrets(clear[index], item, f"{place}[{index}]")
    else:
        yield place, hidden_parts(clear, shown) if isinstance(clear, str) else clear
