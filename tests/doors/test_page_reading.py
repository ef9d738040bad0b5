"""The page answers an incident's questions, in words meant for a person."""

import html
import re
from datetime import UTC, time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from checkrein.auth.principals import Principal
from checkrein.presentation.outline import outline
from checkrein.presentation.prose import for_page
from checkrein.times import parse_as_shown
from tests.doors.test_page_steadiness import poll
from tests.support.incident import stage_incident
from tests.support.npm import script
from tests.support.shops import SQLiteShop
from tests.support.site import ASK, refused
from tests.support.workspaces import Project


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def test_every_page_has_the_switch_and_plain_words(site):
    paths = stage_incident(site)
    browser = site.http("admin")
    said = {path: words(browser.get(path)) for path in [*paths, "/?search=*"]}
    for path, text in said.items():
        assert "Changes Held 1 Refusals Agents Settings" in text, path
        assert "Switch off" in text, path
        assert not re.search(r'person:|agent:|\{ ?"|Errno| --[a-z]|[Tt]ell a person', text), path
    for path, phrase in [
        ("/", "triage 5"),
        ("/refusals", "It is noisy."),
        ("/agents", "5 of 5 changes in the last hour used up lifts at"),
        ("/agents", "a record's table is products and the operation is update and it changes the field price"),
        ("/run?run=restock", "products: 190 rows updated stock set to 20 in 190"),
        ("/settings/mutes", "is matched as plain text"),
        ("/settings/thresholds", "default 80, at least 50 and at most 95"),
        ("/?search=*", "search needs a letter or a digit"),
        ("/nowhere", "There is no page at /nowhere."),
        (paths[-1], "Edited by colleague"),
    ]:
        assert phrase in said[path], path


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("Since then, person:ann changed it. A merge would work: undo 7 --merge", "Since then, ann changed it."),
        ('Someone deleted row {"table":"t","id":1}.', "Someone deleted row (table t, id 1)."),
        ("It can't be reached: [Errno 111] Connection refused.", "It can't be reached: Connection refused."),
        ("It answered: ENOENT: no such file. EU: yes.", "It answered: no such file. EU: yes."),
        (
            'It can\'t be used: connection failed: connection to server at "db", port 5432 failed: FATAL:  it is full.',
            "It can't be used: it is full.",
        ),
        ("If t.seen changes, list it under ignore.", "If t.seen changes, list it under ignore in the configuration."),
        ("It is off. Stop, and tell the person you work for.", "It is off."),
        ('It runs "agent:x" on http://server:9093.', 'It runs "agent:x" on http://server:9093.'),
    ],
)
def test_a_message_is_reworded_for_the_page(message, said):
    assert for_page(message) == said


def test_a_refusal_says_why_and_not_what_the_agent_should_do_next(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id})", ["products"])
    with refused("not_allowed", "put the statement in your answer"):
        shop.execute("DROP TABLE products")
    with refused("too_broad", "Narrow it"):
        site.call("create_mute_rule")
    said = words(site.http("viewer").get("/refusals"))
    assert "Nobody can approve it through Checkrein. triage" in said
    assert "This mute would match every alert. triage" in said


def test_the_page_says_whose_approvals_a_rule_needs_and_counts_them(site):
    site.configure(f'{ASK}approvers = ["dba", "sre"]\napprovals = 3\nself_approval = false')
    held, browser = site.create_mute()["change_id"], site.http("viewer")
    needs = "by any agent It needs 3 approvals, from dba or sre. The person for whom the agent acts can't approve."
    assert needs in words(browser.get("/agents"))
    for name, count in (("ada", "1 of 3 approvals: ada"), ("bob", "2 of 3 approvals: ada, bob")):
        site.app.approvals.approve(Principal(name, "approver", ("dba",)), held)
        assert count in words(browser.get("/held"))
    assert "Asked for by triage, and held for a person." in words(browser.get(f"/changes/{held}"))


def test_the_command_line_shows_the_use_of_budgets_too(site):
    site.configure("[agents.triage]\nchanges_per_hour = 6")
    site.create_mute()
    assert "1 of 6 changes per hour" in site.cli("agents").stdout


def test_a_runs_records_and_the_settings_are_searched_and_paged_both_ways(site):
    stage_incident(site)
    browser = site.http("viewer")
    assert "← Previous 181 to 190 of 190 Timeline" in words(browser.get("/run?run=restock&records=180"))
    assert "1 to 20 of 22 Next →" in words(browser.get("/run?run=restock&search=+part+18"))
    for server in ("b", "c", "a"):
        site.edit("set_alert_threshold_override", key="cpu", server=server, value=60)
    pages = [words(browser.get(f"/settings/thresholds?limit=2&cursor={start}")) for start in (0, 2)]
    assert re.findall(r"cpu is \d+ on (\w+)", " ".join(pages)) == ["a", "b", "c", "db2"]
    assert re.findall(r"cpu is \d+ on (\w+)", words(browser.get("/settings/thresholds?search=DB"))) == ["db2"]


