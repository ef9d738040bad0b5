"""Any client's event in one form, and the answers that they all understand."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from checkrein.errors import BadInput
from checkrein.hooks.client import BLOCK
from checkrein.hooks.clients import CLAUDE_CODE, CURSOR, Client, Moment
from checkrein.hooks.shell.places import resolved
from checkrein.journal.records import Json

_PATCHED_FILE = re.compile(r"^\s*\*\*\* (?:Add File|Update File|Delete File|Move to): (.+?)\s*$", re.MULTILINE)
_REMOVED_FILE = re.compile(r"^\s*\*\*\* (?:Delete File|Update File(?=.*\n\s*\*\*\* Move to)): (.+?)\s*$", re.MULTILINE)
_NEVER_RAN = re.compile(r"permission|approval|rejected|denied|blocked|hook|shipped rule|policy rule", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: Literal["shell", "edit"]
    arguments: Json
    key: str
    """The same in its opening and closing events. Gemini CLI gives a call no id, so there it is what the call does."""
    sent_at: str | None
    """With `key`, it tells a second call from the same one reported twice. None if nothing does."""
    description: str
    paths: list[Path] | None = None


@dataclass(frozen=True, slots=True)
class Event:
    client: Client
    moment: Moment | None
    session: str
    subagent: str
    folder: Path
    prompt: str
    call: ToolCall | None
    refused: list[str]
    """The keys of the calls that the client itself turned down."""


class HookOutput(NamedTuple):
    """By default it says nothing, which leaves the call to the client's own permissions."""

    status: int = 0
    output: str = ""
    reason: str = ""

    def encode(self) -> bytes:
        return "\0".join(str(part).replace("\0", "") for part in self).encode(errors="replace")


def blocked(reason: str) -> HookOutput:
    return HookOutput(BLOCK, reason=f"{reason}\n")


def prompted(reason: str) -> HookOutput:
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": reason}
    return HookOutput(output=json.dumps({"hookSpecificOutput": decision}))


def warned(client: Client, warning: str) -> HookOutput:
    return HookOutput(reason=warning) if client is CURSOR else HookOutput(output=json.dumps({"systemMessage": warning}))


def read_event(client: Client, payload: bytes) -> Event:
    try:
        sent = json.loads(payload)
        client = CURSOR if "cursor_version" in sent else client  # Cursor also runs Claude Code's hooks.
        name, folder = sent["hook_event_name"], Path(sent.get("cwd") or sent["workspace_roots"][0])
        moment = client.events.get(name) or CLAUDE_CODE.events.get(name)
        batch = sent.get("tool_calls", ()) if moment == "batch" else ()
        return Event(
            client=client,
            moment=moment,
            session=str(sent.get("conversation_id") or sent["session_id"]),
            subagent=str(sent.get("agent_id") or ""),
            folder=folder,
            prompt=str(sent.get("prompt") or ""),
            call=_call(client, sent, folder) if moment in ("before", "after") else None,
            refused=[one["tool_use_id"] for one in batch if _NEVER_RAN.search(str(one.get("tool_response")))],
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(f"The event isn't one that {client.title} is known to send ({error!r:.200}).") from None


def _call(client: Client, sent: Json, folder: Path) -> ToolCall | None:
    name, given = sent["tool_name"], sent["tool_input"]
    if name in client.shell_tools and (name != "Monitor" or "command" in given):
        inner = next(filter(None, map(given.get, ("dir_path", "workdir", "working_directory", "cwd"))), "")
        paths, arguments = None, {"command": given["command"].strip(), "cwd": str(resolved(str(folder / inner)))}
    elif name in client.edit_tools:
        named = [given[field] for field in ("file_path", "notebook_path", "path") if field in given]
        named = named or _PATCHED_FILE.findall(given["command"])
        # A tool may write through a link or replace it.
        places = (resolved(str(folder / path), last_link=follows) for path in named for follows in (True, False))
        paths = list(dict.fromkeys(places))
        arguments = {"path": str(paths[0]) if len(paths) == 1 else list(map(str, paths))}
        if removed := named if name == "Delete" else _REMOVED_FILE.findall(given.get("command", "")):
            arguments["removes"] = [str(resolved(str(folder / path), last_link=False)) for path in removed]
    else:
        return None
    call_id = sent.get("tool_use_id")
    key, sent_at = (str(call_id), "") if call_id else (_digest(arguments), sent.get("timestamp"))
    description = str(given.get("description") or given.get("instruction") or "")
    if paths is None:
        return ToolCall("shell", arguments, key, sent_at, description)
    # With its digest, so that an approval is of this very edit.
    return ToolCall("edit", arguments | {"digest": _digest(given)}, key, sent_at, description, paths)


def _digest(value: Json) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
