"""Recognises what looks like a credential, and hides it.

RE2 finds the places at which a secret may begin, in one pass whose speed doesn't depend on the text. Only there does
Python's slower `re`, which can look around, work out what to hide.
"""

import re
from collections.abc import Callable, Iterator

import re2

from checkrein.redaction import assignments
from checkrein.redaction.names import NAME
from checkrein.redaction.spans import MASK, Span, hide_spans

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1

_GAP = r"(?:\s|\\+[nrt])"  # White space, also as JSON writes it.
_QUOTE = r"""\\*["']?"""


def _matching(pattern: str) -> Callable[[str, int], Span | None]:
    """The last group that matches is the part to hide."""
    compiled = re.compile(pattern)
    return lambda text, position: (match := compiled.match(text, position)) and match.span(match.lastindex or 0)


# How each kind of secret begins, in plain text or inside JSON, and what finds it from there.
_RULES = {
    r"-----BEGIN ": _matching(r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(.+?)(?:-----END |\Z)"),
    r"://(?:[^\s:/]*:(?:[^\s@:]|:+/?[^\s@:/])*:*/?|[\w-]+)@": _matching(
        r"://(?:[^\s:/]{0,256}:(?!\d{1,5}(?:[/\s,\"]|$))(\S{1,256})|([\w-]{20,256}))@(?=[\w\[])"
    ),
    r"curl ": _matching(r"(?s)curl (?:(?!curl ).){0,1000}?(?<=\s)(?:-u|--user)[ =]?['\"]?[^\s:]{1,256}:([^\s'\"]+)"),
    r"mysql(?:dump|admin)? ": _matching(r"mysql(?:(?!mysql\w* )[^\n|;&]){0,300}? -p['\"]?([^\s'\"]+)"),
    r"sshpass -p": _matching(r"sshpass -p ?(?:'([^'\n]+)'|\"([^\"\n]+)\"|(\S+))"),
    r"hooks\.slack\.com/|/api/webhooks/": _matching(r"(?:hooks\.slack\.com/\w{1,20}|/api/webhooks)/([\w/-]{16,})"),
    rf"(?i)bearer{_GAP}": _matching(r"(?i)\bbearer\s+((?=[a-z]{0,40}[\d._~+/=-][\w.~+/=-]|[a-z]{20})[\w.~+/=-]{6,})"),
    rf"(?i)authorization{_QUOTE}{_GAP}*[:=]": _matching(
        rf"(?i)authorization{_QUOTE}\s{{0,4}}[:=]\s{{0,4}}{_QUOTE}"
        r"(?:(?:basic|token|bearer)\s+([\w.~+/=-]+)|([\w.~+/=-]{16,}))"
    ),
    rf"(?i)cookie{_QUOTE}:": _matching(rf"(?i)cookie{_QUOTE}: {{0,4}}{_QUOTE}([\w.-]{{1,100}}=[^\n\"']+)"),
    r"(?i)(?:password|identified by) '": _matching(r"(?i)(?:password|identified by) '((?:[^'\n]|'')+)'"),
    rf"login [^\s\\]+{_GAP}+password ": _matching(r"login \S+\s+password (\S+)"),
    rf"--[\w-]*{NAME} ": _matching(r"--[\w-]+ (?:\"([^\"\n]+)\"|'([^'\n]+)'|[\"']?([^\s\"'&,;]+))"),
    rf"<[\w:.-]*{NAME}>": _matching(r"<([\w:.-]+)>([^<]+)</\1>"),
    rf"{NAME}{_QUOTE},?{_GAP}*{_QUOTE}value{_QUOTE}[:=]": _matching(
        rf"[\w-]+{_QUOTE},?\s*{_QUOTE}value{_QUOTE}[:=] ?(?:\\?\"([^\"\n]+?)\\?\"|'([^'\n]+)'|([^\r\n]+))"
    ),
    r"(?:ckr_|glpat-|pypi-A|github_pat_|glsa_|gh[pousr]_|npm_|hf_|whsec_)[\w-]{16}": _matching(
        r"(?<![A-Za-z0-9])(?:(?:ckr_|glpat-|pypi-A|whsec_)([\w-]{20,})|(?:github_pat|glsa)_(\w{20,})"
        r"|(?:gh[pousr]|npm|hf)_([A-Za-z0-9]{16,}))"
    ),
    r"(?:sk-|[sr]k_live_|[sr]k_test_|xox[a-z]-|xapp-)[\w-]{10}": _matching(
        r"(?<![\w-])(?:sk-([\w-]{16,})|(?:[sr]k_live_|[sr]k_test_|xox[a-z]-|xapp-)([\w-]{10,}))"
    ),
    r"A[KS]IA[A-Z0-9]{16}|AIza": _matching(r"\b(?:A[KS]IA([A-Z0-9]{16})\b|AIza([\w-]{30,}))"),
    r"eyJ[\w-]{8,}\.": _matching(r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    assignments.START: assignments.assigned_value,
}
_FINDERS = [(re2.compile(start.encode(), _OPTIONS), find) for start, find in _RULES.items()]
_STARTS = re2.Set.SearchSet(_OPTIONS)
for _start in _RULES:
    _STARTS.Add(_start.encode())
_STARTS.Compile()


def might_hold_secret(text: str | bytes) -> bool:
    """A quick test with no false negatives, for text or for JSON, where it also finds the names of secret fields."""
    return bool(_STARTS.Match(text if isinstance(text, bytes) else _one_byte_each(text)))


def mask(text: str) -> str:
    spans = list(_spans(text))
    return hide_spans(text, spans) if spans else text


def secrets_in(text: str) -> list[str]:
    """The parts that `mask` would hide."""
    return [secret for start, end in _spans(text) if (secret := text[start:end]) != MASK]


def _spans(text: str) -> Iterator[Span]:
    encoded = _one_byte_each(text)
    for rule in _STARTS.Match(encoded) or ():
        starts, find = _FINDERS[rule]
        done = 0
        for start in starts.finditer(encoded):
            if start.start() >= done and (span := find(text, start.start())):
                done = span[1]
                yield span


def _one_byte_each(text: str) -> bytes:
    """So that a position in the bytes is the same position in the text."""
    return text.encode("ascii", "replace")


def excerpt(text: str, length: int) -> str:
    """Its start, masked before it is cut, since half a credential wouldn't be recognised."""
    return mask(text[: length + 5000])[:length].encode(errors="replace").decode()
