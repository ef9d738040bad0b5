"""Checks the Go templates in a rule's labels and annotations, where no promtool is configured.

One that Prometheus can't parse would stop the whole rule file from loading, so only what it certainly can is taken.
That leaves out `define`, `template`, `block`, `break`, `continue` and `nil`.
"""

import re
from dataclasses import dataclass, field

from checkrein.targets.alerting.promql import problem_at

_MAX_DEPTH = 50
_FUNCTIONS = frozenset(
    """and args call eq externalURL first ge graphLink gt html humanize humanize1024 humanizeDuration
    humanizePercentage humanizeTimestamp index js label le len lt match ne not or parseDuration pathPrefix print printf
    println query reReplaceAll safeHtml slice sortByLabel stripDomain stripPort strvalue tableLink title toLower
    toTime toUpper urlquery value""".split()  # noqa: SIM905
)
_GIVEN = ("$", "$labels", "$value", "$externalLabels", "$externalURL")

_SPACE = r"[ \t\r\n]"
_FIELDS = r"(?:\.[A-Za-z_]\w*)"
_VARIABLE = r"\$\w*"
_OPEN = rf"\{{\{{(?:-{_SPACE})?"
_COMMENT = rf"/\*(?:(?!\*/).)*\*/(?:{_SPACE}-)?\}}\}}"
_CLOSE = rf"(?:{_SPACE}+-|{_SPACE}*)\}}\}}"
_LITERAL = (
    r'"(?:[^"\\\n]|\\(?:[abfnrtv\\"]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}))*"|`[^`]*`|(?:true|false)\b|\.(?!\w)'
    r"|-?(?:(?:0|[1-9]\d{0,14})(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][+-]?\d{1,2})?"
)


@dataclass(slots=True)
class _Block:
    keyword: str
    start: int
    variables: set[str] = field(default_factory=set)
    has_else: bool = False


def checked_template(text: str) -> str:
    """Raises ValueError, with the position."""
    _Checker(text).check()
    return text


class _Checker:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._blocks = [_Block("", 0, set(_GIVEN))]

    def check(self) -> None:
        while (start := self._text.find("{{", self._at)) >= 0:
            self._at = start
            self._take(_OPEN)
            if not self._take(_COMMENT):
                self._action(start)
                self._require(_CLOSE, "}}")
        if (block := self._blocks[-1]).keyword:
            raise problem_at(self._text, block.start, f"this {block.keyword} has no {{{{ end }}}}")

    def _action(self, start: int) -> None:
        block, keyword = self._blocks[-1], self._take(rf"{_SPACE}*((?:if|with|range)(?={_SPACE}|\()|(?:else|end)\b)")
        if keyword in ("else", "end") and (not block.keyword or (keyword == "else" and block.has_else)):
            raise problem_at(self._text, start, f"this {keyword} belongs to no if, with or range")
        if keyword == "end":
            self._blocks.pop()
        elif keyword == "else":
            block.has_else = not (block.keyword == "if" and self._take(rf"{_SPACE}+if(?={_SPACE})"))
            if not block.has_else:
                self._declaring_pipeline(1)
        else:
            if keyword:
                self._blocks.append(_Block(keyword, start))
            self._declaring_pipeline(2 if keyword == "range" else 1)

    def _declaring_pipeline(self, most: int) -> None:
        names = rf"{_VARIABLE}(?:{_SPACE}*,{_SPACE}*{_VARIABLE}){{0,{most - 1}}}"
        declared = self._take(rf"{_SPACE}*({names}){_SPACE}*:=") or self._take(rf"{_SPACE}*({_VARIABLE}){_SPACE}+=")
        self._pipeline(0)
        self._blocks[-1].variables.update(re.findall(_VARIABLE, declared or ""))

    def _pipeline(self, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise problem_at(self._text, self._at, f"parentheses are nested more than {_MAX_DEPTH} deep")
        is_first = True
        while is_first or self._take(rf"{_SPACE}*\|"):
            self._take(f"{_SPACE}*")
            self._operand(depth, may_be_literal=is_first)
            while not self._sees(rf"{_CLOSE}|{_SPACE}*(?:[|)]|\Z)"):
                self._require(f"{_SPACE}+", "a space, | or }}")
                self._operand(depth, may_be_literal=True)
            is_first = False

    def _operand(self, depth: int, *, may_be_literal: bool) -> None:
        start = self._at
        if may_be_literal and self._take(_LITERAL):
            return
        if name := self._take(r"[A-Za-z_]\w*"):
            if name not in _FUNCTIONS:
                raise problem_at(self._text, start, f"{name[:40]} isn't a function that a template can use")
            return
        if name := self._take(_VARIABLE):
            if not any(name in block.variables for block in self._blocks):
                raise problem_at(self._text, start, f"{name[:40]} isn't defined. Use $labels.NAME or $value")
        elif self._take(r"\("):
            self._pipeline(depth + 1)
            self._require(rf"{_SPACE}*\)", ")")
        else:
            self._require(_FIELDS, "a value" if may_be_literal else "a function")
        self._take(f"{_FIELDS}*")

    def _sees(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.ASCII | re.DOTALL).match(self._text, self._at)

    def _take(self, pattern: str) -> str | None:
        """What matched here, or its group if it has one."""
        if not (match := self._sees(pattern)):
            return None
        self._at = match.end()
        return match[match.lastindex or 0]

    def _require(self, pattern: str, name: str) -> None:
        if self._take(pattern) is None:
            raise problem_at(self._text, self._at, f"the template needs {name} here")
