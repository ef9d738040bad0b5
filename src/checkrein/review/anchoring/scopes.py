"""Which function or class a line lies in, going by indentation."""

import re

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.diff.file import Place

_LONGEST_BODY = 300

# Up to the end of the name: after a keyword, as a function's variable, or as in C and Java.
DEFINITION = re.compile(
    r"\s*+(?:[\w()]++ ){0,4}(?:def|class|function\*?|fn|fun|func(?: \([^)]*\))?) +[\w$]+"
    r"|\s*+(?:\w++ ){0,2}[\w$.]++(?= ?[=:] ?(?:async )?(?:function\b|\([^()]*\) ?=>))"
    r"|\s*+(?!(?:if|else|for|while|switch|catch|return)\b)(?:[\w<>\[\]]++ \*?){0,5}[\w$:]++(?=\([^()]*\)[^;()]*\{\s*$)"
)
_CONTINUES_A_SIGNATURE = (")", "{", "#", "//")


def encloses(file: ChangedFile, definition: Place, line: int) -> bool:
    """Whether a line of the new file is in the body of what is defined at `definition`."""
    first = definition + 1 if definition > 0 else file.diff.gap_of(-definition) + 1
    if not first <= line < first + _LONGEST_BODY:
        return False
    depth = _indentation(file.text(definition))
    return all(
        _indentation(text) > depth or not text.strip() or text.lstrip().startswith(_CONTINUES_A_SIGNATURE)
        for text in map(file.text, range(first, line + 1))
    )


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip())
