"""What is remembered of an agent's session from one event to the next."""

import os
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from checkrein.changes.gate.request import MAX_EVIDENCE_LENGTH
from checkrein.hooks.clients import Client
from checkrein.hooks.events import Event
from checkrein.hooks.setups import FROM_HOME, Setup
from checkrein.redaction import excerpt
from checkrein.workspaces.roots import workspace_root

_MOST_SESSIONS = 500
_SHELLS = ("sh", "bash", "dash", "zsh", "fish")


@dataclass(slots=True)
class Session:
    prompt: str = ""
    workspace: Path | None = None
    has_hooks: bool = False
    process: int | None = None
    is_lasting: bool = False
    """Two events came from that process, so it is the agent, and not something that only starts one hook."""

    def has_died(self) -> bool:
        return self.is_lasting and not os.access(f"/proc/{self.process}", os.F_OK)

    def workspace_for(self, folder: Path, setup: Setup) -> Path:
        """It is where the session began, wherever a command runs, unless that is in another project with hooks."""
        folder = folder.resolve()
        if self.workspace is None:
            self.workspace = setup.project_around(folder) or workspace_root(folder)
        if folder.is_relative_to(self.workspace):
            return self.workspace
        return setup.project_around(folder) or self.workspace

    def lost_hooks(self, client: Client) -> str | None:
        """A command can delete them without naming them, as `git clean` does. This may be the last event to arrive."""
        files = (client.settings_file(scope) for scope in (self.workspace, None))
        had_hooks = self.has_hooks
        self.has_hooks = any(file.is_file() and FROM_HOME.encode() in file.read_bytes() for file in files)
        if had_hooks and not self.has_hooks:
            return "its hooks are gone from the settings, so later calls may go unseen. Run: checkrein hooks install"
        return None

    def evidence(self, description: str) -> str:
        said = (("The agent's description", description), ("The person's prompt", self.prompt))
        lines = [f"{label}: {excerpt(text, MAX_EVIDENCE_LENGTH // 2 - 50)}" for label, text in said if text.strip()]
        return "\n".join(lines) or "The agent gave no description, and no prompt was seen."


class Sessions:
    def __init__(self) -> None:
        self.by_id: OrderedDict[str, Session] = OrderedDict()

    def note(self, event: Event, hook_parent: int) -> Session:
        session = self.by_id.setdefault(event.session, Session())
        self.by_id.move_to_end(event.session)
        if len(self.by_id) > _MOST_SESSIONS:
            self.by_id.popitem(last=False)
        if event.moment == "prompt":
            session.prompt = event.prompt[: 2 * MAX_EVIDENCE_LENGTH]
        process = _agent_process(hook_parent)
        session.process, session.is_lasting = process, process is not None and process == session.process
        return session


def _agent_process(process: int) -> int | None:
    """The nearest process above a hook that isn't a shell. Only Linux tells."""
    with suppress(OSError):
        while process > 1:
            name, _, rest = Path(f"/proc/{process}/stat").read_text(errors="replace").partition("(")[2].rpartition(")")
            if name not in _SHELLS:
                return process
            process = int(rest.split()[1])
    return None
