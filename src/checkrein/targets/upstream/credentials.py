"""Fills an upstream's variables in, and hides the credentials among them in whatever it says."""

import base64
import hashlib
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from checkrein.redaction import KnownSecrets, is_secret_variable, mask, secrets_in
from checkrein.targets.upstream.config import Endpoint
from checkrein.targets.upstream.inherited import network_secrets
from checkrein.variables import ANY_FORM, BRACED, expand, name_in

Value = TypeVar("Value")

# Hiding anything shorter would garble ordinary answers.
_SHORTEST = 6
_ORDINARY = {"USER", "LOGNAME", "USERNAME", "HOSTNAME", "LANG", "LC_ALL", "TZ", "NODE_ENV", "LOG_LEVEL", "AWS_REGION"}
_LOCATION = re.compile(r"[/~.][^=]*|\w+://[^/@?]+/?")


def filled_in(endpoint: Endpoint) -> Endpoint:
    """Raises `Unavailable` if a variable isn't set. In a command, `$NAME` is left for a shell."""

    def in_command(match: re.Match[str]) -> str:
        # What only its own `env` sets is for the command to fill in, as a shell or mcp-remote does.
        is_its_own = name_in(match) in endpoint.env and name_in(match) not in os.environ and match["default"] is None
        return match[0] if is_its_own else expand(match[0], form=BRACED)

    return endpoint.model_copy(
        update={
            "command": endpoint.command and [BRACED.sub(in_command, part) for part in endpoint.command],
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
        if not is_secret_variable(variable) and (match["default"] is not None or _LOCATION.fullmatch(value)):
            origin[variable] = hashlib.sha256(os.fsencode(mask(value))).hexdigest()[:8]
    return tuple(sorted(origin.items()))


class Credentials:
    """The upstream's own, and the gate's key, which a search through a whole folder could come upon."""

    def __init__(self, endpoint: Endpoint, key_file: Path | None = None, tokens: deque[str] | None = None) -> None:
        """`tokens` are the latest OAuth tokens, which all of a pool's connections share."""
        self._tokens = deque() if tokens is None else tokens
        self._configured, self._key_file = list(_secrets(endpoint)), key_file
        self._known = KnownSecrets(self._configured, shortest=_SHORTEST)
        self._built_from: object = None
        self.are_configured = bool(self._known)

    def appear_in(self, value: object) -> bool:
        return self._current().appear_in(value)

    def hidden(self, value: Value) -> Value:
        return self._current().hidden(value)

    def add_token(self, token: str) -> None:
        if token not in self._tokens:
            self._tokens.append(token)

    def _current(self) -> KnownSecrets:
        """The key can be rotated, and a token refreshed, while a connection lasts."""
        keys, tokens = self._keys(), list(self._tokens)
        if self._built_from != (keys, tokens):
            self._known = KnownSecrets([*self._configured, *keys, *tokens], shortest=_SHORTEST)
            self._built_from = keys, tokens
        return self._known

    def _keys(self) -> tuple[str, ...]:
        with suppress(OSError):
            if self._key_file:
                status = self._key_file.stat()
                return _keys_in(self._key_file, (status.st_ino, status.st_mtime_ns, status.st_size))
        return ()


@lru_cache(maxsize=8)
def _keys_in(file: Path, _version: object) -> tuple[str, ...]:
    content = file.read_bytes()
    return *(line.rstrip("=") for line in content.decode(errors="replace").split()), base64.b64encode(content).decode()


def _secrets(endpoint: Endpoint) -> Iterator[str]:
    if endpoint.command:
        yield from network_secrets()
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
                is_harmless = variable in harmless or _LOCATION.fullmatch(value)
                if is_secret_variable(name) or is_secret_variable(variable) or not is_harmless:
                    yield value
        literal = ANY_FORM.sub("", text)
        yield from _within(literal)
        if literal == text and is_secret_variable(name) and name not in endpoint.not_secret:
            yield text


def _within(text: str) -> Iterator[str]:
    yield from secrets_in(text)
    if scheme_and_token := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", text):
        yield scheme_and_token[1]
