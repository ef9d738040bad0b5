"""Which lines declare a function or a class, and where its body is.

It goes by layout rather than by a grammar, so it holds for any language: a declaration is a line that isn't a
statement of control, and under which a block is indented.
"""

import re
from typing import NamedTuple

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.word_index import words_of
from checkrein.review.diff.file import Place

_LONGEST_BODY = 300

_CONTROL = re.compile(
    r"[\s})\]]*(?:if|el(?:se?)?if|else|for|foreach|while|until|unless|loop|do|switch|match|select|when|case|default"
    r"|try|catch|except|rescue|finally|with|using|guard|defer|go|return|yield|await|throw|raise|async (?:for|with))\b"
    r"|\s*(?:#|//|/?\*|--|[.?:&|<\"'`])"
)
_OPENS_DATA = re.compile(r"(?:[=(,:]\s*\{|[\[,+\\&|?.]|=\s*\()\s*$")
_BEFORE_THE_BODY = re.compile(r"\s*(?:[)>{]|where\b|throws\b|begin\b|as\b)", re.IGNORECASE)
_ENDS_A_SIGNATURE = re.compile(r"\s*(?:[)>].*(?:[{:=]|=>|\bdo)|\{)\s*(?:#.*|//.*)?$")
_IS_NEUTRAL = re.compile(r"\s*(?:$|#|//)")
# What comes before the parameters. The brackets that it may begin with are Go's receiver or Objective-C's type.
_NAMING = re.compile(r"\s*(?:func\s*\([^)]*\)\s*(?=\w+[(\[])|[-+]\s*\([^)]*\)|pub\([^)]*\)|\()?([^(={]*)")


class Declaration(NamedTuple):
    names: frozenset[bytes]
    """Its own, with the keywords and types beside it."""
    body: range
    """In the new file."""


def declaration_at(file: ChangedFile, place: Place) -> Declaration | None:
    header = file.text(place)[:1000]
    first = (place if place > 0 else file.diff.gap_of(-place)) + 1
    depth, following = _indentation(header), file.text(first)
    may_have_a_body = (
        _indentation(following) > depth or _IS_NEUTRAL.match(following) or _BEFORE_THE_BODY.match(following)
    )
    if not may_have_a_body or not header.strip() or _CONTROL.match(header):
        return None
    is_signature_open = header.count("(") > header.count(")") and not header.rstrip().endswith(("{", "=>", "->"))
    is_data = bool(_OPENS_DATA.search(header)) and not is_signature_open
    last = None
    for line in range(first, first + _LONGEST_BODY):
        text = file.text(line)[:1000]
        if _indentation(text) > depth and text.strip():
            last = line
            is_signature_open &= not (")" in text and text.count(")") > text.count("(") and _opens_a_block(text))
        elif _BEFORE_THE_BODY.match(text):
            is_signature_open &= not _ENDS_A_SIGNATURE.match(text)
        elif not _IS_NEUTRAL.match(text):
            break
    # Brackets that close without opening a block held a call's arguments.
    if last is None or is_data or is_signature_open:
        return None
    naming = _NAMING.match(header)
    return Declaration(frozenset(words_of(naming[1] if naming else "")), range(first, last + 1))


def _opens_a_block(text: str) -> bool:
    return text.rstrip().endswith(("{", ":", "=>", "="))


def _indentation(text: str) -> int:
    return len(text) - len(text.lstrip())
