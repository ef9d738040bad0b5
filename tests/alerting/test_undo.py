import pytest

from tests.support import racers
from tests.support.processes import race
from tests.support.site import refused


def without_bookkeeping(rule):
    return {name: value for name, value in rule.items() if name not in ("version", "updated_at_utc", "updated_by")}


def test_a_create_is_deleted_and_the_undo_is_journaled(site):
    for created in (site.create_mute(), site.create_rule()):
        assert site.undo(created)["status"] == "undone"
    assert site.mutes() == site.rules() == []
    assert site.events()[-1] == ("action_undone", "person:operator")
    assert [(one["undone_by"], one["can_undo"]) for one in site.changes()] == [("person:operator", False)] * 2


def test_an_update_is_restored(site):
    mute = site.create_mute(server_name="db1", expires_at_utc="2999-01-01T00:00:00.000123Z")["mute_rule"]
    site.undo(site.call("update_mute_rule", id=mute["id"], server_name=None, expires_at_utc=None, patterns={"a": "b"}))
    assert site.mutes() == [mute]


def test_a_delete_is_put_back_with_its_own_id_and_created_time(site):
    mute, rule = site.create_mute()["mute_rule"], site.create_rule()["custom_rule"]
    site.undo(site.call("delete_mute_rule", id=mute["id"]))
    site.undo(site.call("delete_custom_alert_rule", id=rule["id"]))
    assert site.mutes() == [mute]
    assert [without_bookkeeping(one) for one in site.rules()] == [without_bookkeeping(rule)]
    assert site.rules()[0]["version"] == 2


@pytest.mark.parametrize(("old", "new"), [(70, 90), (None, 90), (70, None), (0, 0.1)])
def test_an_override_goes_back_to_what_it_was(site, old, new):
    site.set_override(old)
    before = site.overrides()
    site.undo(site.set_override(new))
    assert site.overrides() == before


def test_a_stack_undoes_newest_first_and_the_version_moves_forward(site):
    created = site.create_rule()
    rule_id = created["custom_rule"]["id"]
    first = site.call("update_custom_alert_rule", id=rule_id, description="One.")
    second = site.call("update_custom_alert_rule", id=rule_id, description="Two.")
    with refused("changed_since"):
        site.undo(first)
    site.undo(second)
    site.undo(first)
    [rule] = site.rules()
    assert (rule["description"], rule["version"], rule["updated_by"]) == (None, 5, "person:operator")
    site.undo(created)
    assert site.rules() == []


def test_a_later_edit_is_named_with_its_author_and_kept(site):
    created = site.create_mute()
    mute_id = created["mute_rule"]["id"]
    site.edit("update_mute_rule", id=mute_id, reason="Keep this.")
    with refused("changed_since", "person:colleague changed reason"):
        site.undo(created)
    site.call("update_mute_rule", agent="other", id=mute_id, enabled=False)
    before = site.dump()
    with refused("changed_since", "agent:other and person:colleague changed enabled, reason"):
        site.undo(created)
    assert site.dump() == before


def test_a_later_delete_or_create_is_named_with_its_author(site):
    created = site.create_mute()
    site.call("delete_mute_rule", agent="other", id=created["mute_rule"]["id"])
    with refused("changed_since", "agent:other deleted"):
        site.undo(created)
    site.set_override(70)
    cleared = site.set_override(None)
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=75)
    with refused("changed_since", "person:colleague created", "value"):
        site.undo(cleared)


@pytest.mark.parametrize(("tool", "fields"), [("delete", {}), ("update", {"name": "Renamed"})])
def test_a_rule_whose_name_was_taken_is_not_restored(site, tool, fields):
    freed = site.call(f"{tool}_custom_alert_rule", id=site.create_rule("Lag")["custom_rule"]["id"], **fields)
    site.create_rule("Lag", agent="other")
    before = site.rules()
    with refused("name_taken", "agent:other"):
        site.undo(freed)
    assert site.rules() == before


def test_undoing_a_repeated_create_never_deletes_the_original(site):
    site.create_mute()
    with refused("changed_nothing"):
        site.undo(site.create_mute())
    assert len(site.mutes()) == 1


