from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.site import ASK, alert, refused


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


def test_a_new_change_appears_by_itself_and_one_click_undoes_it(site, open_page):
    page = open_page()
    expect(page.get_by_text("No agent has changed anything yet")).to_be_visible()
    site.create_mute(evidence="It fired 14 times.")
    expect(page.get_by_text("It fired 14 times.")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("undone by operator")).to_be_visible()
    assert site.mutes() == []


def test_a_refused_undo_says_why_beside_before_after_and_now(site, open_page):
    site.set_override(70)
    site.set_override(80)
    page = open_page()
    row = page.get_by_role("listitem").first
    row.get_by_text("Before, after and now").click()
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=90)
    expect(row.get_by_role("row").last.get_by_role("cell")).to_have_text(["70", "80", "90"])
    row.get_by_role("button", name="Undo").click()
    expect(row.get_by_role("alert")).to_contain_text("colleague changed value")


def test_the_keyboard_keeps_its_place_while_changes_arrive(site, open_page):
    site.create_mute()
    page = open_page()
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Undo":
            break
    site.create_rule()
    site.send_alerts(alert())
    expect(page.get_by_text("1 alert muted")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_text("undone by")).to_be_visible()
    assert (len(site.mutes()), len(site.rules())) == (0, 1)


def test_the_switch_shows_a_banner_and_its_refusals_are_listed(site, open_page):
    page = open_page()
    page.get_by_role("button", name="Switch off").click()
    expect(page.get_by_text("Agent changes are switched off.")).to_be_visible()
    with refused("actions_off"):
        site.create_mute()
    page.get_by_role("link", name="Refusals").click()
    expect(page.get_by_text("actions_off")).to_be_visible()
    page.get_by_role("button", name="Switch on").click()
    expect(page.locator("#banners")).to_be_empty()


def test_the_muted_count_links_to_the_alerts(site, open_page):
    site.create_mute()
    site.send_alerts(*(alert(server=f"db{number}") for number in range(1005)))
    page = open_page()
    page.get_by_role("link", name="1,005 alerts muted").click()
    expect(page.get_by_text("DiskFull on db1004")).to_be_visible()
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_text("DiskFull on db954")).to_be_visible()


def test_filters_narrow_the_page(site, open_page):
    site.create_mute()
    site.create_rule(agent="other")
    page = open_page()
    page.get_by_role("combobox", name="Agent").select_option("other")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("listitem")).to_have_count(1)
    expect(page.get_by_role("listitem")).to_contain_text('Created the rule "Lag"')


def test_a_viewer_has_no_write_controls(site, open_page):
    site.create_mute()
    site.configure(ASK)
    site.create_rule()
    site.app.tokens.add("auditor", "viewer")
    page = open_page("auditor")
    for path in ("/", "/changes/1", "/settings/mutes", "/held", "/agents", "/run?run=run-1"):
        page.goto(path)
        expect(page.get_by_text("list-only")).to_be_visible()
        assert set(page.get_by_role("button").all_inner_texts()) <= {"Sign out", "Filter", "Explain", "Search"}


def test_an_agents_text_stays_text_and_fits_a_phone(site, open_page):
    markup = "'\"></textarea><img src=x class=injected>{{7*7}}" + "w" * 150
    site.create_mute(patterns={markup: markup}, reason=markup, evidence=markup, run=markup)
    site.create_rule(markup, description=markup)
    site.set_override(1, server=markup)
    site.send_alerts(alert(**{markup: markup}))
    with refused("not_found"):
        site.call(markup)
    page = open_page(viewport={"width": 360, "height": 740})
    settings = [f"/settings/{name}" for name in ("mutes", "rules", "thresholds")]
    for path in ("/", "/changes/1", "/changes/1/muted-alerts", "/refusals", *settings):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("<img src=x class=injected>{{7*7}}")
        assert page.locator(".injected").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_person_edits_a_setting_without_touching_other_fields(site, open_page):
    mute_id = site.create_mute()["mute_rule"]["id"]
    page = open_page()
    page.get_by_role("link", name="Settings").click()
    site.call("update_mute_rule", id=mute_id, server_name="db1")
    row = page.get_by_role("listitem")
    row.get_by_text("Edit").click()
    row.get_by_label("Reason").fill("Mine now.")
    row.get_by_role("button", name="Save").click()
    expect(row.get_by_role("heading")).to_contain_text("db1")
    assert site.mutes()[0]["reason"] == "Mine now."
    assert site.events()[-1] == ("person_edited", "person:operator")


def test_a_token_signs_in_and_the_page_says_when_it_is_stale(site, open_page):
    page = open_page()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("token").fill(site.app.tokens.add("colleague", "admin"))
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Agent changes")).to_be_visible()
    Path(site.app.store.location).unlink()
    expect(page.get_by_text("This page may be out of date")).to_contain_text("is gone")


def test_held_calls_are_previewed_approved_and_denied(site, open_page):
    site.configure(ASK)
    site.create_mute(server_name="db1")
    page = open_page()
    page.get_by_role("link", name="Held 1").click()
    expect(page.get_by_text("would be created").filter(visible=True)).to_be_visible()
    page.get_by_label("Reason for denying").fill("Too wide.")
    site.create_rule()
    page.get_by_role("listitem").filter(has_text="Lag").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("button", name="Deny")).to_have_count(1)
    page.get_by_role("button", name="Deny").click()
    expect(page.get_by_text("Denied by operator")).to_be_visible()
    page.get_by_role("button", name="Clear away").click()
    expect(page.get_by_text("No call is waiting")).to_be_visible()
    assert [(one["result"], one["message"]) for one in site.changes()] == [("done", None), ("denied", "Too wide.")]


def test_a_runs_page_shows_its_net_effect_and_rewinds_after_a_preview(site, open_page):
    for value in (70, 80, 90):
        site.set_override(value)
    page = open_page()
    page.get_by_role("link", name="run run-1").first.click()
    expect(page.locator("#effect").get_by_role("cell")).to_have_text(["doesn't exist", "90"])
    page.get_by_role("link", name="Rewind").click()
    expect(page.get_by_text("Would undo 3 changes.")).to_be_visible()
    assert len(site.overrides()) == 1
    page.get_by_role("button", name="Rewind").click()
    expect(page.get_by_role("heading", name="Undid 3 changes.")).to_be_visible()
    assert site.overrides() == []


def test_a_refusal_offers_a_merge_and_an_undone_change_a_redo(site, open_page):
    mute_id = site.edit("create_mute_rule", server_name="db1")["mute_rule"]["id"]
    site.call("update_mute_rule", id=mute_id, enabled=False)
    site.edit("update_mute_rule", id=mute_id, reason="Mine.")
    page = open_page()
    for button in ("Undo", "Merge", "Redo"):
        page.get_by_role("button", name=button).click()
    expect(page.get_by_text("Redone:")).to_be_visible()
    assert [(mute["enabled"], mute["reason"]) for mute in site.mutes()] == [(False, "Mine.")]


def test_the_agents_page_switches_one_off_explains_and_reports_a_broken_file(site, open_page):
    site.configure(ASK)
    site.caller()
    page = open_page()
    page.get_by_role("link", name="Agents").click()
    page.get_by_role("button", name="Turn triage off").click()
    expect(page.get_by_text("switched off by operator")).to_be_visible()
    site.locations.config.write_text("[[policy]")
    page.get_by_role("textbox", name="Agent").fill("triage")
    page.get_by_role("textbox", name="Tool").fill("create_mute_rule")
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_text("Policy rule 1 asks")).to_be_visible()
    expect(page.get_by_text("The last good configuration stays")).to_be_visible()
