"""Plans a write: which records it will change, how, and whether that could be taken back."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

from checkrein.changes.target import Call, Plan
from checkrein.errors import BadInput, NotFound
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked, to_json
from checkrein.redaction import MASK
from checkrein.targets.upstream.changing.access import UpstreamAccess
from checkrein.targets.upstream.changing.shapes import Snapshot
from checkrein.targets.upstream.recipes.expressions import RecipeFault
from checkrein.targets.upstream.recipes.forecast import Forecast, TouchedRecord, ids_of, touched_records
from checkrein.text import listed

HOLDS_A_CREDENTIAL = "A record holds one of the upstream's credentials, which are never journaled."


class PlanState(NamedTuple):
    forecast: Forecast
    before: Snapshot


@contextmanager
def plan_write(upstream: UpstreamAccess, call: Call) -> Iterator[Plan]:
    name, coverage = call.tool.removeprefix(upstream.prefix), upstream.coverage()
    if name not in coverage.tools:
        raise NotFound(f"{upstream.label} no longer has the tool {name}.")
    treatment = coverage.treatment(name, call.arguments)
    with ExitStack() as locks:
        touched, plan, cannot_undo = None, None, treatment.reason
        try:
            if treatment.has_recipe:
                _check_arguments(coverage.tools[name]["inputSchema"], call.arguments)
                touched = touched_records(upstream.recipe, upstream.reader(), name, call.arguments)
                locks.enter_context(upstream.locked(ids_of(touched)))
                plan = _foreseen(upstream, call, name, touched)
        except RecipeFault as fault:
            cannot_undo = f"The recipe can't follow this call: {upstream.brief(fault)}."
        if touched is None:
            locks.enter_context(upstream.locked([]))
        if plan is None:
            plan = Plan(call, _summary(upstream, name, masked(call.arguments)), cannot_undo=cannot_undo, volatile={})
        if upstream.credentials.are_configured and MASK in to_json(call.arguments):
            plan = replace(plan, ask_because=f"It would write {MASK}, perhaps in place of a hidden credential.")
        if upstream.caller.has_roots:
            plan = replace(plan, needs_connection="Without that client's roots, it would run on other files.")
        yield plan


def _foreseen(upstream: UpstreamAccess, call: Call, name: str, touched: Sequence[TouchedRecord]) -> Plan:
    credentials, shapes = upstream.credentials, upstream.shapes
    forecast = Forecast(upstream.recipe, upstream.reader(), touched, Call(name, call.arguments))
    cannot_undo = forecast.cannot_undo and credentials.hidden(forecast.cannot_undo)
    if credentials.appear_in([list(forecast.before.items()), list(forecast.after.values())]):
        cannot_undo = cannot_undo or HOLDS_A_CREDENTIAL
    if upstream.caller.has_roots and not cannot_undo and not _undo_can_reach(upstream, forecast):
        cannot_undo = "It is within the client's own roots, where an undo can't reach."
    before = shapes.snapshot(forecast.before)
    sources = {one: one for one in before.attributes} | {it.destination: it.record_id for it in touched}
    after = Snapshot(forecast.after, {one: before.attributes[sources[one]] for one in before.attributes})
    preview = {shape: credentials.hidden(rows) for shape, rows in shapes.records(before, after).items()}
    volatile = {shapes.current[one.kind]: upstream.recipe.kinds[one.kind].fields for one in forecast.unknown}
    keys = [" ".join(map(str, record_id.key)) for record_id in [*ids_of(touched), *forecast.made_up]]
    summary = _summary(upstream, name, masked(listed(keys, 3)))
    return Plan(call, summary, preview, cannot_undo, PlanState(forecast, before), volatile=volatile)


def _undo_can_reach(upstream: UpstreamAccess, forecast: Forecast) -> bool:
    shared = upstream.shared.reader()
    return shared.state(forecast.before) == forecast.before and (bool(forecast.refusal) or not shared.out_of_reach)


def _summary(upstream: UpstreamAccess, tool: str, subject: str | Json) -> str:
    subject = upstream.credentials.hidden(subject)
    about = upstream.brief(subject if isinstance(subject, str) else to_json(subject), 160) if subject else ""
    return f"{upstream.label}: {tool} {about}".rstrip()


def _check_arguments(schema: Json, arguments: Json) -> None:
    """A recipe is written for arguments that fit the schema. With others, the server might do anything."""
    import jsonschema
    import referencing

    validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
    try:
        error = jsonschema.exceptions.best_match(validator.iter_errors(arguments))
    except Exception as fault:
        raise RecipeFault(f"the tool's schema can't be checked ({type(fault).__name__})") from None
    if error:
        raise BadInput(f"{'.'.join(map(str, error.absolute_path)) or 'The arguments'}: {error.message[-300:]}.")
