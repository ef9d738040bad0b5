"""Text that is shown in a limited space."""


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
