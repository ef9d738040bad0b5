"""Finds where the value ends in `password: two words`, `export STRIPE_KEY="…"` and their like.

Too little would leak part of a secret. Too much would hide the rest of a command from the person who approves it.
"""

import re

from checkrein.redaction.names import NAME, PHRASE, is_ordinary_key
from checkrein.redaction.spans import Span

_SEPARATOR = r"""\\*["']?\]?(?:[ \t]|\\+t){0,40}(?:=[~>]?|:=?)"""
# Any other key is a secret only if its value looks made by a machine.
_OTHER_KEY = r"(?:[_.-]key|Key)"

START = rf"""{NAME}{_SEPARATOR}|{_OTHER_KEY}{_SEPARATOR} ?\\*["']?[A-Za-z0-9+/_]{{20}}"""

_ASSIGNMENT = re.compile(rf"(?:(?P<name>{NAME})|{_OTHER_KEY})(?P<separator>{_SEPARATOR}[ \t]{{0,40}})")
_GENERATED = re.compile(r"""\\*["']?(?=[\w+/]{0,80}\d)(?=[\w+/]{0,80}[A-Za-z])([\w+/=-]{20,})""")
_NO_VALUE = re.compile(r"(?i)(?:null|none|true|false)(?![^\s,;)}\]])")
_COUNT = re.compile(r"(?i)token: \d{1,6}\b(?![-.:]\w)")  # As in "ExpiredToken: 412".
_QUOTED = re.compile(
    r'''(?s)"""(.+?)"""|"((?:[^"\\]|\\.){1,8192}+)"|\\"([^"\n]+?)\\"|'((?:[^'\\]|''|\\.){1,8192}+)'|'([^'\n]+)\''''
)
_BLOCK = re.compile(r"[|>][+-]?\r?\n([ \t]+)(?P<value>[^\n]+(?:\n\1[^\n]*)*)")
_BEGINS_LINE = re.compile(r"(?:\A|\n)\ufeff?[ \t]*(?:(?:export|ENV|[-#]) +)?[\w.-]*\Z")
_IS_PHRASE = re.compile(rf"(?i){PHRASE}")

_WORD = re.compile(r"""["']?([^\s"'&,;]+)""")
_WHOLE_WORD = re.compile(r"""["']?([^\s"']\S*)(?<![,;])""")
# Words, up to the next setting, comment, command or clause.
_NEXT_WORD = r"""[ \t]+(?![\w.-]+[:=]|[#|&<>(-]|(?:WHERE|where|FROM|AND|OR)\b)(?:[^\s"'`,;|&$]|(?<=\w)'(?=\w))+"""
_MORE_WORDS = re.compile(rf"(?:,?{_NEXT_WORD})++")
_PLAIN_WORDS_TO_LINE_END = re.compile(r"(?:[ \t]+[\w!?']+)++(?=[ \t]*(?:\r?\n|#|\Z))")
_LOOK_BACK = 120


def assigned_value(text: str, position: int) -> Span | None:
    """The secret that is given to the name whose ending is at `position`."""
    found = _ASSIGNMENT.match(text, position)
    if found is None or _NO_VALUE.match(text, found.end()) or _COUNT.match(text, position):
        return None
    before = text[max(position - _LOOK_BACK, 0) : position]
    if is_ordinary_key(before + text[position : found.start("separator")]):
        return None
    if not found["name"]:
        return _last_group(_GENERATED.match(text, found.end()))
    if enclosed := _QUOTED.match(text, found.end()) or _BLOCK.match(text, found.end()):
        return _last_group(enclosed)
    return _unquoted_value(text, found, begins_line=_BEGINS_LINE.search(before) is not None)


def _unquoted_value(text: str, found: re.Match[str], *, begins_line: bool) -> Span | None:
    word = (_WHOLE_WORD if begins_line else _WORD).match(text, found.end())
    if word is None or not _IS_PHRASE.match(found["name"]):
        return _last_group(word)
    separator, more = found["separator"], None
    if ":" in separator or (begins_line and " " in separator):
        more = _MORE_WORDS.match(text, word.end())
    elif begins_line and (text.startswith("\n", len(text) - 1) or text.rfind("\n", 0, found.start()) >= 0):
        # In a file of variables. On a command line, what follows `PGPASSWORD=…` is the command.
        more = _PLAIN_WORDS_TO_LINE_END.match(text, word.end())
    return word.start(1), (more or word).end()


def _last_group(match: re.Match[str] | None) -> Span | None:
    return match and match.span(match.lastindex or 0)
