from concurrent.futures import ThreadPoolExecutor

import pytest

from checkrein.auth.principals import Principal
from checkrein.changes.history.listing import Selection
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, ASK, refused

ADA, BOB, EVE = (
    Principal("ada", "approver", ("dba",)),
    Principal("bob", "approver", ("dba",)),
    Principal("eve", "approver"),
)


def approve(site, person, held):
    return site.app.approvals.approve(person, held["change_id"])


def test_an_approver_may_look_decide_and_switch_off_and_no_more(sqlite_site):
    site = sqlite_site
    site.configure(ASK)
    first, second = (site.create_mute(server_name=name)["change_id"] for name in "ab")
    http = site.http("approver")
    statuses = [
        http.get("/api/agent-changes"),
        http.put(f"/api/agent-changes/{first}/approve"),
        http.put(f"/api/agent-changes/{second}/deny"),
        http.put("/api/agent-changes/switch", json={"enabled": False}),
        http.put("/api/agent-changes/switch", json={"enabled": True}),
        http.put(f"/api/agent-changes/{first}/undo"),
        http.post("/api/settings/create_mute_rule", json={"server_name": "c"}),
    ]
    assert [answer.status_code for answer in statuses] == [200] * 4 + [403] * 3
    assert ([mute["server_name"] for mute in site.mutes()], site.overview()["enabled"]) == (["a"], False)


@pytest.mark.parametrize(
    ("approvers", "allowed"),
    [('"dba"', ADA), ('["nobody", "Eve"]', EVE), ('"group:dba"', BOB), ('"person:ada"', ADA)],
)
def test_a_rule_says_who_approves_and_binds_administrators_too(sqlite_site, approvers, allowed):
    sqlite_site.configure(f"{ASK}approvers = {approvers}")
    held = sqlite_site.create_mute()
    with refused("forbidden", "needs approval from", "operator can't approve"):
        sqlite_site.approve(held)
    assert "operator can't approve" in sqlite_site.show(held)["no_approve_reason"]
    assert approve(sqlite_site, allowed, held)["result"] == "done"


def test_neither_a_person_nor_a_group_passes_for_the_other(sqlite_site):
    sqlite_site.configure(f'{ASK}approvers = ["group:dba", "person:ada"]')
    with refused("forbidden"):
        approve(sqlite_site, Principal("dba", "approver", ("ada", "person:ada")), sqlite_site.create_mute())


def test_two_approvals_take_two_people_and_survive_a_reindex(site):
    site.configure(f'{ASK}approvers = "dba"\napprovals = 2')
    held = site.create_mute()
    assert (approve(site, ADA, held)["status"], site.mutes()) == ("held", [])
    site.app.reindex()
    assert (site.show(held)["approved_by"], site.show(held)["approvals_needed"]) == (["person:ada"], 1)
    assert "1 more approval" in site.cli("show", held["change_id"]).stdout
    with refused("forbidden", "already approved"):
        approve(site, Principal("Ada", "admin", ("dba",)), held)
    with refused("forbidden", "from dba"):
        approve(site, EVE, held)
    assert (approve(site, BOB, held)["result"], len(site.mutes())) == ("done", 1)
    assert site.events()[1:3] == [("approval_given", "person:ada"), ("action_approved", "person:bob")]


def test_two_approvals_at_the_same_moment_run_the_call_once(site):
    site.configure(f"{ASK}approvals = 2")
    held = site.create_mute()
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda person: approve(site, person, held)["status"], [ADA, BOB])
    assert (sorted(answers), len(site.mutes())) == (["approved", "held"], 1)


@pytest.mark.parametrize("is_let_back_in", [False, True])
def test_a_revoked_persons_approval_no_longer_counts(sqlite_site, is_let_back_in):
    site = sqlite_site
    site.configure(f"{ASK}approvals = 2")
    site.app.tokens.add("ada", "approver")
    held = site.create_mute()
    approve(site, ADA, held)
    site.app.tokens.revoke("ada")
    if is_let_back_in:
        site.app.tokens.add("ada", "approver")
    assert [(one["approved_by"], one["approvals_needed"]) for one in site.changes()] == [([], 2)]
    people = ADA if is_let_back_in else BOB, EVE
    assert [approve(site, person, held)["status"] for person in people] == ["held", "approved"]


