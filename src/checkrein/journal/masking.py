"""Recognises what looks like a credential, and hides it."""

import re
from functools import lru_cache

MASK = "••••"

_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|(?<=_)pass|pwd|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|routing|service)[_-]?key(?:_base)?)"
)
_SECRET_NAME = re.compile(rf"(?:{_SECRET_WORD}|authorization|cookie)$", re.IGNORECASE)

# Each pattern comes with lower-case hints, one of which any match contains. Looking for the hints first is
# many times faster than running the patterns. The group that matched is the part to hide.
_PATTERNS: tuple[tuple[tuple[str, ...], re.Pattern[str]], ...] = tuple(
    (tuple(hints.split()), re.compile(pattern))
    for hints, pattern in {
        "-----begin": r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(.+?)(?:-----END |\Z)",
        "://": r"://(?:[^\s:/]{0,256}:(?!\d{1,5}(?:[/\s,\"]|$))(\S{1,256})|([\w-]{20,256}))@(?=[\w\[])",
        "curl": r"\s(?:-u|--user)[ =]?['\"]?[^\s:]{1,256}:([^\s'\"]+)",
        "hooks.slack /api/webhooks/": r"(?:hooks\.slack\.com/\w{1,20}|/api/webhooks)/([\w/-]{16,})",
        "bearer": r"(?i)\bbearer\s+((?=[a-z]{0,40}[\d._~+/=-][\w.~+/=-]|[a-z]{20})[\w.~+/=-]{6,})",
        "authorization": (
            r"(?i)authorization\\?[\"']?\s{0,4}[:=]\s{0,4}\\?[\"']?"
            r"(?:(?:basic|token|bearer)\s+([\w.~+/=-]+)|([\w.~+/=-]{16,}))"
        ),
        "cookie": r"(?i)cookie\\?[\"']?: {0,4}\\?[\"']?([\w.-]{1,100}=[^\n\"']+)",
        "pass": r"(?i)password '([^'\n]{1,4096})'",
        "ckr_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glsa_ npm_ hf_ pypi-": (
            r"(?<![A-Za-z0-9])(?:(?:ckr_|glpat-|pypi-A)([\w-]{20,})|(?:github_pat|glsa)_(\w{20,})"
            r"|(?:gh[pousr]|npm|hf)_([A-Za-z0-9]{16,}))"
        ),
        "sk- k_live_ k_test_ xox": r"(?<![\w-])(?:sk-([\w-]{16,})|(?:[sr]k_live_|[sr]k_test_|xox[a-z]-)([\w-]{10,}))",
        "akia asia aiza": r"\b(?:A[KS]IA([A-Z0-9]{16})\b|AIza([\w-]{30,}))",
        "eyj": r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        "pass pwd secret token credential key": (
            # Not "ExpiredToken: 412", which is a count.
            rf"(?i)(?!token: \d{{1,6}}\b(?![-.:]\w))"
            rf"(?:{_SECRET_WORD}\\?[\"']?[ \t]{{0,4}}(?:=[~>]?|:)[ \t]{{0,4}}|--{_SECRET_WORD} )"
            r"(?:\"((?:[^\"\\\n]|\\.){1,4096})\"|\\\"([^\"\n]{1,4096})\\\"|'([^'\n]{1,4096})'|[\"']?([^\s\"'&,;]+))"
        ),
    }.items()
)
_HINTS = tuple(dict.fromkeys(hint for hints, _ in _PATTERNS for hint in hints))
_LONG = 10_000
_WITHOUT_DIGITS = dict.fromkeys(b"0123456789")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a field of this name holds a credential, whatever its value looks like."""
    return _SECRET_NAME.search(name[-40:]) is not None


def might_hold_secret(text: str) -> bool:
    """A quick test with no false negatives, for text or for JSON."""
    lowered = text.lower()
    if len(lowered) > _LONG:
        # No hint has a digit or a quote, and without them most of a page of rows is repeats.
        lowered = '"'.join(set(lowered.translate(_WITHOUT_DIGITS).split('"')))
    for hint in _HINTS:  # noqa: SIM110 (any() takes twice as long, and this runs for every change)
        if hint in lowered:
            return True
    return False


def mask(text: str) -> str:
    if not might_hold_secret(text):
        return text
    lowered = text.lower()
    for hints, pattern in _PATTERNS:
        if any(map(lowered.__contains__, hints)):
            text = pattern.sub(_hide, text)
    return text


def secrets_in(text: str) -> list[str]:
    """The parts that `mask` would hide."""
    return [match[match.lastindex or 0] for _, pattern in _PATTERNS for match in pattern.finditer(text)]


def _hide(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