def test_a_filter_takes_times_as_the_page_shows_them_and_keeps_the_form_after_a_slip(site):
    at, browser = site.show(site.create_mute())["at"], site.http("viewer")
    for shown in (at[:10], f"{at[:10]} {at[11:16]} UTC", f"{at[:10]} {at[11:19]}", at):
        assert "Created the mute" in words(browser.get("/", params={"since": shown}))
        assert "No change matches" in words(browser.get("/", params={"until": shown}))
    assert parse_as_shown("09:30").timetz() == time(9, 30, tzinfo=UTC)
    assert browser.get("/api/agent-changes", params={"since": at[:10]}).status_code == 400  # A program names its zone.
    for path in ("/", "/refusals"):
        slip = browser.get(path, params={"search": "payments-3", "since": "yesterday"})
        assert (slip.status_code, "Since takes a time in UTC" in words(slip)) == (400, True)
        assert {"payments-3", "yesterday"} <= set(re.findall(r'<input[^>]* value="([^"]+)"', slip.text))


def test_a_search_leads_to_its_row_in_a_large_change_and_a_held_one_to_its_decision(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id}, price integer)", ["products"])
    shop.run("INSERT INTO products VALUES " + ", ".join(f"({7000 + n}, 1)" for n in range(30)))
    shop.execute("UPDATE products SET price = 2")
    browser = site.http("admin")
    for search, phrase in [("products 7025", "7025 1 2 History The search finds 1 record"), ("set", "the first 10")]:
        [unfolds] = re.findall(r'data-src="([^"]+)"', browser.get("/", params={"search": search}).text)
        assert phrase in words(browser.get(html.unescape(unfolds)))
    shop.configure(ASK)
    held = f"/changes/{shop.execute('DELETE FROM products')['change_id']}"
    assert "7009 2 History 1 to 10 of 30 Next → Deny Approve" in words(browser.get(held))
    assert "← Previous 21 to 30 of 30 Deny" in words(browser.get(f"{held}?cursor=20"))


def test_an_edit_that_is_undone_says_so_until_that_undo_is_undone(site):
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=60)
    browser = site.http("admin")
    for marks in (["Undo", "undone since"], ["Undo", "undone since", "Undo"]):
        newest = re.search(r"/api/edits/\d+/undo", browser.get("/settings/edits").text)[0]
        browser.put(newest).raise_for_status()
        assert re.findall(r"edit \d+ (Undo|undone since)", words(browser.get("/settings/edits"))) == marks


def test_the_navigation_stays_when_the_store_is_gone(site):
    browser = site.http("admin")
    assert "There are no mutes." in words(browser.get("/settings", follow_redirects=True))
    Path(site.app.store.location).unlink()
    said = words(browser.get("/held"))
    assert "Changes Held Refusals Agents Settings" in said
    assert "The switch is kept in the store, so it can't be read or moved" in said


def test_files_are_counted_by_folder_and_shown_as_diffs(site, tmp_path):
    project = Project(site, tmp_path.resolve() / "project", "mkdir src old; echo 1 > src/app.py; touch old/a old/b")
    change = project.run("echo 2 > src/app.py; rm old/a old/b; mkdir new src/lib; touch src/b")
    assert [one["id"] for one in site.changes(search="src/app.py")] == [change["change_id"]]
    browser = site.http("viewer")
    said = words(browser.get(f"/changes/{change['change_id']}"))
    for phrase in ("old: 2 files deleted", "src: 1 file updated", "app.py updated", "-1 +2"):
        assert phrase in said
    assert ("src: 1 file and 1 folder created" in said, ".: 1 folder created" in said) == (True, True)
    record = next(one for one in site.show(change)["records"] if one["name"] == "app.py")
    assert "-1 +2" in words(browser.get(f"/records/{record['record_id']}"))


@pytest.mark.full
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_every_page_fits_and_axe_finds_nothing_serious(site, open_page, scheme, width):
    paths = stage_incident(site)
    page = open_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    page.add_init_script(path=script("axe-core/axe.min.js"))
    problems = []
    for path in [*paths, "/sign-in"]:
        page.goto(path)
        page.evaluate("document.querySelectorAll('details[id^=editor]').forEach((one) => (one.open = true))")
        found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then((all) => all.violations)")
        serious = (one for one in found if one["impact"] in ("serious", "critical"))
        problems += [(path, one["id"], one["nodes"][0]["html"]) for one in serious]
        size = page.evaluate("[document.documentElement.scrollWidth, document.querySelector('header').offsetHeight]")
        problems += [] if size[0] <= width and size[1] < 100 else [(path, size)]
    assert problems == []


