"""What must hold after any fault, between what clients were told, the journal, and the targets' own histories."""

import json
from collections import Counter, defaultdict

from tests.faults import views
from tests.faults.upstream import NOTHING
from tests.faults.writes import FIRST_VALUE, GUARDED, NO, VALUE, YES

_VERBS = {"action_undone": "undo", "action_partly_undone": "undo", "action_redone": "redo"}


class Violation(AssertionError):
    pass


class Checker:
    def __init__(self, world, clients):
        self._world, self._clients, self._app = world, clients, world.site.app
        self._entries, self._of_change = [], defaultdict(list)
        self._ids_of = defaultdict(list)
        """By a write's value, the changes that it became."""
        self.changes = {}

    def check(self, *, last=False):
        """A write whose answer was lost learns its change's id here."""
        known, writes = len(self._entries), self._clients.writes
        histories = self._look()
        touched = {entry["change_id"] for entry in self._entries[0 if last else known :]} - {None}
        problems = [*self._clients.surprises, *self._identify(), *_starts_while_off(self._entries)]
        replaced, flips = {}, Counter()
        for (target, cell), history in histories.items():
            found = _replay(history, self._clients.edits, replaced, flips)
            problems += (f"{target} cell {cell} {one}: {history}" for one in found)
        for write in writes:
            problems += self._of_write(write, replaced, flips)
        problems += views.of_search(self._app, [write for write in writes if write.change_id in touched])
        listed = [change for change in self.changes.values() if change["id"] in touched]
        problems += views.of_content(self._app, listed, self._clients.made_by_coding_agent)
        problems += views.of_rebuilding(self._app) if last else ()
        if problems:
            raise Violation("\n".join(problems))

    def _look(self):
        """Servers settle changes in the background, so it looks again if the journal has grown meanwhile."""
        while True:
            head = self._entries[-1]["hash"] if self._entries else None
            for entry in self._app.export(after=len(self._entries)):
                self._take_in(entry)
            listed = self._world.changes() + self._world.changes(result="unchanged")
            self.changes = {change["id"]: change for change in listed}
            histories = {
                (name, cell): values
                for name, target in self._world.targets.items()
                for cell, values in target.histories().items()
            }
            if (verification := self._app.verify(head)).problem:
                raise Violation(f"verify fails: {verification.problem}")
            if verification.entries == len(self._entries):
                return histories

    def _take_in(self, entry):
        self._entries.append(entry)
        self._of_change[entry["change_id"]].append(entry)
        if entry["id"] == entry["change_id"] and (value := VALUE.search(_said_in(entry))):
            self._ids_of[int(value[0])].append(entry["id"])

    def _identify(self):
        if len(self.changes) != sum(map(len, self._ids_of.values())):
            yield "the list has other changes than the journal, or one that nobody asked for"
        for value, ids in self._ids_of.items():
            [write] = (one for one in self._clients.writes if one.value == value)
            # A hook sends its event again if it isn't answered, and a call that has used its approval is held anew.
            is_resent = write.target == "workspace"
            own = ids[-1] if is_resent and write.agent == "trusted" else ids[0]
            for other in {write.change_id, *ids} - {own, None}:
                if not is_resent or self.changes[other]["result"] == "done":
                    yield f"{write} is both change {own} and change {other}"
            write.change_id = own

    def _of_write(self, write, replaced, flips):
        change = self.changes.get(write.change_id)
        entries = self._of_change[write.change_id] if change else []
        events, applied = [entry["event"] for entry in entries], {value in replaced for value in write.values.values()}
        found = [
            *(["is only half in its target"] if len(applied) > 1 else []),
            *_against_the_journal(change, events, any(applied)),
            *_against_the_answers(write, change, events, any(applied)),
            *_against_the_preview(entries, replaced),
            *(
                one
                for cell, value in write.values.items()
                for one in _of_undoing(write, cell, entries, flips[value], change)
            ),
        ]
        if write.cell == GUARDED and (events or any(applied)):
            found.append(f"got past the policy in spelling {write.spelling}")
        return [f"{write} {one}: {events}, told {write.told} {dict(write.decisions)}" for one in found]


def _said_in(entry):
    """A file tool's arguments have only a digest of what it writes."""
    if entry["details"]["kind"] == "file":
        return entry["details"]["evidence"]
    return json.dumps(entry["arguments"])


