"""Turns a coding agent's events into changes: the opening event begins one, and any sign of its end finishes it."""

import threading
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from checkrein.app.installation import Installation
from checkrein.changes.gate.request import Caller
from checkrein.changes.runs import checked_run
from checkrein.changes.target import Outcome
from checkrein.errors import BadInput, CheckreinError, Refused, Unavailable
from checkrein.hooks.accepted_config import AcceptedConfig
from checkrein.hooks.config import SECTION
from checkrein.hooks.events import Event, HookOutput, ToolCall, blocked, prompted, warned
from checkrein.hooks.resident.open_calls import OpenCall, OpenCalls
from checkrein.hooks.resident.recorder import Recorder
from checkrein.hooks.resident.sessions import Session, Sessions
from checkrein.hooks.setups import Setup, check_outside
from checkrein.hooks.tools import TOOLS, summary_of
from checkrein.journal.records import Json


class Door:
    def __init__(self, setup: Setup, installation: Installation) -> None:
        self._setup, self.installation = setup, installation
        self._config, self._sessions = AcceptedConfig(setup), Sessions()
        self.calls = OpenCalls(setup)
        self.recorders: dict[Path, Recorder] = {}
        self._registered: set[str] = set()
        self._lock = threading.RLock()

    def handle(self, event: Event, hook_parent: int) -> HookOutput:
        with self._lock:
            session = self._sessions.note(event, hook_parent)
            self._config.look(call_is_open=bool(self.calls.all()))
        open_calls = self.calls.of_session(event.session)
        own = [call for call in open_calls if call.subagent == event.subagent]
        for call in (call for call in own if call.key in event.refused and not call.ended):
            self._recorder(Path(call.workspace)).cancel(call, f"{event.client.title} didn't run it.")
        match event.moment:
            case "before" if event.call:
                edits = (call for call in own if call.tool == "edit" and call.key != event.call.key)
                self.finish(edits if event.client.edits_in_turn else ())
                return self._begin(event, event.call, session)
            case "after" if event.call:
                self.finish([call for call in open_calls if call.key == event.call.key][:1], seen=True)
            case "batch":
                self.finish(own)
                return HookOutput()
            case "prompt" | "end":
                self.finish(own)
        if event.moment in ("start", "prompt"):
            self._recorder(session.workspace_for(event.folder, self._setup))
        problem = self._config.problem() or session.lost_hooks(event.client)
        return warned(event.client, f"Checkrein: {problem}") if problem else HookOutput()

    def finish(self, calls: Iterable[OpenCall], *, seen: bool = False) -> None:
        for call in calls:
            with self._lock:
                self._config.look(call_is_open=True)
            self._recorder(Path(call.workspace)).finish(call, seen=seen)

    def tidy(self) -> None:
        """For every few seconds."""
        sessions = self._sessions.by_id
        self.finish(call for call in self.calls.all() if call.ended or sessions.get(call.session, Session()).has_died())
        for recorder in list(self.recorders.values()):
            recorder.rest()
        self.installation.tidy()

    def close(self) -> None:
        for recorder in self.recorders.values():
            recorder.close()

    def _recorder(self, root: Path) -> Recorder:
        with self._lock:
            if root not in self.recorders:
                check_outside(self.installation.locations, root)
                self.recorders[root] = Recorder(self.installation, root, self.calls)
            return self.recorders[root]

    def _begin(self, event: Event, call: ToolCall, session: Session) -> HookOutput:
        root, ready = event.folder, None
        try:
            recorder = self._recorder(root := session.workspace_for(event.folder, self._setup))
            self._note_arrival(event.client.name, root)
            recorder.get_ready()
            ready = recorder
        except (BadInput, Unavailable):
            if not self._setup.allow_on_failure.exists():
                raise
        with ready.lock if ready else nullcontext():
            # Two sets of hooks may both report it.
            same = (one for one in self.calls.of_session(event.session) if one.key == call.key and not one.ended)
            opened = next((one for one in same if call.sent_at is not None and one.sent_at == call.sent_at), None)
            if opened is None:
                try:
                    answer = self._ask_gate(event, call, session, root)
                except (Refused, BadInput) as refusal:
                    return blocked(event.client, f"Checkrein refused this call ({refusal.code}). {refusal.message}")
                if answer["status"] == "held":
                    return blocked(event.client, _held(answer))
                opened = _opened(event, call, root, answer)
                self._capture(ready, opened, call)
        return prompted(f"Checkrein: {opened.asked_because}") if opened.must_prompt else HookOutput()

    def _ask_gate(self, event: Event, call: ToolCall, session: Session, root: Path) -> Json:
        if (agent := event.client.name) not in self._registered:
            self._registered.add(self.installation.tokens.register_agent(agent).name)
        services = self.installation.current()
        if (target := services.registry.target(SECTION)) is None:
            raise Unavailable("The plug-in for workspaces isn't installed.")
        arguments = call.arguments | {"workspace": str(root), "evidence": session.evidence(call.description)}
        can_prompt = event.client.has_prompt and services.config.section(SECTION).ask == "prompt"
        caller = Caller(agent, checked_run(event.session))
        return services.gate.begin_by_caller(caller, target, TOOLS[call.tool], arguments, can_prompt=can_prompt)

    def _capture(self, recorder: Recorder | None, opened: OpenCall, call: ToolCall) -> None:
        gate, caller = self.installation.current().gate, Caller(opened.agent)
        try:
            if recorder:
                return recorder.begin(opened, call.paths)
        except CheckreinError as error:
            if not self._setup.allow_on_failure.exists():
                gate.finish(caller, str(opened.change_id), error)
                raise
        why = "The workspace couldn't be captured, so what the call did isn't known."
        gate.finish(caller, str(opened.change_id), Outcome("done", opened.summary, cannot_undo=why))
        return None

    def _note_arrival(self, client_name: str, root: Path) -> None:
        for mark in (self._setup.arrival_mark(client_name, root), self._setup.arrival_mark(client_name, None)):
            mark.parent.mkdir(exist_ok=True)
            mark.touch()


def _opened(event: Event, call: ToolCall, root: Path, answer: Json) -> OpenCall:
    return OpenCall(
        change_id=int(answer["change_id"]),
        agent=event.client.name,
        session=event.session,
        subagent=event.subagent,
        key=call.key,
        sent_at=call.sent_at,
        tool=call.tool,
        workspace=str(root),
        summary=summary_of(call.tool, call.arguments | {"workspace": str(root)}),
        asked_because=answer["asked_because"],
        must_prompt=answer["must_prompt"],
    )


def _held(answer: Json) -> str:
    return (
        f"Checkrein has held this call for a person, as change {answer['change_id']}. {answer['asked_because']} "
        f"Don't try another way. Ask the person to run `checkrein approve {answer['change_id']}` in their own "
        "terminal. Once they have, send the very same call again, and it passes once."
    )
