"""Keeps secrets out of text: `patterns` finds them by their looks, and `known` by their values."""

from checkrein.redaction.known import KnownSecrets
from checkrein.redaction.names import is_secret_name, is_secret_variable
from checkrein.redaction.patterns import excerpt, mask, might_hold_secret, secrets_in
from checkrein.redaction.spans import MASK, hidden_parts, with_parts

__all__ = [
    "MASK",
    "KnownSecrets",
    "excerpt",
    "hidden_parts",
    "is_secret_name",
    "is_secret_variable",
    "mask",
    "might_hold_secret",
    "secrets_in",
    "with_parts",
]
