"""One upstream as a target: its writes are planned, made once and taken back by its recipe."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Self

from checkrein.changes.compare import ChangedSince, differing_fields, require_unchanged
from checkrein.changes.target import Call, Images, Keys, Outcome, Plan, Scope, Target, Tool
from checkrein.errors import BadInput, CheckreinError, NotFound, Refused, ResultUnknown, Unavailable
from checkrein.journal.masking import MASK
from checkrein.journal.records import Json, Key, Records, Shape
from checkrein.journal.sealing import masked, to_json
from checkrein.store.engine import Store
from checkrein.store.exclusive import confirm_locks, still_locked
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.coverage import Coverage
from checkrein.targets.upstream.credentials import Credentials, origin_of
from checkrein.targets.upstream.expressions import RecipeFault
from checkrein.targets.upstream.forecast import Aim, Forecast, aims_of, places_of
from checkrein.targets.upstream.hub import Hub
from checkrein.targets.upstream.line import Line, text_of
from checkrein.targets.upstream.reading import Place, Reading, State, key_object
from checkrein.targets.upstream.write_back import calls_for
from checkrein.text import listed, shortened

PLAIN_CALL = "call"
"""The kind of a change that no recipe describes."""

_KEPT_OF_AN_ANSWER = 4000
_HOLDS_A_CREDENTIAL = "A record holds one of the upstream's credentials, which are never journaled."


class Rejected(CheckreinError):
    """The upstream answered a write with an error, and a read shows that nothing changed."""

    code = "failed"


def prefix_of(name: str, config: UpstreamConfig) -> str:
    return f"{name}_" if config.prefix is None else config.prefix


def presumed_tool(name: str, config: UpstreamConfig, glob: str) -> Tool | None:
    prefix, start = prefix_of(name, config), re.split(r"[*?\[]", glob)[0]
    if not (start.startswith(prefix) or (start != glob and prefix.startswith(start))):
        return None
    reads = [*config.reads, *config.recipes.reads]
    is_read = start == glob and any(fnmatchcase(glob.removeprefix(prefix), read) for read in reads)
    return Tool(glob, "", {}, None if is_read else PLAIN_CALL, passed_on=True)


class Upstream(Target):
    local = False

    def __init__(self, label: str, config: UpstreamConfig, hub: Hub, store: Store) -> None:
        self.name, self.label, self.prefix = f"upstream:{label}", label, prefix_of(label, config)
        self._config, self._recipe, self._store = config, config.recipes, store
        self._credentials = Credentials(config)
        self._line = self._shared_line = Line(hub, label)
        self._coverage = Coverage(config, {})
        origin = origin_of(config)
        self._shapes = {
            name: Shape(
                name, tuple(kind.key), tuple(kind.fields), (("upstream", label),), tuple(kind.ignore), origin=origin
            )
            for name, kind in self._recipe.kinds.items()
        }

    def over(self, line: Line) -> Self:
        """The same target, reached through one client's connection."""
        bound = copy.copy(self)
        bound._line = line
        return bound

    def tools(self) -> Sequence[Tool]:
        """None of its own: the MCP door lists them as the upstream does."""
        return ()

    def presume(self, glob: str) -> Tool | None:
        return presumed_tool(self.label, self._config, glob)

    def kinds(self) -> set[str]:
        return {PLAIN_CALL, *self._shapes}

    def query(self, call: Call, scope: Scope) -> Json:
        raise NotFound(f"{call.tool} is answered only over MCP.")

    def coverage(self, tools: Mapping[str, Json]) -> Coverage:
        coverage = self._coverage
        if coverage.tools is not tools:
            coverage = self._coverage = Coverage(self._config, tools)
        return coverage

    def tool_for(self, tools: Mapping[str, Json], call: Call) -> Tool:
        """This call's tool. With some arguments, a recipe may count a write as a read."""
        name = call.tool.removeprefix(self.prefix)
        treatment = self.coverage(tools).treatment(name)
        kind = None if treatment.verdict == "read" else PLAIN_CALL
        if treatment.has_recipe:
            kind, read_when = self._recipe.kinds_of(name)[0], self._recipe.tools[name].read_when
            with suppress(RecipeFault):
                kind = None if read_when and read_when(args=call.arguments) else kind
        return Tool(call.tool, "", tools[name]["inputSchema"], kind, passed_on=True)

    def concealer(self, call: Call, preview: Records | None) -> Callable[[str], str] | None:
        return self._credentials.hidden if self._credentials.appear_in(call.arguments) else None

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        name, tools = call.tool.removeprefix(self.prefix), self._line.tools()
        if name not in tools:
            raise NotFound(f"{self.label} no longer has the tool {name}.")
        treatment = self.coverage(tools).treatment(name)
        with ExitStack() as locks:
            aims, plan, cannot_undo = None, None, treatment.reason
            try:
                if treatment.has_recipe:
                    _check_arguments(tools[name]["inputSchema"], call.arguments)
                    aims = aims_of(self._recipe, name, call.arguments)
                    locks.enter_context(self._locked(places_of(aims)))
                    plan = self._foreseen(call, name, aims)
            except RecipeFault as fault:
                cannot_undo = f"The recipe can't follow this call: {self._brief(fault)}."
            if aims is None:
                locks.enter_context(self._locked([]))
            plan = plan or Plan(call, self._summary(name, masked(call.arguments)), cannot_undo=cannot_undo)
            if self._credentials and MASK in to_json(call.arguments):
                plan = replace(plan, ask_because=f"It would write {MASK}, perhaps in place of a hidden credential.")
            if self._line.has_roots:
                plan = replace(plan, cannot_wait="An approved call would run without your roots, on other files.")
            yield plan

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        forecast: Forecast | None = plan.state
        if forecast and forecast.refusal:
            # Should the server take the write all the same, nothing would be known of what it overwrote.
            self._line.answer_with(self._credentials.hidden(forecast.refusal))
            raise Rejected(f"{self.label} refuses: {self._brief(text_of(forecast.refusal))}. The write wasn't sent.")
        confirm_locks()
        answer = self._line.write(plan.call.tool.removeprefix(self.prefix), plan.call.arguments)
        outcome = self._outcome(plan, forecast, answer)
        if self._line is not self._shared_line:
            return outcome
        # It was approved, so its agent is no longer waiting, and can only read this from its list.
        said = text_of(answer) or to_json(answer.get("structuredContent") or {})
        return replace(outcome, message=f"{self.label} answered: {self._brief(said, _KEPT_OF_AN_ANSWER)}")

    def _outcome(self, plan: Plan, forecast: Forecast | None, answer: Json) -> Outcome:
        after = self._read_back(forecast.before) if forecast else None
        records = None if forecast is None or after is None else self._records(forecast.before, after)
        if records != plan.preview and not still_locked():
            records = None  # What was read back may be another writer's, which an undo would then overwrite.
        if answer.get("isError"):
            said = f"{self.label} answered with an error: {self._brief(text_of(answer))}."
            raise Rejected(f"{said} Nothing changed.") if records == {} else ResultUnknown(said)
        if forecast is None:
            return Outcome("done", plan.summary)
        if records is None:
            return Outcome("done", plan.summary, cannot_undo="Its records couldn't be read back.")
        if plan.preview and not records:
            return Outcome("done", plan.summary, cannot_undo="The recipe's reads don't show the change that it made.")
        if self._credentials.appear_in(list(records.values())):
            return Outcome("done", plan.summary, self._hidden(records), cannot_undo=_HOLDS_A_CREDENTIAL)
        # The preview was journaled before the call, and needn't be again.
        return Outcome("done" if records else "unchanged", plan.summary, {} if records == plan.preview else records)

    def read(self, keys: Keys, scope: Scope) -> Images:
        places = self._places(keys)
        with self._following():
            state = self._state(Reading(self._recipe, self._line), places)
        return {
            shape: {key: self._credentials.hidden(state[Place(shape.kind, key)]) for key in keys[shape]}
            for shape in keys
        }

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        places = self._places(expected)
        goal: State = {
            Place(shape.kind, key): None if image is None else list(image)
            for shape in wanted
            for key, image in wanted[shape].items()
        }
        with self._following(), self._locked(places):
            reading = Reading(self._recipe, self._line)
            now = self._state(reading, places)
            current = {shape: {key: now[Place(shape.kind, key)] for key in expected[shape]} for shape in expected}
            require_unchanged(expected, current)
            going = [place for place in places if goal[place] is None and now[place] is not None]
            for place in reading.dependents(going):
                if place not in goal or goal[place] is not None:
                    raise ChangedSince(f"Since then, {place} has come to depend on it. Nothing was touched.")
            return {} if scope.rehearsal else self._write_back(now, goal)

    def may_overlap(self, shape: Shape, key: Key, other: Key) -> bool:
        overlaps = self._recipe.kinds[shape.kind].overlaps
        first, second = (key_object(self._recipe, Place(shape.kind, one)) for one in (key, other))
        with self._following():
            return bool(overlaps and overlaps(key=first, other=second))

    def _foreseen(self, call: Call, name: str, aims: Sequence[Aim]) -> Plan:
        forecast = Forecast(self._recipe, Reading(self._recipe, self._line), aims, call.arguments)
        cannot_undo = forecast.cannot_undo and self._credentials.hidden(forecast.cannot_undo)
        if self._credentials.appear_in([list(forecast.before.items()), list(forecast.after.values())]):
            cannot_undo = cannot_undo or _HOLDS_A_CREDENTIAL
        if self._line.has_roots and not cannot_undo:
            shared = Reading(self._recipe, self._shared_line)
            if shared.state(forecast.before) != forecast.before or bool(shared.out_of_reach) != bool(forecast.refusal):
                cannot_undo = "It is within the client's own roots, where an undo can't reach."
        preview = self._hidden(self._records(forecast.before, forecast.after)) if forecast.is_complete else None
        keys = [" ".join(map(str, place.key)) for place in places_of(aims)]
        return Plan(call, self._summary(name, masked(listed(keys, 3))), preview, cannot_undo, forecast)

    def _write_back(self, now: State, goal: State) -> Records:
        problem, calls = None, calls_for(self._recipe, now, goal)
        for number, (tool, arguments) in enumerate(calls):
            try:
                confirm_locks()
                answer = self._line.write(tool, arguments)
            except Unavailable as error:
                raise (ResultUnknown(error.message) if number else error) from None
            if answer.get("isError"):
                problem = f"{self.label} answered {tool} with an error: {self._brief(text_of(answer))}."
                break
        after = self._read_back(now)
        if after is not None and not self._records(goal, after):
            return self._records(now, after)
        problem = problem or f"Read back from {self.label}, the records aren't as they were written."
        if after is not None and not self._records(now, after):
            raise Refused("failed", f"{problem} Nothing was changed.")
        raise ResultUnknown(problem)

    def _locked(self, places: Iterable[Place]) -> AbstractContextManager[None]:
        names = [self.name]
        if self._recipe.lock == "key":
            names = []
            for place in places:
                lock = self._recipe.kinds[place.kind].lock
                names.append(to_json([self.name, lock(key=key_object(self._recipe, place)) if lock else place]))
        return self._store.exclusive(names, self._config.timeout_seconds)

    def _places(self, keys: Keys | Images) -> list[Place]:
        """Refuses unless the recipe and the server still are what these records were read with."""
        for shape in keys:
            known = self._shapes.get(shape.kind)
            if known is None or (known.key, known.fields) != (shape.key, shape.fields):
                raise Refused("schema_changed", f"The recipe of {self.label} no longer has this form of {shape.kind}.")
            here = dict(known.origin)
            if differing := [name for name, value in shape.origin if here.get(name, value) != value]:
                raise Refused(
                    "not_undoable",
                    f"The variable {differing[0]} isn't as it was for this change, so {self.label} may lead elsewhere "
                    "from here. Set it as the agent had it.",
                )
            if mismatch := self.coverage(self._line.tools()).mismatch(self._recipe.kinds[shape.kind].tools):
                raise Refused("schema_changed", mismatch)
        return [Place(shape.kind, key) for shape in keys for key in keys[shape]]

    def _state(self, reading: Reading, places: Iterable[Place]) -> State:
        state = reading.state(places)
        if reading.out_of_reach:
            raise RecipeFault(f"{min(map(str, reading.out_of_reach))} is out of the server's reach")
        return state

    def _read_back(self, places: Iterable[Place]) -> State | None:
        try:
            return Reading(self._recipe, self._line).state(places)
        except (RecipeFault, Unavailable):
            return None

    def _records(self, before: State, after: State) -> Records:
        records: Records = {}
        for place, image in before.items():
            if differing_fields(shape := self._shapes[place.kind], image, after[place]):
                records.setdefault(shape, []).append((place.key, image, after[place]))
        return records

    def _hidden(self, records: Records) -> Records:
        return {shape: self._credentials.hidden(rows) for shape, rows in records.items()}

    @contextmanager
    def _following(self) -> Iterator[None]:
        try:
            yield
        except RecipeFault as fault:
            raise Refused(
                "not_undoable", f"The recipe of {self.label} can't follow it: {self._brief(fault)}."
            ) from None

    def _summary(self, tool: str, subject: str | Json) -> str:
        subject = self._credentials.hidden(subject)
        about = self._brief(subject if isinstance(subject, str) else to_json(subject), 160) if subject else ""
        return f"{self.label}: {tool} {about}".rstrip()

    def _brief(self, text: object, length: int = 400) -> str:
        # Hidden before it is cut, since half a credential wouldn't be recognised.
        whole = " ".join(masked(self._credentials.hidden(str(text))[:20_000]).split()).rstrip(".")
        return shortened(whole, length)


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
