import pytest

from tests.support.postgres import free_port
from tests.support.site import ASK, refused

pytestmark = pytest.mark.full


def is_signed_in(browser):
    return browser.get("/api/agent-changes").status_code == 200


def test_groups_give_the_role_and_the_right_to_approve(team_on_each_store):
    team = team_on_each_store
    team.configure(f'{ASK}approvers = "dba"')
    (ada, _), (bob, _) = team.sign_in("u1"), team.sign_in("u2")
    assert team.known() == {"ada": "approver", "bob": "admin"}
    change = f"/api/agent-changes/{team.site.create_mute()['change_id']}"
    steps = (bob, "approve"), (ada, "approve"), (ada, "undo"), (bob, "undo")
    assert [who.put(f"{change}/{verb}").status_code for who, verb in steps] == [403, 200, 403, 200]
    assert {("signed_in", "person:ada"), ("action_approved", "person:ada")} <= set(team.site.events())


def test_a_notices_link_leads_through_the_provider_to_the_decision(team, chromium):
    team.configure(ASK)
    held = team.site.create_mute()
    with chromium.new_context() as context:
        context.add_cookies([{"name": "who", "value": "u1", "url": team.issuer}])
        page = context.new_page()
        page.goto(address := f"{team.site.url}/changes/{held['change_id']}")
        page.get_by_role("link", name="Sign in with your work account").click()
        page.get_by_role("button", name="Approve").wait_for()
        assert page.url == address


def test_someone_with_no_role_gets_no_account(team):
    browser, answer = team.sign_in("u3")
    assert (answer.status_code, "None of your groups" in answer.text) == (403, True)
    assert (is_signed_in(browser), team.known()) == (False, {})


def test_the_next_sign_in_takes_lost_groups_from_older_sessions(team):
    first, _ = team.sign_in("u2")
    team.tell_provider(people={"u2": {"preferred_username": "robert", "groups": ["staff"]}})
    team.sign_in("u2")
    assert (team.known(), first.get("/api/agent-changes").json()["can_decide"]) == ({"bob": "viewer"}, False)
    team.tell_provider(people={"u2": {"preferred_username": "bob", "groups": []}})
    team.sign_in("u2")
    assert not is_signed_in(first)


@pytest.mark.parametrize(
    ("claims", "named"),
    [
        ({"iss": "https://other.example"}, "iss"),
        ({"aud": "another-client"}, "aud"),
        ({"nonce": "another"}, "nonce"),
        ({"exp": 1_000_000_000}, "expired"),
        ({"unknownKey": True}, "signature"),
        ({"sub": "u2"}, "about someone else"),
    ],
)
def test_an_id_token_that_isnt_right_signs_nobody_in(team, claims, named):
    team.tell_provider(idToken=claims)
    browser, answer = team.sign_in("u1")
    assert (answer.status_code, is_signed_in(browser), team.known()) == (403, False, {})
    assert named in answer.text.partition('role="alert"')[2].partition("</p>")[0]


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(team):
    browser, other = team.browser("u1"), team.browser("u2")
    back = team.through_provider(browser, "/sign-in/start")
    other.get("/sign-in/start")
    assert other.get(back).status_code == browser.get(back.copy_set_param("state", "é")).status_code == 401
    other.cookies = browser.cookies
    assert (browser.get(back).status_code, is_signed_in(browser)) == (303, True)
    assert ("invalid_grant" in other.get(back).text, is_signed_in(other)) == (True, False)


def test_an_answer_from_another_provider_or_a_refusal_signs_nobody_in(team):
    browser = team.browser("u1")
    back = team.through_provider(browser, "/sign-in/start").copy_set_param("iss", "https://other.example")
    assert "another provider" in browser.get(back).text
    assert ("access_denied" in team.sign_in("")[1].text, team.known()) == (True, {})


def test_rotated_keys_are_taken_up_at_once(team):
    assert is_signed_in(team.sign_in("u1")[0])
    team.tell_provider(rotate=True)
    assert is_signed_in(team.sign_in("u1")[0])


def test_a_name_stays_with_its_first_owner_and_a_revocation_holds(team):
    team.site.app.tokens.add("triage", "agent")
    ada, _ = team.sign_in("u1")
    for name in ("ada", "ADA", "triage", "two words"):
        team.tell_provider(people={"u4": {"preferred_username": name, "groups": ["platform"]}})
        assert team.sign_in("u4")[1].status_code == 403
    team.site.app.tokens.revoke("ada")
    team.tell_provider(people={"u1": {"preferred_username": "renamed", "groups": ["dba"]}})
    assert ("ada was revoked" in team.sign_in("u1")[1].text, is_signed_in(ada)) == (True, False)


def test_a_token_of_the_same_name_keeps_its_role_and_lends_it_to_no_session(team):
    with_token = team.site.http("admin", "ada")
    ada, _ = team.sign_in("u1")
    assert [one.get("/api/agent-changes").json()["can_decide"] for one in (with_token, ada)] == [True, False]


def test_links_go_on_working_while_the_provider_cant_be_used(team):
    browser = team.browser("u1")
    for issuer, said in ((f"{team.issuer}/", "calls itself"), (f"http://127.0.0.1:{free_port()}", "be asked")):
        team.configure(issuer=issuer)
        answer = browser.get("/sign-in/start")
        assert (answer.status_code, said in answer.text) == (503, True)
    browser.get(team.site.cli("login", "root").stdout.strip())
    assert is_signed_in(browser)


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ('issuer = "https://login.example"\nroles.admin = "a"', "needs server.url"),
        ('issuer = "http://login.example"\nroles.admin = "a"', "https address"),
        ('issuer = "https://login.example"\nroles = {}', "nobody could sign in"),
    ],
)
def test_a_section_that_cant_work_says_why(sqlite_site, section, said):
    with refused("invalid", said):
        sqlite_site.configure(f'[oidc]\nclient_id = "checkrein"\n{section}')
