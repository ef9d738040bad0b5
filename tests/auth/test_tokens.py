from datetime import UTC, datetime, timedelta

import pytest

from checkrein.auth.tokens import Principal
from checkrein.store.engine import Transaction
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


def test_whatever_gives_or_takes_access_is_journaled_once(site):
    token = site.cli("tokens", "add", "auditor", "--role", "viewer").stdout.strip()
    link = site.cli("login", "auditor").stdout.strip()
    for _ in range(2):
        site.cli("tokens", "revoke", "auditor")
    entries = list(site.app.export())
    assert [(one["event"], one["details"]["name"], one["details"]["role"]) for one in entries] == [
        ("token_added", "auditor", "viewer"),
        ("sign_in_link_made", "auditor", "viewer"),
        ("token_revoked", "auditor", "viewer"),
    ]
    assert {one["actor"] for one in entries} == {"person:operator"}
    assert token not in str(entries)
    assert link.partition("=")[2] not in str(entries)
    assert (site.app.reindex(), site.app.verify().problem) == (3, None)


@pytest.mark.parametrize(
    ("known", "lookalike"),
    [
        ("auditor", "Auditor"),
        ("ren\u00e9", "rene\u0301"),
        ("fiona", "\ufb01ona"),
        ("strauß", "STRAUSS"),
        ("a", "\uff41"),
    ],
)
def test_a_name_that_differs_only_in_form_is_no_second_person(sqlite_site, known, lookalike):
    sqlite_site.app.tokens.add(known, "viewer")
    assert f"the viewer {known}" in sqlite_site.cli("login", lookalike, status=2).stderr
    with refused("invalid", f"Use {known}"):
        sqlite_site.app.tokens.add(lookalike, "admin")
    with refused("invalid", f"Use {known}"):
        sqlite_site.app.tokens.register_agent(lookalike)
    assert [one["name"] for one in sqlite_site.app.tokens.describe_all()] == [known]


def test_lookalikes_that_a_store_already_has_both_go_on_working(sqlite_site):
    for name in ("auditor", "other"):
        sqlite_site.app.tokens.add(name, "viewer")
    sqlite_site.sql("UPDATE principals SET name = 'Auditor' WHERE name = 'other'")
    assert [sqlite_site.cli_json("login", name)["role"] for name in ("auditor", "Auditor")] == ["viewer"] * 2


def test_login_says_when_it_makes_an_administrator(sqlite_site):
    first, second = (sqlite_site.cli("login", "ada") for _ in range(2))
    assert "ada is a new name, and is now an administrator" in first.stderr
    assert (first.stdout.startswith("http://"), second.stderr) == (True, "")


def test_a_token_expires_with_its_sessions_and_can_then_be_replaced(site, monkeypatch):
    token = site.cli("tokens", "add", "ada", "--role", "approver", "--group", "dba", "--expires", "2h").stdout.strip()
    person = site.app.tokens.authenticate(token)
    session = site.app.sign_ins.open_session(person)
    assert person == site.app.sign_ins.authenticate(session) == Principal("ada", "approver", ("dba",))
    monkeypatch.setattr(Transaction, "clock", lambda _: datetime.now(UTC) + timedelta(hours=2))
    assert (site.app.tokens.authenticate(token), site.app.sign_ins.authenticate(session)) == (None, None)
    assert "expired" in site.cli("tokens", "list").stdout
    assert site.app.tokens.authenticate(site.app.tokens.add("ada", "approver")) == Principal("ada", "approver")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("agent --expires 30", "such as 12h"),
        ("agent --expires 0d", "lifetime"),
        ("agent --expires 9999d", "at most 3650 days"),
        ("viewer --for ada", "Only an agent"),
        ("agent --group dba", "only an approver"),
    ],
)
def test_terms_that_make_no_sense_make_no_token(sqlite_site, options, said):
    assert said in sqlite_site.cli("tokens", "add", "x", "--role", *options.split(), status=2).stderr
    assert sqlite_site.app.tokens.describe_all() == []
