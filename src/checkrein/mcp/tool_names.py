"""Model APIs refuse a tool whose name is too long, and with it the whole request."""

import hashlib

LONGEST = 64

_DIGITS = 8


def listed_name(name: str) -> str:
    """It depends on nothing but the name, so it is the same on every server and after every restart."""
    if len(name) <= LONGEST:
        return name
    room = LONGEST - _DIGITS - 2
    start = room // 3  # The end says what the tool does, so more of that is kept.
    return f"{name[:start]}_{name[start - room :]}_{hashlib.sha256(name.encode()).hexdigest()[:_DIGITS]}"


def may_start_with(name: str, prefix: str) -> bool:
    """Whether a name, whole or as it is listed, can be one that has this prefix."""
    return name.startswith(prefix if len(name) != LONGEST else prefix[: (LONGEST - _DIGITS - 2) // 3])
