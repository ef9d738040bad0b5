"""Sends a planned write, once, and reads back what it did."""

from dataclasses import replace

from checkrein.changes.target import PASSED_ON, Outcome, Plan
from checkrein.errors import AnsweredWithError, CheckreinError
from checkrein.journal.records import Json, Records
from checkrein.journal.sealing import to_json
from checkrein.store.exclusive import confirm_locks, still_locked
from checkrein.targets.upstream.changing.access import UpstreamAccess
from checkrein.targets.upstream.changing.planning import HOLDS_A_CREDENTIAL, PlanState
from checkrein.targets.upstream.changing.shapes import Snapshot
from checkrein.targets.upstream.connections.tool_caller import text_of
from checkrein.targets.upstream.recipes.expressions import RecipeFault
from checkrein.targets.upstream.recipes.reading import ReadResult

_KEPT_OF_AN_ANSWER = 4000


class Rejected(CheckreinError):
    """The upstream answered a write with an error, and a read shows that nothing changed."""

    code = "failed"


def apply_write(upstream: UpstreamAccess, plan: Plan) -> Outcome:
    state: PlanState | None = plan.state
    if state and (refusal := state.forecast.refusal):
        # Should the server take the write all the same, nothing would be known of what it overwrote.
        upstream.caller.answer_with(refusal := upstream.credentials.hidden(refusal))
        rejected = Rejected(f"{upstream.label} refuses: {upstream.brief(text_of(refusal))}. The write wasn't sent.")
        rejected.answer = {PASSED_ON: refusal}
        raise rejected
    confirm_locks()
    answer = upstream.caller.write(plan.call.tool.removeprefix(upstream.prefix), plan.call.arguments)
    if not upstream.caller.is_approved:
        return _outcome(upstream, plan, state, answer)
    # Its agent may no longer be waiting, so the answer is kept: whole, and its start for the list.
    kept: Json = {PASSED_ON: upstream.credentials.hidden(answer)}
    try:
        outcome = _outcome(upstream, plan, state, answer)
    except CheckreinError as error:
        error.answer = kept
        raise
    said = upstream.brief(text_of(answer) or to_json(answer.get("structuredContent") or {}), _KEPT_OF_AN_ANSWER)
    return replace(outcome, answer=kept, message=outcome.message or f"{upstream.label} answered: {said}")


def _outcome(upstream: UpstreamAccess, plan: Plan, state: PlanState | None, answer: Json) -> Outcome:
    before = state and _with_made_up_keys(upstream, plan, state, answer)
    after = upstream.read_back(before.state) if before else None
    records = upstream.shapes.records(before, after) if before and after else None
    if records != plan.preview and not still_locked():
        records = None  # What was read back may be another writer's, which an undo would then overwrite.
    if not answer.get("isError"):
        return _done(upstream, plan, state, records)
    said = f"{upstream.label} answered with an error: {upstream.brief(text_of(answer))}."
    if records is None:
        raise AnsweredWithError(f"{said} It may have had an effect before that.")
    if not records:
        raise Rejected(f"{said} Nothing changed.")
    return replace(_done(upstream, plan, state, records), message=f"{said} It made this change all the same.")


def _with_made_up_keys(upstream: UpstreamAccess, plan: Plan, state: PlanState, answer: Json) -> Snapshot | None:
    """None if the answer doesn't give them."""
    said, made_up = ReadResult(plan.call.tool, answer), state.forecast.made_up
    try:
        ids = [record.as_answered(upstream.recipe, plan.call.arguments, said) for record in made_up.values()]
    except RecipeFault:
        return None
    known = {one: image for one, image in state.before.state.items() if one not in made_up}
    return Snapshot(dict.fromkeys(ids) | known, state.before.attributes)


def _done(upstream: UpstreamAccess, plan: Plan, state: PlanState | None, records: Records | None) -> Outcome:
    if state is None:
        return Outcome("done", plan.summary)
    if records is None:
        return Outcome("done", plan.summary, cannot_undo="Its records couldn't be read back.")
    if plan.preview and not records and not state.forecast.unknown:
        return Outcome("done", plan.summary, cannot_undo="The recipe's reads don't show the change that it made.")
    if upstream.credentials.appear_in(list(records.values())):
        hidden = {shape: upstream.credentials.hidden(rows) for shape, rows in records.items()}
        return Outcome("done", plan.summary, hidden, cannot_undo=HOLDS_A_CREDENTIAL)
    # The preview was journaled before the call, and needn't be again.
    return Outcome("done" if records else "unchanged", plan.summary, {} if records == plan.preview else records)
