"""The variables that every upstream's command gets from the gate, besides basic ones such as PATH."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

# A client hands these to its servers. Without them, `uvx` or `npx` fails behind a company's proxy, or takes the
# server's package from the public registry instead of the company's own.
_NETWORK = re.compile(
    r"(?:HTTPS?|ALL|NO)_PROXY|NODE_USE_(?:ENV_PROXY|SYSTEM_CA)"
    r"|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|UV_(?:SYSTEM_CERTS|NATIVE_TLS)|PIP_CERT"
    r"|(?:UV|PIP)_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_)?INDEX|NPM_CONFIG_(?:REGISTRY|CAFILE)",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"([^\s/:@]*)(?::([^\s/]*))?@")


def network_settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _NETWORK.fullmatch(name)}


def network_secrets() -> Iterator[str]:
    """The password in each of their addresses, or the token that stands in place of a login."""
    for value in network_settings().values():
        if not value.startswith(("/", "~")):
            for user, password in _LOGIN.findall(value):
                yield from {password or user, unquote(password or user)}
