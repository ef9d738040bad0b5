"""What must hold after any fault, between what clients were told, the journal, and the targets' own histories."""

from collections import Counter, defaultdict
from typing import NamedTuple

from tests.faults.clients import NO, YES
from tests.faults.upstream import NOTHING

_FLIPS = {"action_undone": "undo", "action_redone": "redo"}


class Violation(AssertionError):
    pass


class Snapshot(NamedTuple):
    entries: list
    changes: dict
    histories: dict


def snapshot(world):
    """Servers settle changes in the background, so it is taken again if the journal has grown meanwhile."""
    site = world.site
    while True:
        entries = list(site.app.export())
        changes = {change["id"]: change for change in site.changes(limit=1000)}
        histories = {
            (name, cell): values
            for name, target in world.targets.items()
            for cell, values in target.histories().items()
        }
        verification = site.app.verify()
        if verification.problem:
            raise Violation(f"verify fails: {verification.problem}")
        if verification.entries == len(entries):
            return Snapshot(entries, changes, histories)


def check(world, clients):
    """Returns the list of changes. A write whose answer was lost learns its change's id here."""
    seen = snapshot(world)
    problems = [*clients.surprises, *_identify(seen.entries, clients.writes), *_starts_while_off(seen.entries)]
    applied, flips, events = set(), Counter(), defaultdict(list)
    for (target, cell), history in seen.histories.items():
        problems += (
            f"{target} cell {cell} {one}: {history}" for one in _replay(history, clients.edits, applied, flips)
        )
    for entry in seen.entries:
        events[entry["change_id"]].append(entry["event"])
    for write in clients.writes:
        change = seen.changes.get(write.change_id)
        journaled = events[write.change_id] if change else []
        found = [
            *_against_the_journal(change, journaled, write.value in applied),
            *_against_the_answers(write, change, journaled, write.value in applied),
            *_of_undoing(write, journaled, flips[write.value], change),
        ]
        problems += (f"{write} {one}: {journaled}, told {write.told} {dict(write.decisions)}" for one in found)
    if problems:
        raise Violation("\n".join(problems))
    return seen.changes


def _identify(entries, writes):
    for entry in entries:
        if entry["id"] == entry["change_id"]:
            [write] = [
                one for one in writes if one.arguments | {"evidence": ""} == entry["arguments"] | {"evidence": ""}
            ]
            if write.change_id not in (None, entry["id"]):
                yield f"{write} is also change {entry['id']}"
            write.change_id = entry["id"]


def _starts_while_off(entries):
    enabled = True
    for entry in entries:
        if entry["event"] == "switch_changed":
            enabled = entry["details"]["enabled"]
        elif entry["event"] == "action_called" and not enabled:
            yield f"change {entry['change_id']} started after the switch went off"


def _replay(history, edits, applied, flips):
    """No two writes have the same value, so each step is a first write, an undo or a redo, or shouldn't be there."""
    replaced, now = {}, NOTHING
    for value in history:
        if value != NOTHING and value not in replaced:
            replaced[value] = now
            applied.add(value)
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
    if (YES in approvals if write.agent == "watched" else write.told == YES) and not is_applied:
        yield "was acknowledged, but isn't in its target"
    if is_applied and (write.told == NO or (write.agent == "watched" and set(approvals) <= {NO})):
        yield "is in its target, though whoever asked was told that it isn't"
    if approvals.count(YES) + write.decisions["deny"].count(YES) > 1:
        yield "was decided twice"
    if write.after_switching_off and events:
        yield "started after the switch went off"


def _of_undoing(write, events, flips, change):
    journaled = [_FLIPS[event] for event in events if event in _FLIPS]
    if any(verb != ("undo", "redo")[number % 2] for number, verb in enumerate(journaled)):
        yield "was journaled as undone or redone twice"
    # While a lease lasts it shows as being undone, and afterwards as unknown.
    in_doubt = bool(change and (change["undo_unknown"] or not (change["can_undo"] or change["can_redo"])))
    if flips - len(journaled) not in ((0, 1) if in_doubt and "restore_started" in events else (0,)):
        yield f"was undone or redone {flips} times in its target, which the journal doesn't show"
    for verb, times in (("undo", (flips + 1) // 2), ("redo", flips // 2)):
        told = write.decisions[verb]
        if times > len(told) - told.count(NO):
            yield f"had a {verb}, though whoever asked was told that it hadn't"
        if told.count(YES) > min(times, journaled.count(verb)):
            yield f"had a {verb} acknowledged that isn't in both its target and the journal"
