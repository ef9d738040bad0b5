"""Keeps agents' text from acting on the terminal."""

import re

# Control characters, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Text that can't move the cursor or restyle the terminal. It keeps its line feeds and tabs."""
    return _UNSAFE.sub(lambda unsafe: ascii(unsafe[0])[1:-1], text)


def one_line(text: str) -> str:
    """Nor can it hold `##[`, which an Actions runner obeys anywhere in a line."""
    return safe(text).replace("\n", "\\n").replace("\t", " ").replace("##[", "##\\[")