@pytest.mark.parametrize(
    "damage", ["DELETE FROM journal_pages", "UPDATE journal_pages SET data = replace(data, '70', '71')"]
)
def test_an_entry_with_no_usable_image_is_not_undone(site, damage):
    site.set_override(70)
    raised = site.set_override(90)
    site.tamper(damage)
    with refused("not_undoable", "no usable image"):
        site.undo(raised)
    assert site.overrides()[0]["value"] == 90
    assert (site.show(raised)["can_undo"], site.show(raised)["records"]) == (False, [])


def test_putting_a_setting_back_does_not_make_one_its_author(site):
    created = site.create_mute()
    site.call("update_mute_rule", agent="other", id=created["mute_rule"]["id"], reason="Mine.")
    site.undo(site.call("delete_mute_rule", id=created["mute_rule"]["id"]))
    with refused("changed_since", "agent:other changed reason"):
        site.undo(created)


def test_a_change_older_than_the_window_has_no_undo(site):
    created = site.create_mute()
    site.sql("UPDATE changes SET at = '2001-01-01T00:00:00.000000+00:00'")
    assert site.changes()[0]["can_undo"] is False
    with refused("expired", "365 days"):
        site.undo(created)
    site.configure("[changes]\nundo_window_days = 36500")
    assert site.undo(created)["status"] == "undone"


def test_a_dry_run_checks_and_changes_nothing(site):
    created = site.create_mute()
    before = site.dump()
    assert site.undo(created, dry_run=True)["status"] == "would_undo"
    assert site.dump() == before
    site.edit("delete_mute_rule", id=created["mute_rule"]["id"])
    with refused("changed_since"):
        site.undo(created, dry_run=True)


@pytest.mark.parametrize("change_id", ["2", "99", "x", "-1", "9" * 40, "١"])
def test_only_a_change_has_an_undo(site, change_id):
    site.create_mute()
    with refused("not_found"):
        site.undo({"change_id": change_id})


def test_of_twenty_simultaneous_clicks_one_wins(site):
    created = site.create_mute()
    assert sorted(race(site.locations, 20, racers.undo, created["change_id"])) == ["already_undone"] * 19 + ["undone"]
    assert [event for event, _ in site.events()].count("action_undone") == 1


@pytest.mark.parametrize("verb", ["undo", "redo"])
def test_a_mute_that_was_made_again_is_not_duplicated(site, verb):
    change = site.create_mute()
    if verb == "undo":
        change = site.call("delete_mute_rule", id=change["mute_rule"]["id"])
    else:
        site.undo(change)
    again = site.edit("create_mute_rule", metric_name="diskfull", reason="Mine.")["mute_rule"]
    with refused("changed_since", "person:colleague made the mute", again["id"]):
        getattr(site, verb)(change)
    assert site.mutes() == [again]


def test_a_mute_goes_back_beside_the_twin_that_it_had(sqlite_site):
    site = sqlite_site
    first, second = (site.create_mute(metric_name=name)["mute_rule"]["id"] for name in ("DiskFull", "Lag"))
    site.call("update_mute_rule", id=second, metric_name="DiskFull")
    site.undo(site.call("delete_mute_rule", id=first))
    assert len(site.mutes()) == 2


def test_a_refusal_names_the_author_of_a_value_and_not_whoever_brought_it_back(site):
    created = site.create_mute()
    mute_id = created["mute_rule"]["id"]
    site.edit("update_mute_rule", id=mute_id, reason="Keep this.")
    later = site.call("update_mute_rule", agent="other", id=mute_id, reason="Mine.")
    site.undo(later)
    with refused("changed_since", "Since then, person:colleague changed reason"):
        site.undo(created)
    site.redo(later)
    with refused("changed_since", "Since then, agent:other changed reason"):
        site.undo(created)
    site.undo(deleted := site.call("delete_mute_rule", agent="third", id=mute_id))
    site.redo(deleted)
    with refused("changed_since", "Since then, agent:third deleted"):
        site.undo(created)


def test_an_overrides_author_is_known_after_it_was_cleared_and_set_again(sqlite_site):
    site = sqlite_site
    first = site.set_override(70)
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=75)
    for later in reversed([site.set_override(value, agent="other") for value in (None, 90)]):
        site.undo(later)
    with refused("changed_since", "Since then, person:colleague changed value"):
        site.undo(first)
