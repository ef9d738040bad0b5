"""Text that is shown in a limited space."""

from collections.abc import Sequence


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def storable(text: str) -> str:
    """Without half a surrogate pair or a NUL, which a JSON answer can hold and few other things can."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def listed(items: Sequence[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def flattened(text: str, length: int) -> str:
    """Another program's words, as a clause of a sentence of ours."""
    return shortened(" ".join(text.split()), length).rstrip(".")
