"""Fills an upstream's variables in, and hides the credentials among them in whatever it says."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

import msgspec

from checkrein.journal.masking import MASK, is_secret_name, mask, secrets_in
from checkrein.targets.upstream.config import Endpoint
from checkrein.variables import ANY_FORM, BRACED, expand, name_in

Value = TypeVar("Value")

# Hiding anything shorter would garble ordinary answers.
_SHORTEST = 6
_ORDINARY = {"USER", "LOGNAME", "USERNAME", "HOSTNAME", "LANG", "LC_ALL", "TZ", "NODE_ENV", "LOG_LEVEL", "AWS_REGION"}
_PLACE = re.compile(r"[/~.][^=]*|\w+://[^/@?]+/?")


def filled_in(endpoint: Endpoint) -> Endpoint:
    """Raises `Unavailable` if a variable isn't set. In a command, `$NAME` is left for a shell."""
    return endpoint.model_copy(
        update={
            "command": endpoint.command and [expand(part, form=BRACED) for part in endpoint.command],
            "env": {name: expand(value) for name, value in endpoint.env.items()},
            "cwd": endpoint.cwd and expand(endpoint.cwd),
            "url": endpoint.url and expand(endpoint.url),
            "headers": {name: expand(value) for name, value in endpoint.headers.items()},
        }
    )


def origin_of(endpoint: Endpoint) -> tuple[tuple[str, str], ...]:
    """Digests of the variables by which two processes could reach different data, with no error to show it."""
    texts = [*(endpoint.command or ()), *endpoint.env.values(), endpoint.cwd or "", endpoint.url or ""]
    origin = {}
    for match in ANY_FORM.finditer(" ".join(texts)):
        variable = name_in(match)
        value = os.environ.get(variable) or match["default"] or ""
        if not names_a_secret(variable) and (match["default"] is not None or _PLACE.fullmatch(value)):
            origin[variable] = hashlib.sha256(os.fsencode(mask(value))).hexdigest()[:8]
    return tuple(sorted(origin.items()))


def names_a_secret(name: str) -> bool:
    return is_secret_name(name) or bool(re.search(r"(?i)(^|[_-])(key|pat|auth)$", name))


class Credentials:
    def __init__(self, endpoint: Endpoint) -> None:
        secrets = {secret.strip() for secret in _secrets(endpoint)}
        spellings = {
            spelling
            for secret in secrets
            if len(secret) >= _SHORTEST
            for spelling in (secret, unquote(secret), quote(secret, safe=""), json.dumps(secret)[1:-1])
        }
        self._spellings = sorted(spellings, key=len, reverse=True)
        self._encoded = [msgspec.json.encode(spelling)[1:-1] for spelling in self._spellings]

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def appear_in(self, value: object) -> bool:
        if not self._encoded:
            return False
        encoded = msgspec.json.encode(value)
        return any(secret in encoded for secret in self._encoded)

    def hidden(self, value: Value) -> Value:
        return cast(Value, self._hide(value)) if self.appear_in(value) else value

    def _hide(self, value: Any) -> Any:
        if isinstance(value, str):
            for spelling in self._spellings:
                value = value.replace(spelling, MASK)
        elif isinstance(value, dict):
            return {self._hide(name): self._hide(item) for name, item in value.items()}
        elif isinstance(value, list | tuple):
            return type(value)(map(self._hide, value))
        return value


def _secrets(endpoint: Endpoint) -> Iterator[str]:
    unnamed = [" ".join(endpoint.command or ()), endpoint.url or ""]
    paths = " ".join(
        text for text in [*(endpoint.command or ()), *endpoint.env.values()] if text.startswith(("/", "~"))
    )
    harmless = _ORDINARY.union(map(name_in, ANY_FORM.finditer(paths)))
    for name, text in [*endpoint.env.items(), *endpoint.headers.items(), *(("", text) for text in unnamed)]:
        for match in ANY_FORM.finditer(text):
            variable = name_in(match)
            if variable not in endpoint.not_secret and (value := os.environ.get(variable)):
                yield from _within(value)
                is_harmless = variable in harmless or _PLACE.fullmatch(value)
                if names_a_secret(name) or names_a_secret(variable) or not is_harmless:
                    yield value
        literal = ANY_FORM.sub("", text)
        yield from _within(literal)
        if literal == text and names_a_secret(name) and name not in endpoint.not_secret:
            yield text


def _within(text: str) -> Iterator[str]:
    yield from secrets_in(text)
    if scheme_and_token := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", text):
        yield scheme_and_token[1]
