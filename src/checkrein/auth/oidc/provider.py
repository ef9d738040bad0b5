"""Talks to the provider, and checks what it has signed. Authlib does the protocol."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import httpx2
import msgspec
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import BadSignatureError, InvalidKeyIdError, JoseError
from joserfc.jwk import Key, KeySet, import_key
from joserfc.jws import JWSRegistry

from checkrein.auth.oidc.config import OidcConfig
from checkrein.errors import Forbidden, Unavailable
from checkrein.journal.records import Json
from checkrein.text import flattened
from checkrein.variables import expand

KEYS_KEPT_SECONDS = 600
"""A key that the provider has withdrawn is trusted for no longer."""
KEYS_ASKED_APART_SECONDS = 5
"""So that made-up access tokens can't have the provider flooded."""

_TIMEOUT_SECONDS = 10
_CLOCK_SKEW_SECONDS = 30
_LONGEST_HEADER = 16_000  # Some providers put their certificates in it.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA", "Ed25519"]


class _Metadata(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    introspection_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class _Keys(msgspec.Struct):
    keys: list[Json]


class Provider:
    """Its methods raise `Forbidden` for a code or token that is no good, and `Unavailable` if it can't be asked."""

    def __init__(self, config: OidcConfig, server_url: str) -> None:
        self.config = config
        self.redirect_uri, self.resource = f"{server_url}/sign-in/callback", f"{server_url}/mcp"
        self._keys: tuple[float, KeySet] | None = None

    def authorization_url(self, state: str, nonce: str, verifier: str) -> str:
        with self._client() as client:
            endpoint = self._metadata.authorization_endpoint
            return str(client.create_authorization_url(endpoint, state, code_verifier=verifier, nonce=nonce)[0])

    def redeem(self, code: str, nonce: str, verifier: str) -> Json:
        """The claims about whoever has signed in."""
        with self._client() as client:
            tokens = client.fetch_token(self._metadata.token_endpoint, code=code, code_verifier=verifier)
            signed = self._verified(str(tokens.get("id_token", "")), keys_may_be_seconds_old=0)
            expected = {"nonce": nonce, "client_id": self.config.client_id, "access_token": tokens.get("access_token")}
            CodeIDToken(signed.claims, signed.header, {"iss": {"value": self.config.issuer}}, expected).validate(
                leeway=_CLOCK_SKEW_SECONDS
            )
            claims = dict(signed.claims)
            wanted = (claim(claims, name) for name in (self.config.name_claim, self.config.groups_claim))
            if None not in wanted or self._metadata.userinfo_endpoint is None:
                return claims
            more: Json = _read(client.get(self._metadata.userinfo_endpoint), Json)
        if more.get("sub") != claims["sub"]:
            raise Forbidden("The provider's user information is about someone else than its ID token.")
        return more | claims

    def access_claims(self, token: str) -> Json:
        """Of an access token that the provider issued for this server's `/mcp`, and no other."""
        required: dict[str, Any] = {"aud": {"essential": True, "value": self.config.audience or self.resource}}
        with self._failures():
            if token.count(".") == 2:
                claims = self._verified(token, KEYS_ASKED_APART_SECONDS).claims
                required |= {"iss": {"essential": True, "value": self.config.issuer}, "exp": {"essential": True}}
            else:
                claims = self._introspect(token)
            jwt.JWTClaimsRegistry(leeway=_CLOCK_SKEW_SECONDS, **required).validate(claims)
        if "nonce" in claims or "cnf" in claims or str(claims.get("token_type", "bearer")).lower() != "bearer":
            raise Forbidden("That isn't a bearer access token.")
        return claims

    def _introspect(self, token: str) -> Json:
        if self._metadata.introspection_endpoint is None:
            raise Forbidden("That token isn't a JWT, and the provider has no introspection endpoint to ask about it.")
        with self._client() as client:
            answer = client.introspect_token(self._metadata.introspection_endpoint, token, "access_token")
        claims: Json = _read(answer, Json)
        if claims.get("active") is not True:
            raise Forbidden("That token is unknown, has expired, or was revoked.")
        return claims

    def _verified(self, token: str, keys_may_be_seconds_old: float) -> jwt.Token:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        registry.max_header_length = _LONGEST_HEADER
        try:
            with suppress(InvalidKeyIdError, BadSignatureError):  # The provider may have rotated its keys.
                return jwt.decode(token, self._key_set(KEYS_KEPT_SECONDS), registry=registry)
            return jwt.decode(token, self._key_set(keys_may_be_seconds_old), registry=registry)
        except TypeError:  # The library's answer to some malformed headers.
            raise Forbidden("The token's header can't be read.") from None

    def _key_set(self, max_age: float) -> KeySet:
        if self._keys is None or time.monotonic() - self._keys[0] >= max_age:
            self._keys = time.monotonic(), KeySet(list(_usable(self._get(self._metadata.jwks_uri, _Keys))))
        return self._keys[1]

    @cached_property
    def _metadata(self) -> _Metadata:
        issuer = self.config.issuer
        found: _Metadata = self._get(f"{issuer.rstrip('/')}/.well-known/openid-configuration", _Metadata)
        if found.issuer != issuer:
            raise Unavailable(f"oidc.issuer is {issuer}, but the provider calls itself {found.issuer[:200]}.")
        return found

    @cached_property
    def _connection(self) -> Json:
        try:
            return {"verify": ssl.create_default_context(cafile=self.config.ca_file), "timeout": _TIMEOUT_SECONDS}
        except OSError as error:
            raise Unavailable(f"oidc.ca_file, {self.config.ca_file}, can't be used: {error.strerror}.") from None

    def _get(self, url: str, form: Any) -> Any:
        with self._failures():
            return _read(httpx2.get(url, **self._connection), form)

    @contextmanager
    def _client(self) -> Iterator[OAuth2Client]:
        secret = self.config.client_secret and expand(self.config.client_secret).strip()
        has_basic = "client_secret_basic" in self._metadata.token_endpoint_auth_methods_supported
        method = "none" if secret is None else "client_secret_basic" if has_basic else "client_secret_post"
        client = OAuth2Client(
            self.config.client_id,
            secret,
            token_endpoint_auth_method=method,
            revocation_endpoint_auth_method=method,
            scope=" ".join(dict.fromkeys(["openid", *self.config.scopes])),
            redirect_uri=self.redirect_uri,
            code_challenge_method="S256",
            **self._connection,
        )
        with self._failures(), client:
            yield client

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except httpx2.HTTPError as error:
            raise Unavailable(
                f"The provider {self.config.issuer} can't be asked: {flattened(str(error), 200)}."
            ) from None
        except AuthlibBaseError as error:
            raise Forbidden(f"The provider turned it down ({flattened(str(error), 200)}).") from None
        except JoseError as error:
            raise Forbidden(f"The token isn't valid here ({flattened(str(error), 200)}).") from None
        except ValueError:
            raise Forbidden("The token, or the provider's answer, can't be read.") from None


def claim(claims: Json, name: str) -> Any:
    """A name with dots, such as realm_access.roles, leads inside objects, unless a claim has just that name."""
    if name in claims:
        return claims[name]
    outer, _, rest = name.partition(".")
    return claim(claims[outer], rest) if isinstance(claims.get(outer), dict) else None


def _usable(published: _Keys) -> Iterator[Key]:
    """RFC 7517: a key that isn't understood, such as one on another curve, mustn't spoil the others."""
    for key in published.keys:
        with suppress(JoseError, KeyError, ValueError):
            yield import_key(key)


def _read(response: httpx2.Response, form: Any) -> Any:
    where = response.url.copy_with(query=None)
    if not response.is_success:
        raise Unavailable(f"The provider answered {response.status_code} at {where}.")
    try:
        return msgspec.json.decode(response.content, type=form)
    except msgspec.DecodeError as error:
        raise Unavailable(f"The answer at {where} isn't an OpenID provider's: {error}.") from None
