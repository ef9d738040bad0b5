"""Agents and people change, approve, undo, merge, redo and rewind in any order, against a model of dictionaries."""

import itertools
from dataclasses import dataclass
from functools import partial

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from checkrein.changes.history.change_range import ChangeRange
from checkrein.errors import Refused
from tests.support.site import ADMIN, ASK

FIELDS = {"reason": st.sampled_from([None, "a", "b"]), "enabled": st.booleans()}
SLOTS = st.sampled_from(["mute-1", "mute-2", "override"])
RUNS = st.sampled_from(["x", "y"])


@dataclass
class Modelled:
    id: str
    run: str
    slot: str
    before: dict | None
    after: dict | None
    state: str
    call: tuple = ()
    made: int = 0
    """When it first took effect."""
    moved: int = 0
    """When it last took effect or was undone."""

    def reversed(self, now, *, merge):
        """What reversing it would leave in its slot. Raises `Refused` on a conflict."""
        if now == self.after:
            return self.before
        if merge and now and self.before and self.after:
            touched = [field for field in now if self.before[field] != self.after[field]]
            if all(now[field] == self.after[field] for field in touched):
                return now | {field: self.before[field] for field in touched}
        raise Refused("changed_since", "")


def outcome(attempt):
    try:
        return attempt()
    except Refused as refusal:
        return refusal.code


class Machine(RuleBasedStateMachine):
    def __init__(self, site, name):
        super().__init__()
        self.site, self.name = site, name
        self.ids = {
            s: site.edit("create_mute_rule", server_name=name + s)["mute_rule"]["id"] for s in ("mute-1", "mute-2")
        }
        self.slots = {slot: {"reason": None, "enabled": True} for slot in self.ids} | {"override": None}
        self.changes = []  # In the order in which they last took effect.
        self.clock = itertools.count(1)

    def draw_call(self, data, slot):
        if slot == "override":
            value = data.draw(st.sampled_from([None, 1, 2]))
            return (
                "set_alert_threshold_override",
                {"key": "k", "server": self.name, "value": value},
                value and {"value": value},
            )
        field = data.draw(st.sampled_from([*FIELDS, *FIELDS, "delete"]))
        if field == "delete":
            return "delete_mute_rule", {"id": self.ids[slot]}, None
        edit = {field: data.draw(FIELDS[field])}
        return "update_mute_rule", {"id": self.ids[slot]} | edit, self.slots[slot] | edit

    def take_effect(self, change, image, state):
        change.before, change.after, change.state = self.slots[change.slot], image, state
        self.slots[change.slot], change.moved = image, next(self.clock)
        change.made = change.made or change.moved
        self.changes.remove(change)
        self.changes.append(change)

    @rule(data=st.data(), slot=SLOTS, run=RUNS, who=st.sampled_from(["free", "free", "asked", "person"]))
    def change(self, data, slot, run, who):
        if slot in self.ids and self.slots[slot] is None:
            return
        tool, arguments, after = self.draw_call(data, slot)
        before = self.slots[slot]
        if who == "person":
            self.site.edit(tool, **arguments)
            self.slots[slot] = after
            return
        answer = self.site.call(tool, agent=who, run=self.name + who + run, **arguments)
        state = "unchanged" if after == before else "held" if who == "asked" else "done"
        assert (answer["status"] == "held") == (state == "held")
        if state != "unchanged" and answer["change_id"] not in [change.id for change in self.changes]:
            for stale in [
                one for one in self.changes if one.state == state == "held" and one.call == (tool, arguments)
            ]:
                assert stale.before != before
                stale.state = "denied"
            self.changes.append(Modelled(answer["change_id"], who + run, slot, before, after, state, (tool, arguments)))
        if state == "done":
            self.take_effect(self.changes[-1], after, "done")

    @precondition(lambda self: any(change.state == "held" for change in self.changes))
    @rule(data=st.data(), approve=st.booleans())
    def decide(self, data, approve):
        change = data.draw(st.sampled_from([change for change in self.changes if change.state == "held"]))
        decision = self.site.app.approvals.approve if approve else self.site.app.approvals.deny
        expected = (
            "denied" if not approve else "approved" if self.slots[change.slot] == change.before else "changed_since"
        )
        assert outcome(lambda: decision(ADMIN, change.id)["status"]) == expected
        if expected == "approved":
            self.take_effect(change, change.after, "done")
        elif expected == "denied":
            change.state = "denied"

    @precondition(lambda self: self.changes)
    @rule(data=st.data(), redo=st.booleans(), merge=st.booleans())
    def reverse(self, data, redo, merge):
        change = data.draw(st.sampled_from(self.changes))
        attempt = self.site.redo if redo else self.site.undo
        actual = outcome(lambda: attempt({"change_id": change.id}, merge=merge)["status"])
        if change.state != ("undone" if redo else "done"):
            assert actual == (
                "not_undone" if redo else "already_undone" if change.state == "undone" else "changed_nothing"
            )
            return
        image = outcome(lambda: change.reversed(self.slots[change.slot], merge=merge))
        assert actual == (image if isinstance(image, str) else "redone" if redo else "undone")
        if not isinstance(image, str):
            self.take_effect(change, image, "done" if redo else "undone")

    @precondition(lambda self: self.changes)
    @rule(data=st.data(), skip=st.booleans())
    def rewind(self, data, skip):
        run = data.draw(st.sampled_from(self.changes)).run
        slots, stuck, undoable = dict(self.slots), set(), []
        of_run = [change for change in self.changes if change.run == run]
        for change in reversed([change for change in of_run if change.state == "done"]):
            merge = any(one.slot == change.slot and 0 < one.made < change.moved < one.moved for one in of_run)
            image = outcome(partial(change.reversed, slots[change.slot], merge=merge))
            if change.slot in stuck or isinstance(image, str):
                stuck.add(change.slot)
            else:
                slots[change.slot] = image
                undoable.append((change, image))
        answer = self.site.rewind(ChangeRange(self.name + run), skip_conflicts=skip)
        assert answer["status"] == ("refused" if stuck and not skip else "rewound")
        for change, image in undoable if answer["status"] == "rewound" else ():
            self.take_effect(change, image, "undone")

    def teardown(self):
        for change in self.changes:  # The next example has the same agents, who may have only so many calls waiting.
            if change.state == "held":
                outcome(partial(self.site.app.approvals.deny, ADMIN, change.id))

    @invariant()
    def the_settings_and_the_list_match_the_model(self):
        mutes = {mute["id"]: {field: mute[field] for field in FIELDS} for mute in self.site.mutes()}
        override = next(({"value": one["value"]} for one in self.site.overrides() if one["server"] == self.name), None)
        assert {slot: mutes.get(id_) for slot, id_ in self.ids.items()} | {"override": override} == self.slots
        listed = {one["id"]: "undone" if one["undone_by"] else one["result"] for one in self.site.changes()}
        assert [listed[change.id] for change in self.changes] == [change.state for change in self.changes]


@pytest.mark.hypothesis
@pytest.mark.full
def test_any_order_of_events_matches_the_model(site):
    site.configure(ASK + 'agent = "asked"')
    names = (f"example-{number}-" for number in itertools.count())
    budget = settings(max_examples=25, stateful_step_count=30, deadline=None, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Machine(site, next(names)), settings=budget)
    before = site.overview(limit=1000)
    site.app.reindex()
    assert (site.overview(limit=1000), site.app.verify().problem) == (before, None)
