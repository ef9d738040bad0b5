from checkrein.auth.tokens import Principal
from tests.support.site import refused


def test_only_hashes_of_tokens_links_and_sessions_are_stored(site):
    token = site.app.tokens.add("operator", "admin")
    code = site.app.sign_ins.new_link_code("operator")
    session = site.app.sign_ins.open_session(Principal("operator", "admin"))
    assert site.app.tokens.authenticate(token) == Principal("operator", "admin")
    assert not [secret for secret in (token, code, session) if secret in site.dump()]


def test_revoking_ends_the_token_and_its_sessions(site):
    token = site.app.tokens.add("operator", "admin")
    session = site.app.sign_ins.redeem(site.app.sign_ins.new_link_code("operator"))
    site.app.tokens.revoke("operator")
    assert site.app.tokens.authenticate(token) is None
    assert site.app.sign_ins.authenticate(session) is None


def test_a_link_works_once_and_not_after_it_expires(site):
    first, second = (site.app.sign_ins.new_link_code("operator") for _ in range(2))
    assert site.app.sign_ins.redeem(first)
    assert site.app.sign_ins.redeem(first) is None
    site.sql("UPDATE sign_ins SET expires_at = '2001-01-01T00:00:00.000000+00:00'")
    assert site.app.sign_ins.redeem(second) is None


def test_a_name_keeps_one_role(site):
    site.app.tokens.add("operator", "admin")
    site.app.tokens.register_agent("triage")
    with refused("invalid", "role admin"):
        site.app.tokens.register_agent("operator")
    with refused("invalid", "role agent"):
        site.app.sign_ins.new_link_code("triage")
    with refused("invalid", "already has a token"):
        site.app.tokens.add("operator", "viewer")
