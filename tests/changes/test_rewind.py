from datetime import UTC, datetime

import pytest

from checkrein.changes.history.change_range import ChangeRange
from tests.support.site import ADMIN, ASK, refused


def test_a_run_with_several_changes_to_one_key_is_rewound(site):
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=60)
    before = site.overrides()
    for value in (70, None, 90, 90):
        site.set_override(value)
    site.call("delete_custom_alert_rule", id=site.create_rule()["custom_rule"]["id"])
    site.create_rule()
    site.create_mute(run="another")
    untouched = site.dump()
    assert len(site.rewind(dry_run=True)["changes"]) == 6
    assert site.dump() == untouched
    assert site.rewind()["undone"] == 6
    assert (site.overrides(), site.rules(), len(site.mutes())) == (before, [], 1)
    assert site.rewind()["summary"] == "There is nothing to undo."


def test_one_conflict_stops_everything_unless_it_is_skipped(site):
    site.create_rule()
    mute = site.create_mute()
    site.set_override(90)
    site.edit("update_mute_rule", id=mute["mute_rule"]["id"], reason="Mine.")
    before = site.dump()
    assert site.cli_json("rewind", "--run", "run-1", "--yes", status=1)["code"] == "changed_since"
    assert site.dump() == before
    answer = site.cli_json("rewind", "--run", "run-1", "--yes", "--skip-conflicts")
    assert [step["outcome"] for step in answer["changes"]] == ["undone", "conflict", "undone"]
    assert (site.rules(), site.overrides(), len(site.mutes())) == ([], [], 1)


def test_an_older_change_stays_with_the_conflict_above_it(site):
    site.set_override(80)
    site.set_override(90)
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=80)
    assert (site.rewind(skip_conflicts=True)["undone"], site.overrides()[0]["value"]) == (0, 80)


def test_the_agent_is_asked_for_only_when_a_runs_name_is_shared(site):
    site.create_mute(run="night")
    site.create_rule(agent="other", run="night")
    with refused("invalid", "other, triage", "--agent"):
        site.rewind(ChangeRange("night"))
    with refused("not_found"):
        site.rewind(ChangeRange("nihgt"))
    site.rewind(ChangeRange("night", "other"))
    assert (len(site.mutes()), site.rules()) == (1, [])


def test_changes_count_from_when_they_took_effect(site):
    site.configure(ASK + 'tool = "create_mute_rule"')
    site.create_rule()
    held = site.create_mute()
    waiting = site.create_mute(server_name="db2")
    since = datetime.now(UTC)
    override = site.set_override(90)
    site.approve(held)
    answer = site.rewind(ChangeRange(agent="triage", since=since))
    assert [step["id"] for step in answer["changes"]] == [held["change_id"], override["change_id"]]
    assert (len(site.rules()), site.rewind(dry_run=True)["held"]) == (1, [waiting["change_id"]])


def test_only_the_plan_that_was_shown_is_carried_out(site):
    site.create_mute()
    plan = site.rewind(dry_run=True)["plan"]
    site.create_rule()
    assert (site.rewind(plan=plan)["status"], len(site.mutes())) == ("refused", 1)


def test_the_command_shows_its_plan_and_asks(sqlite_site):
    sqlite_site.create_mute()
    assert "Would undo 1 change." in sqlite_site.cli("rewind", "--run", "run-1", status=1).stdout
    assert len(sqlite_site.mutes()) == 1
    assert "Undid 1 change." in sqlite_site.cli("rewind", "--agent", "triage", "--since", "1h", stdin="y\n").stdout
    sqlite_site.cli("rewind", "--agent", "triage", status=2)


def test_the_net_effect_leaves_out_what_cancels(site):
    site.call("delete_mute_rule", id=site.create_mute()["mute_rule"]["id"])
    site.set_override(70)
    site.set_override(80)
    site.undo(site.create_rule())
    [record] = site.app.oversight.net_effect(ADMIN, ChangeRange("run-1"))["records"]
    assert (record["before"], record["after"]["value"]) == (None, 80)


def test_a_merge_keeps_later_edits_to_other_fields_only(site):
    mute_id = site.create_mute()["mute_rule"]["id"]
    updated = site.call("update_mute_rule", id=mute_id, server_name="db1")
    site.edit("update_mute_rule", id=mute_id, reason="Mine.")
    refusal = site.cli_json("undo", updated["change_id"], status=1)
    assert (refusal["can_merge"], "--merge" in refusal["message"]) == (True, True)
    site.cli("undo", updated["change_id"], "--merge")
    assert [(mute["match_summary"], mute["reason"]) for mute in site.mutes()] == [('alert is "DiskFull"', "Mine.")]
    site.cli("redo", updated["change_id"])
    site.edit("update_mute_rule", id=mute_id, server_name="db2")
    assert "merge" not in site.cli_json("undo", updated["change_id"], status=1)["message"]
    with refused("changed_since", "person:colleague changed server_name"):
        site.undo(updated, merge=True)


@pytest.mark.parametrize(("edit", "can_merge"), [({"reason": "Mine."}, True), ({"server_name": "db3"}, False)])
def test_every_door_says_whether_a_merge_would_let_a_rewind_through(site, edit, can_merge):
    mute_id = site.edit("create_mute_rule", server_name="db1")["mute_rule"]["id"]
    site.call("update_mute_rule", id=mute_id, server_name="db2")
    site.edit("update_mute_rule", id=mute_id, **edit)
    admin, untouched = site.http("admin"), site.mutes()
    refusal = admin.put("/api/agent-changes/rewind", json={"run": "run-1"}).json()
    assert (refusal["can_merge"], "a merge would work" in refusal["message"]) == (can_merge, can_merge)
    assert ("merging would undo them all" in admin.get("/rewind?run=run-1").text) is can_merge
    assert ("Add: --merge" in site.cli("rewind", "--run", "run-1", status=1).stdout) is can_merge
    assert ("Add: --merge" in site.cli("rewind", "--run", "run-1", "--skip-conflicts", "--dry-run").stdout) is can_merge
    assert site.mutes() == untouched
    assert site.rewind(merge=True)["undone"] == can_merge


def test_a_merge_never_leaves_a_mute_that_matches_everything(site):
    mute_id = site.create_mute()["mute_rule"]["id"]
    narrowed = site.call("update_mute_rule", id=mute_id, server_name="db1")
    site.edit("update_mute_rule", id=mute_id, metric_name=None)
    with refused("constraint", "every alert"):
        site.undo(narrowed, merge=True)


def test_redo_compares_too_and_can_be_undone_again(site):
    created = site.create_rule()
    with refused("not_undone"):
        site.redo(created)
    site.undo(created)
    other = site.create_rule(agent="other")
    with refused("name_taken"):
        site.redo(created)
    site.undo(other)
    site.redo(created)
    assert [rule["id"] for rule in site.rules()] == [created["custom_rule"]["id"]]
    site.undo(created)
    assert site.rules() == []


@pytest.mark.parametrize("redone", [False, True])
def test_a_run_is_rewound_after_one_of_its_changes_was_merged_out(site, redone):
    mute_id = site.create_mute()["mute_rule"]["id"]
    older = site.call("update_mute_rule", id=mute_id, server_name="db1")
    site.call("update_mute_rule", id=mute_id, reason="Noisy.")
    site.undo(older, merge=True)
    if redone:
        site.redo(older)
    assert (site.rewind()["status"], site.mutes()) == ("rewound", [])
