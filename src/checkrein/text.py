"""Text that is shown in a limited space."""


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def storable(text: str) -> str:
    """Without half a surrogate pair or a NUL, which a JSON answer can hold and few other things can."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