def test_the_page_counts_approvals_and_says_who_may_give_them(sqlite_site):
    site = sqlite_site
    site.configure(f'{ASK}approvers = ["group:dba", "person:eve"]\napprovals = 3\nself_approval = false')
    site.app.tokens.add("triage", "agent", acts_for="zoe")
    held, page = site.create_mute(), site.http("viewer")
    for person, count in ((ADA, "1 of 3 approvals: ada<"), (BOB, "2 of 3 approvals: ada, bob<")):
        approve(site, person, held)
        assert count in page.get("/held").text
    for said in (page.get("/held").text, " ".join(site.cli("show", held["change_id"]).stdout.split())):
        assert "approvals, from the group dba or eve, but not from zoe" in said


@pytest.mark.parametrize(("then", "now"), [("", 'approvers = "dba"'), ('approvers = "dba"', "")])
def test_the_policy_of_then_and_of_now_both_hold(sqlite_site, then, now):
    sqlite_site.configure(ASK + then)
    held = sqlite_site.create_mute()
    sqlite_site.configure(ASK + now)
    with refused("forbidden"):
        approve(sqlite_site, EVE, held)
    assert approve(sqlite_site, ADA, held)["result"] == "done"


@pytest.mark.parametrize("config", [f"{ASK}self_approval = false", f"[changes]\nself_approval = false\n{ASK}"])
def test_the_person_for_whom_an_agent_acts_can_be_barred(sqlite_site, config):
    site = sqlite_site
    site.configure(config)
    site.cli("tokens", "add", "triage", "--role", "agent", "--for", "Ada")
    held = site.create_mute()
    with refused("forbidden", "was made for ada"):
        approve(site, ADA, held)
    assert approve(site, BOB, held)["result"] == "done"


OWNERS = f"""
{ASK}records.table = "users"
field = "name"
approvers = "eve"
{ASK}arguments.sql = "update notes*"
approvers = "ada"
{ASK}approvers = "bob"
"""


@pytest.mark.parametrize(
    ("statements", "people"),
    [
        (["UPDATE users SET name = 'b'"], [EVE]),
        (["UPDATE notes SET text = 'b'"], [ADA]),
        (["UPDATE users SET name = 'b', is_admin = 1"], [EVE, BOB]),
        (["UPDATE notes SET text = 'b'", "UPDATE users SET is_admin = 1"], [ADA, BOB]),
    ],
)
def test_a_call_cant_choose_its_approver_by_also_doing_what_an_earlier_rule_names(sqlite_site, statements, people):
    shop = SQLiteShop(sqlite_site)
    tables = "CREATE TABLE users (id {id}, name text, is_admin integer, seen text); CREATE TABLE notes (id {id}, text)"
    shop.create(tables, ["users", "notes"])
    shop.run("INSERT INTO users VALUES (1, 'a', 0, ''); INSERT INTO notes VALUES (1, 'a')")
    shop.trigger("stamp", "UPDATE OF name", "users", "UPDATE users SET seen = CAST(random() AS text)")
    shop.configure(OWNERS)
    held = sqlite_site.call("execute_sql", database="shop", statements=statements)
    assert sqlite_site.show(held)["approvers"] == [person.name for person in people]
    answers = [approve(sqlite_site, person, held)["status"] for person in people]
    assert answers == ["held"] * (len(people) - 1) + ["approved"]


def test_changes_record_and_filter_by_the_person(site):
    site.app.tokens.add("triage", "agent", acts_for="ada")
    mine, _ = site.create_mute(), site.create_mute(agent="other", server_name="db1")
    site.app.reindex()
    [listed] = site.app.listing.overview(ADMIN, Selection(acts_for="ada"))["changes"]
    assert (listed["id"], listed["acts_for"]) == (mine["change_id"], "ada")
    assert site.cli_json("changes", "--for", "ada")["changes"] == [listed]
    assert site.http("viewer").get("/api/agent-changes?acts_for=ada").json()["changes"] == [listed]


def test_approvers_on_a_rule_that_doesnt_ask_are_a_mistake(sqlite_site):
    with refused("invalid", 'decision = "ask"'):
        sqlite_site.configure('[[policy]]\ndecision = "allow"\napprovers = "dba"')
