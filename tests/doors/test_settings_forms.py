"""A person's form never writes over what they haven't seen."""

import pytest
from playwright.sync_api import expect

from tests.doors.test_page_steadiness import poll
from tests.support.site import refused


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


def test_an_edit_is_refused_if_a_field_that_it_expects_has_changed(site):
    rule = site.create_rule()["custom_rule"]
    site.call("update_custom_alert_rule", id=rule["id"], definition={"expr": "lag > 60"})
    mine = {"id": rule["id"], "definition": {"expr": "lag > 30", "for": "5m"}}
    with refused("changed_since", "agent:triage changed", "lag > 60"):
        site.edit("update_custom_alert_rule", **mine, expected={"definition": rule["definition"]})
    with refused("changed_since"):
        site.edit("delete_custom_alert_rule", id=rule["id"], expected=rule)
    site.edit("update_custom_alert_rule", id=rule["id"], description="Mine.", expected={"description": None})
    assert [(one["definition"]["expr"], one["description"]) for one in site.rules()] == [("lag > 60", "Mine.")]


def test_an_edit_doesnt_bring_back_an_override_that_was_cleared(site):
    with refused("changed_since", "deleted"):
        site.edit("set_alert_threshold_override", key="cpu", server="db1", value=80, expected={"value": 70})


@pytest.mark.parametrize("expected", [[], "70", {"colour": 1}])
def test_a_malformed_expectation_is_bad_input(site, expected):
    with refused("invalid", "expected must be"):
        site.edit("set_alert_threshold_override", key="cpu", server="db1", value=80, expected=expected)


def test_a_stale_form_is_refused_keeps_its_text_and_can_start_again(site, open_page):
    rule_id = site.create_rule()["custom_rule"]["id"]
    page = open_page()
    page.goto("/settings/rules")
    row = page.get_by_role("listitem")
    row.get_by_text("Edit").click()
    row.get_by_label("How long").fill("5m")
    site.call("update_custom_alert_rule", id=rule_id, definition={"expr": "lag > 60"})
    poll(page)
    expect(row.locator("pre")).to_have_text("lag > 60")
    row.get_by_role("button", name="Save").click()
    expect(row.get_by_role("alert")).to_contain_text("Not saved. Since you saw it, triage changed")
    expect(row.get_by_label("How long")).to_have_value("5m")
    row.get_by_role("button", name="Start again").click()
    expect(row.get_by_label("Expression")).to_have_value("lag > 60")
    page.get_by_text("New rule").click()
    page.locator("#editor-new [name=name]").fill("A draft")
    row.get_by_label("How long").fill("5m")
    for place, (name, text) in enumerate([("team", "db"), ("tier", "1")]):
        row.get_by_label("Labels: name").nth(place).fill(name)
        row.get_by_label("Labels: text").nth(place).fill(text)
    row.get_by_role("button", name="Save").click()
    expect(row).to_contain_text("version 3")
    expect(row.get_by_role("alert")).to_contain_text('Saved. Made the rule "Lag" fire after 5m instead of at once')
    expect(page.locator("#editor-new [name=name]")).to_have_value("A draft")
    labels = {"team": "db", "tier": "1"}
    assert site.rules()[0]["definition"] == {"expr": "lag > 60", "for": "5m", "labels": labels, "annotations": {}}


def test_a_new_setting_never_replaces_or_repeats_one_silently(site, open_page):
    site.set_override(70)
    site.create_mute(reason="Theirs.")
    page = open_page()
    for name, title, typed, phrase in [
        ("thresholds", "New override", {"key": "cpu", "server": "db1", "value": "99"}, "value 70"),
        ("mutes", "New mute", {"metric_name": "DiskFull", "reason": "Mine."}, 'reason "Theirs."'),
    ]:
        page.goto(f"/settings/{name}")
        page.get_by_text(title).click()
        for field, text in typed.items():
            page.locator(f"#editor-new [name={field}]").fill(text)
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#report-new")).to_contain_text("Not saved. There is already")
        expect(page.locator("#report-new")).to_contain_text(phrase)
    page.get_by_label("Expires (UTC)").first.fill("2020-01-01T10:00")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#report-new")).to_contain_text("Not saved. “Expires (UTC)” is in the past")
    assert (site.overrides()[0]["value"], len(site.mutes())) == (70, 1)


def test_settings_follow_what_others_do_and_the_buttons_work(site, open_page):
    gone = site.create_mute()["mute_rule"]["id"]
    page = open_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Settings").click()
    page.wait_for_load_state()
    page.get_by_role("listitem").hover()
    site.call("delete_mute_rule", id=gone)
    site.create_mute(metric_name="Lag")
    poll(page)
    expect(page.locator("li[data-gone]")).to_contain_text("DiskFull")
    row = page.get_by_role("listitem").filter(has_text="Lag")
    row.get_by_role("button", name="Disable").click()
    expect(row.get_by_text("disabled", exact=True)).to_be_visible()
    row.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("There are no mutes.")).to_be_visible()
