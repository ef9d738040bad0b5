"""Keeps the forge's token from a reviewer, and the environment's secrets out of what a reviewer says."""

import os
import re
from collections.abc import Collection

from checkrein.redaction import KnownSecrets, is_secret_variable
from checkrein.variables import FORGE_TOKENS

_TOKENS = {name for names in FORGE_TOKENS.values() for name in names} | {
    *("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "FORGEJO_TOKEN"),
    *("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
}
# The store's URL may hold a password, and these files would let a reviewer steer the job's later steps.
_WITHHELD = re.compile(r"CHECKREIN_(?:STORE|CONFIG|KEY_FILE)|GITHUB_(?:ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)")
_PLACES = ("PWD", "OLDPWD")
_SHORTEST_SECRET = 12


def reviewers_environment(more_tokens: Collection[str] = ()) -> dict[str, str]:
    """Without the tokens' variables, or any other that holds one of their values."""
    names = {*_TOKENS, *more_tokens}
    values = [value for name in names if len(value := os.environ.get(name, "").strip()) >= 8]
    return {
        name: value
        for name, value in os.environ.items()
        if name not in names and not _WITHHELD.fullmatch(name) and not any(token in value for token in values)
    }


def without_secrets(text: str) -> str:
    """A reviewer that was talked into printing its own API key would otherwise have it posted."""
    values = (value for name, value in os.environ.items() if is_secret_variable(name) and name not in _PLACES)
    return KnownSecrets(values, shortest=_SHORTEST_SECRET).hide(text)