@pytest.mark.full
def test_from_a_servers_name_to_who_touched_it_and_back(site, open_page):
    mute = site.edit("create_mute_rule", server_name="payments-3", metric_name="DiskFull")["mute_rule"]
    site.call("update_mute_rule", id=mute["id"], server_name=None)
    site.edit("update_mute_rule", id=mute["id"], reason="Mine.")
    page = open_page()
    site.create_rule(agent="newcomer")
    poll(page)
    expect(page.get_by_role("combobox", name="Agent")).to_contain_text("newcomer")
    page.get_by_role("searchbox").fill(" payments-3 ")
    page.keyboard.press("Enter")
    expect(page).to_have_url("/?search=payments-3")
    page.locator("#activity svg a").first.click()
    expect(page).to_have_url(re.compile("search=payments-3&since=.*&until="))
    page.get_by_role("link", name="Widened the mute from payments-3 to every server").click()
    page.get_by_role("link", name="History").click()
    page.wait_for_url("/records/*")  # Until its scripts have loaded.
    expect(undo := page.get_by_role("button", name="Undo").first).to_be_enabled()
    undo.press("Enter")
    expect(page.get_by_role("listitem").first).to_contain_text("Undid edit")
    expect(page.get_by_role("listitem").nth(1)).to_contain_text("undone since")
    assert page.evaluate("document.activeElement.closest('main') !== null")
    assert site.mutes()[0]["reason"] is None


@pytest.mark.full
def test_a_change_is_undone_in_part_and_a_rewind_says_what_it_skipped(site, open_page):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id}, price integer)", ["products"])
    shop.run("INSERT INTO products VALUES (1, 10), (2, 20)")
    change = shop.execute("UPDATE products SET price = 0")
    shop.run("UPDATE products SET price = 5 WHERE id = 2")
    page = open_page()
    page.get_by_role("button", name="Undo").press("Enter")
    expect(others := page.get_by_role("button", name="Undo the other records")).to_be_enabled()
    others.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Partly undone. It leaves 1 of 2 records untouched")
    expect(page.get_by_role("button", name="Undo the rest")).to_be_visible()
    assert page.evaluate("document.activeElement.id") == f"change-{change['change_id']}"
    assert [record["changed_since"] for record in site.show(change)["records"]] == [[], ["price"]]
    site.create_mute()
    page.goto(f"/changes/{change['change_id']}")
    page.get_by_role("link", name="Rewind this and the rest of its run").click()
    page.get_by_role("button", name="Rewind the rest, leaving 1 conflict").click()
    expect(page.get_by_role("heading", name="Undid 1 change, leaving 1")).to_be_visible()
    expect(page.locator("#rewound .badge")).to_have_text(["undone", "skipped"])
    expect(page.locator("#rewound li").last).to_contain_text(f"#{change['change_id']} products: 2 updated")


@pytest.mark.full
def test_a_rewind_is_planned_again_with_merges_and_keeps_a_persons_edit(site, open_page):
    mute_id = site.edit("create_mute_rule", server_name="db1")["mute_rule"]["id"]
    site.call("update_mute_rule", id=mute_id, enabled=False)
    site.edit("update_mute_rule", id=mute_id, reason="Mine.")
    page = open_page()
    page.goto("/rewind?run=run-1")
    page.get_by_role("link", name="Try merging with later edits").click()
    expect(page.get_by_text("would merge")).to_be_visible()
    page.get_by_role("button", name="Rewind", exact=True).click()
    expect(page.get_by_role("heading", name="Undid 1 change")).to_be_visible()
    assert [(mute["enabled"], mute["reason"]) for mute in site.mutes()] == [(True, "Mine.")]


@pytest.mark.full
def test_a_rewind_that_an_edit_overtook_offers_the_merge(site, open_page):
    mute_id = site.edit("create_mute_rule", server_name="db1")["mute_rule"]["id"]
    site.call("update_mute_rule", id=mute_id, enabled=False)
    page = open_page()
    page.goto("/rewind?run=run-1")
    site.edit("update_mute_rule", id=mute_id, reason="Mine.")
    page.get_by_role("button", name="Rewind", exact=True).click()
    page.get_by_role("button", name="Merge, keeping the later edits").click()
    expect(page.locator("#rewound .badge")).to_have_text(["merged"])
    assert [(mute["enabled"], mute["reason"]) for mute in site.mutes()] == [(True, "Mine.")]


def test_nested_values_are_outlines_in_which_text_stays_text(site):
    labels = {"team": "a\nfor: 1h", "tier": "1"}
    change = site.create_rule(definition={"expr": "lag > 30", "labels": labels})
    said = words(site.http("viewer").get(f"/changes/{change['change_id']}"))
    assert r'''expr: lag > 30 for: not set labels: team: "a\nfor: 1h" tier: "1"''' in said
    assert "{" not in said


def test_different_values_have_different_outlines():
    values = [
        1,
        "1",
        '"1"',
        None,
        "not set",
        "",
        "a",
        "a ",
        "a:",
        "a: a",
        "- a",
        "a\n- a",
        [],
        {},
        "empty",
        "empty list",
    ]
    for _ in range(2):
        values = [
            *values,
            *([one] for one in values),
            *({name: one} for name in ("a", "a: a", "- a") for one in values),
        ]
    values += [
        ["a", "a"],
        [["a"], "a"],
        [["a", "a"]],
        [{"a": 1, "b": 1}],
        [{"a": 1}, {"b": 1}],
        {"a": {"b": 1}, "c": 1},
    ]
    assert len(set(map(outline, values))) == len(set(map(repr, values)))
