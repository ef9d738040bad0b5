"""The names that secrets go by. These patterns mean the same to Python's `re` and to RE2."""

import re
from functools import lru_cache

# People choose these, so they may have spaces in them.
PHRASE = r"(?:pass(?:word|wd|phrase|code)|_pass|_pw|pwd|secret)"

_KEY_PURPOSES = (
    "api|access|secret|private|account|routing|service|signing|encryption|master|license|licence|auth|hmac|jwt|"
    "webhook|deploy|subscription|integration|stripe|openai|anthropic|sendgrid|mailgun"
)
_VARIANT = r"(?:[_-]?\d{1,2}|[_-](?:prod|production|staging|dev|test|live|old|new|hash|base|b64|base64|value))?"

NAME = rf"(?:(?i:{PHRASE}|token|credentials?|(?:{_KEY_PURPOSES})[_-]?key)|_(?:KEY|PAT|AUTH|SALT))(?i:{_VARIANT})"
"""How the name of a secret ends. In capitals, as variables are written, any `_KEY` is one."""

_NOT_SECRET = re.compile(
    r"(?i)(?<![a-z])(?:primary|foreign|unique|sort|partition|hash|range|shard|row|cache|group|idempotency|dedup|public|"
    r"publishable|object|s3|issue|project)[_-]?key$"
)
_SECRET = re.compile(rf"(?:{NAME}|(?i:authorization|cookie))$")
_SECRET_VARIABLE = re.compile(r"(?i)(?:^|[_-])(?:key|pat|auth)$")
_LONGEST_ENDING = 40


def is_ordinary_key(name: str) -> bool:
    """Whether this kind of key only identifies something, as a sort key does."""
    return _NOT_SECRET.search(name[-_LONGEST_ENDING:]) is not None


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a field of this name holds a credential, whatever its value looks like."""
    return _SECRET.search(name[-_LONGEST_ENDING:]) is not None and not is_ordinary_key(name)


def is_secret_variable(name: str) -> bool:
    """The same for an environment variable or a header, where any key counts."""
    return is_secret_name(name) or _SECRET_VARIABLE.search(name) is not None
