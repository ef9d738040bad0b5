"""The coding agents that have hooks: where their settings are, and what they call their events and tools."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Moment = Literal["start", "prompt", "before", "after", "batch", "end"]
"""`batch` follows all the calls of one answer, and `end` a whole turn or session."""

TIMEOUT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Client:
    name: str
    title: str
    program: str
    folder: str
    project_file: str
    user_file: str
    events: Mapping[str, Moment]
    shell_tools: tuple[str, ...]
    edit_tools: tuple[str, ...]
    hook_fields: Mapping[str, object]
    next_step: str
    before_fields: Mapping[str, object] = field(default_factory=dict)
    folder_variable: str = ""
    """Moves the user's settings elsewhere."""
    home_variable: str = ""
    """Moves the folder that holds the folder of the user's settings."""
    has_prompt: bool = False
    """Whether a hook can have it ask the person. Those that can't would run the call."""
    edits_in_turn: bool = False
    """An edit is over once the next call begins, although one that fails has no closing event."""
    is_flat: bool = False
    """Its settings list an event's hooks without groups around them."""

    def settings_file(self, project: Path | None) -> Path:
        if project:
            return project / self.folder / self.project_file
        home = Path(os.environ.get(self.home_variable) or Path.home())
        return Path(os.environ.get(self.folder_variable) or home / self.folder, self.user_file)

    def is_found(self, project: Path | None) -> bool:
        folders = (self.settings_file(project).parent, self.settings_file(None).parent)
        return bool(shutil.which(self.program)) or any(folder.is_dir() for folder in folders)

    def guarded_files(self, project: Path) -> list[Path]:
        """All that can turn its hooks off."""
        folders = (self.settings_file(project).parent, self.settings_file(None).parent)
        names = {self.project_file, self.user_file, *(["config.toml"] if self.name == "codex" else [])}
        return [folder / name for folder in folders for name in names]


CLAUDE_CODE = Client(
    name="claude-code",
    title="Claude Code",
    program="claude",
    folder=".claude",
    project_file="settings.local.json",
    user_file="settings.json",
    folder_variable="CLAUDE_CONFIG_DIR",
    events={
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "PostToolBatch": "batch",
        "Stop": "end",
        "SessionEnd": "end",
    },
    shell_tools=("Bash", "Monitor"),
    edit_tools=("Write", "Edit", "MultiEdit", "NotebookEdit"),
    hook_fields={"type": "command", "timeout": TIMEOUT_SECONDS},
    before_fields={"onFailure": "block"},
    next_step="Start a new session of Claude Code.",
    has_prompt=True,
)

CODEX = Client(
    name="codex",
    title="Codex",
    program="codex",
    folder=".codex",
    project_file="hooks.json",
    user_file="hooks.json",
    folder_variable="CODEX_HOME",
    events={
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "Stop": "end",
    },
    shell_tools=("Bash",),
    edit_tools=("apply_patch",),
    hook_fields={"type": "command", "timeout": TIMEOUT_SECONDS},
    next_step="Start Codex, type /hooks, and trust these hooks. Until you do, Codex skips them without a word.",
    edits_in_turn=True,
)

GEMINI = Client(
    name="gemini",
    title="Gemini CLI",
    program="gemini",
    folder=".gemini",
    project_file="settings.json",
    user_file="settings.json",
    home_variable="GEMINI_CLI_HOME",
    events={
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "AfterTool": "after",
        "AfterAgent": "end",
    },
    shell_tools=("run_shell_command",),
    edit_tools=("write_file", "replace"),
    hook_fields={"name": "checkrein", "type": "command", "timeout": TIMEOUT_SECONDS * 1000},
    next_step="Start a new session of Gemini CLI, and trust the folder if it asks.",
)

# Without `failClosed`, under which silence counts as a failure: the hook would have to answer "allow" for the person.
CURSOR = Client(
    name="cursor",
    title="Cursor",
    program="cursor",
    folder=".cursor",
    project_file="hooks.json",
    user_file="hooks.json",
    events={
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "stop": "end",
        "sessionEnd": "end",
    },
    shell_tools=("Shell",),
    edit_tools=("Write", "StrReplace", "Delete", "ApplyPatch", "EditNotebook"),
    hook_fields={"timeout": TIMEOUT_SECONDS},
    next_step="Restart Cursor. These hooks are untried with Cursor itself, so check with: checkrein hooks status",
    is_flat=True,
)

CLIENTS = {client.name: client for client in (CLAUDE_CODE, CODEX, GEMINI, CURSOR)}
