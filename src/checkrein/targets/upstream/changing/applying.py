"""Sends a planned write, once, and reads back what it did."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from checkrein.changes.target import PASSED_ON, Outcome, Plan
from checkrein.errors import AnsweredWithError, CheckreinError
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json
from checkrein.store.exclusive import confirm_locks, still_locked
from checkrein.targets.upstream.changing.access import UpstreamAccess
from checkrein.targets.upstream.changing.planning import HOLDS_A_CREDENTIAL, PlanState
from checkrein.targets.upstream.changing.shapes import Snapshot
from checkrein.targets.upstream.connections.tool_caller import text_of
from checkrein.targets.upstream.recipes.expressions import RecipeFault
from checkrein.targets.upstream.recipes.reading import ReadResult

Observe = Callable[[Json], Outcome | None]
"""Given the answer, it tells what the write did, or None if that can't be seen."""

_KEPT_OF_AN_ANSWER = 4000


class Rejected(CheckreinError):
    """The upstream answered a write with an error, and a read shows that nothing changed."""

    code = "failed"


def apply_write(upstream: UpstreamAccess, plan: Plan, observe: Observe | None = None) -> Outcome:
    """By default, the recipe's reads tell what it did."""
    state: PlanState | None = plan.state
    observe = observe or partial(_read_back, upstream, plan, state)
    if state and (refusal := state.forecast.refusal):
        # Should the server take the write all the same, nothing would be known of what it overwrote.
        upstream.caller.answer_with(refusal := upstream.credentials.hidden(refusal))
        rejected = Rejected(f"{upstream.label} refuses: {upstream.brief(text_of(refusal))}. The write wasn't sent.")
        rejected.answer = {PASSED_ON: refusal}
        raise rejected
    confirm_locks()
    answer = upstream.caller.write(plan.call.tool.removeprefix(upstream.prefix), plan.call.arguments)
    if not upstream.caller.is_approved:
        return _outcome(upstream, plan, answer, observe(answer))
    # Its agent may no longer be waiting, so the answer is kept: whole, and its start for the list.
    kept: Json = {PASSED_ON: upstream.credentials.hidden(answer)}
    try:
        outcome = _outcome(upstream, plan, answer, observe(answer))
    except CheckreinError as error:
        error.answer = kept
        raise
    said = upstream.brief(_gist(answer), _KEPT_OF_AN_ANSWER)
    return replace(outcome, answer=kept, message=outcome.message or f"{upstream.label} answered: {said}")


def _gist(answer: Json) -> str:
    if words := text_of(answer) or (answer.get("structuredContent") and to_json(answer["structuredContent"])):
        return str(words)
    kinds = dict.fromkeys(block.get("type") for block in answer.get("content") or ())
    return f"({', '.join(str(kind).replace('_', ' ') for kind in kinds if kind != 'text') or 'nothing'})"


def _outcome(upstream: UpstreamAccess, plan: Plan, answer: Json, observed: Outcome | None) -> Outcome:
    if not answer.get("isError"):
        unread = "Its records couldn't be read back." if plan.state else None
        return observed or Outcome("done", plan.summary, cannot_undo=unread)
    said = f"{upstream.label} answered with an error: {upstream.brief(text_of(answer))}."
    if observed is None:
        raise AnsweredWithError(f"{said} It may have had an effect before that.")
    if not observed.changed:
        raise Rejected(f"{said} Nothing changed.")
    return replace(observed, message=f"{said} It made this change all the same. {observed.message or ''}".strip())


def _read_back(upstream: UpstreamAccess, plan: Plan, state: PlanState | None, answer: Json) -> Outcome | None:
    before = state and _with_made_up_keys(upstream, plan, state, answer)
    if not (state and before and (after := upstream.read_back(before.state))):
        return None
    records = upstream.shapes.records(before, after)
    if records != plan.preview and not still_locked():
        return None  # What was read back may be another writer's, which an undo would then overwrite.
    if plan.preview and not (records or state.forecast.unknown or answer.get("isError")):
        return Outcome("done", plan.summary, cannot_undo="The recipe's reads don't show the change that it made.")
    if upstream.credentials.appear_in(list(records.values())):
        hidden = {shape: upstream.credentials.hidden(rows) for shape, rows in records.items()}
        return Outcome("done", plan.summary, hidden, cannot_undo=HOLDS_A_CREDENTIAL)
    # The preview was journaled before the call, and needn't be again.
    return Outcome("done" if records else "unchanged", plan.summary, {} if records == plan.preview else records)


def _with_made_up_keys(upstream: UpstreamAccess, plan: Plan, state: PlanState, answer: Json) -> Snapshot | None:
    """None if the answer doesn't give them."""
    said, made_up = ReadResult(plan.call.tool, answer), state.forecast.made_up
    try:
        ids = [record.as_answered(upstream.recipe, plan.call.arguments, said) for record in made_up.values()]
    except RecipeFault:
        return None
    known = {one: image for one, image in state.before.state.items() if one not in made_up}
    return Snapshot(dict.fromkeys(ids) | known, state.before.attributes)
