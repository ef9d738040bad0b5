"""Keys and headers that `oidc-provider` never sends."""

import base64
import json
import time

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from checkrein.auth.oidc.config import OidcConfig
from checkrein.auth.oidc.provider import Provider
from tests.support.serving import serving
from tests.support.site import refused

KEY = ECKey.generate_key("P-256", {"kid": "ours"})
ON_ANOTHER_CURVE = {"kty": "EC", "crv": "BP-256", "x": "AA", "y": "AA", "kid": "theirs"}


@pytest.fixture
def provider(monkeypatch):
    def answer(asked):
        if asked.path == "/keys":
            return 200, {"keys": [ON_ANOTHER_CURVE, KEY.as_dict(private=False)]}
        return 200, {"issuer": issuer, "jwks_uri": f"{issuer}/keys", "authorization_endpoint": "", "token_endpoint": ""}

    monkeypatch.setenv("NO_PROXY", "*")
    with serving(answer) as issuer:
        yield Provider(OidcConfig(issuer=issuer, client_id="checkrein", roles={"agent": "dba"}), "https://gate.example")


def test_a_certificate_in_the_header_or_an_unknown_key_beside_ours_is_no_obstacle(provider):
    claims = {"iss": provider.config.issuer, "aud": provider.resource, "exp": int(time.time()) + 600, "sub": "u1"}
    token = jwt.encode({"alg": "ES256", "kid": "ours", "x5c": ["A" * 2000]}, claims, KEY)
    assert provider.access_claims(token) == claims


def test_a_malformed_header_is_refused(provider):
    for header in ("alg", [], {"alg": "none"}, {"alg": "ES256", "crit": 5}, {"alg": "HS256", "kid": "ours"}):
        with refused("forbidden"):
            provider.access_claims(
                f"{base64.urlsafe_b64encode(json.dumps(header).encode()).decode().strip('=')}.e30.AA"
            )
