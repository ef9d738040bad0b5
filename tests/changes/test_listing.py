from datetime import UTC, datetime

import pytest

from checkrein.changes.history.listing import Selection
from tests.support.site import ADMIN, VIEWER, refused


def ids(changes):
    return [change.get("change_id") or change["id"] for change in changes]


def test_the_list_holds_calls_and_refusals_and_no_other_event(site):
    created = site.create_mute()
    site.edit("update_mute_rule", id=created["mute_rule"]["id"], reason="Mine.")
    with refused("changed_since"):
        site.undo(created)
    site.app.switch.set(ADMIN, enabled=False)
    with refused("actions_off"):
        site.create_rule()
    listed = site.overview()
    assert ids(listed["changes"]) == [created["change_id"]]
    assert [refusal["code"] for refusal in listed["refusals"]] == ["actions_off"]
    assert ("person_edited", "person:colleague") in site.events()


def test_filters_narrow_the_list(site):
    mute = site.create_mute()
    midpoint = datetime.now(UTC)
    rule = site.create_rule(agent="other", run="night")
    repeat = site.create_mute()
    assert ids(site.changes()) == ids([repeat, rule, mute])
    assert ids(site.changes(agent="other")) == ids(site.changes(run="night")) == ids([rule])
    assert ids(site.changes(kind="mute", result="done")) == ids([mute])
    assert ids(site.changes(result="unchanged")) == ids([repeat])
    assert ids(site.changes(since=midpoint)) == ids([repeat, rule])
    assert site.changes(since=datetime.now(UTC)) == []


def test_pages_neither_skip_nor_repeat_while_changes_arrive(site):
    made = [site.create_mute(server_name=str(number)) for number in range(4)]
    first = site.overview(limit=2)
    site.create_rule()
    second = site.overview(limit=2, cursor=first["next_cursor"])
    assert ids(first["changes"] + second["changes"]) == ids(made)[::-1]
    assert second["next_cursor"] is None


@pytest.mark.parametrize("selection", [{"limit": 0}, {"limit": 1001}, {"cursor": "x"}, {"result": "x"}, {"run": "\0"}])
def test_a_value_out_of_range_is_refused(sqlite_site, selection):
    with refused("invalid", *selection):
        sqlite_site.overview(**selection)


def test_a_viewer_cannot_decide(sqlite_site):
    assert sqlite_site.app.listing.overview(VIEWER, Selection())["can_decide"] is False
    assert sqlite_site.overview()["can_decide"] is True


def test_a_record_shows_before_after_and_now(site):
    site.set_override(70)
    raised = site.set_override(80)
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=90)
    [record] = site.show(raised)["records"]
    assert record["key"] == {"key": "cpu", "server": "db1", "database": None}
    assert [record[moment]["value"] for moment in ("before", "after", "now")] == [70, 80, 90]
    assert record["changed"] == record["changed_since"] == ["value"]