def _starts_while_off(entries):
    enabled = True
    for entry in entries:
        if entry["event"] == "switch_changed":
            enabled = entry["details"]["enabled"]
        elif entry["event"] == "action_called" and not enabled:
            yield f"change {entry['change_id']} started after the switch went off"


def _replay(history, edits, replaced, flips):
    """No two writes have the same value, so each step is a first write, an undo or a redo, or shouldn't be there."""
    now = NOTHING
    for value in history:
        if value >= FIRST_VALUE and value not in replaced:
            replaced[value] = now
        elif now not in edits and replaced.get(now) == value and flips[now] % 2 == 0:
            flips[now] += 1
        elif replaced.get(value) == now and flips[value] % 2 == 1:
            flips[value] += 1
        else:
            yield f"was given {value} twice" if value == now else f"had {now} overwritten by the older {value}"
        now = value


def _against_the_journal(change, events, is_applied):
    if is_applied and "action_called" not in events:
        yield "is in its target with no entry"
    if any(events.count(event) > 1 for event in ("action_called", "action_approved", "action_done")):
        yield "was journaled twice"
    if change and change["result"] not in ("running", "unknown") and is_applied != (change["result"] == "done"):
        yield f"shows as {change['result']}, but {'is' if is_applied else 'is not'} in its target"


def _against_the_answers(write, change, events, is_applied):
    approvals = write.decisions["approve"]
    if write.told == YES and change is None:
        yield "was acknowledged, but isn't in the journal"
    if write.target == "workspace" and change and change["cannot_undo"] and "content_removed" not in events:
        yield f"can't be undone ({change['cannot_undo']})"
    # An approval only lets a coding agent make its call.
    if (write.heard_done or (YES in approvals and write.target != "workspace")) and not is_applied:
        yield "was acknowledged, but isn't in its target"
    if is_applied and write.told == NO:
        yield "is in its target, though its agent was told that it isn't"
    if is_applied and write.agent == "watched" and set(approvals) <= {NO}:
        yield "is in its target, though nobody was told that they had approved it"
    if approvals.count(YES) + write.decisions["deny"].count(YES) > 1:
        yield "was decided twice"
    if write.after_switching_off and events:
        yield "started after the switch went off"


def _against_the_preview(entries, replaced):
    """What was approved replaced the value that the person was shown."""
    for record in entries[0]["records"] if entries and entries[0]["event"] == "action_held" else ():
        before, after = (_value_in(record[side]) for side in ("before", "after"))
        if replaced.get(after, before) != before:
            yield f"replaced {replaced[after]}, where its preview showed {before}"


def _value_in(image):
    return int(float((image or {}).get("value") or (image or {}).get("text") or NOTHING))


def _of_undoing(write, cell, entries, flips, change):
    verbs = [_VERBS[entry["event"]] for entry in entries if entry["event"] in _VERBS]
    journaled, has_lost_track, state, open_restores = 0, False, "action_redone", 0
    for entry in entries:
        open_restores += {"restore_started": 1, "restore_failed": -1}.get(event := entry["event"], 0)
        if event not in _VERBS:
            continue
        if state == event != "action_partly_undone" or (state, event) == ("action_undone", "action_partly_undone"):
            yield "was journaled as undone or redone twice"
        is_restored = event != "action_partly_undone" or cell in map(_cell_of, entry["records"])
        journaled += is_restored and journaled % 2 == (event == "action_redone")
        # Whether an attempt that was cut off had restored a record can't be told once someone has written over it.
        has_lost_track |= open_restores > 1 and not is_restored
        state, open_restores = event, 0
    # While a lease lasts it shows as being undone, and afterwards as unknown.
    in_doubt = open_restores and (change["undo_unknown"] or not (change["can_undo"] or change["can_redo"]))
    if flips - journaled not in ((0, 1) if in_doubt or has_lost_track else (0,)):
        yield f"was undone or redone {flips} times in cell {cell}, and {journaled} times by the journal"
    for verb, times in (("undo", (flips + 1) // 2), ("redo", flips // 2)):
        told = write.decisions[verb]
        if times > len(told) - told.count(NO):
            yield f"had a {verb}, though whoever asked was told that it hadn't"
        if told.count(YES) > verbs.count(verb):
            yield f"had a {verb} acknowledged that isn't in the journal"


def _cell_of(record):
    return int(record["key"].get("id", record["key"].get("path")))
