"""Access tokens, from a provider that the test serves."""

import base64
import json
import time

from hypothesis import given
from hypothesis import strategies as st
from joserfc import jws

from checkrein.errors import Forbidden
from tests.auth.test_signed_tokens import KEY, provider  # noqa: F401
from tests.fuzz.fuzzing import altered, fuzz, promptly, values

HEADER = {"alg": "ES256", "kid": "ours", "typ": "at+jwt", "crit": ["b64"], "b64": True}
VALUES = values(["aud", "exp", "alg"], st.sampled_from(["none", "HS256", "RS256", "theirs"]))


def _signed(claims):
    return jws.serialize_compact({"alg": "ES256", "kid": "ours"}, json.dumps(claims), KEY)


def _accepted(provider, token):  # noqa: F811
    with promptly():
        try:
            return provider.access_claims(token)
        except Forbidden:
            return None


@fuzz
@given(st.data())
def test_any_claims_are_refused_unless_they_are_for_this_server_and_in_time(provider, data):  # noqa: F811
    sound = {"iss": provider.config.issuer, "aud": [provider.resource], "exp": 4 * 10**9, "nbf": 1, "iat": 1}
    assert _accepted(provider, _signed(sound))
    if claims := _accepted(provider, _signed(data.draw(altered(st.just(sound), VALUES) | VALUES))):
        assert (claims["iss"], claims["aud"]) == (sound["iss"], sound["aud"])
        assert claims["exp"] > time.time()


@fuzz
@given(altered(st.just(HEADER), VALUES) | VALUES)
def test_any_other_header_than_was_signed_is_refused(provider, header):  # noqa: F811
    claims = {"iss": provider.config.issuer, "aud": provider.resource, "exp": 4 * 10**9}
    first = base64.urlsafe_b64encode(json.dumps(header).encode()).decode().rstrip("=")
    assert _accepted(provider, f"{first}.{_signed(claims).partition('.')[2]}") is None
