"""Any client's event in one form, and the answers that they all understand."""

import hashlib
import json
import re
from contextlib import suppress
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
_NEVER_RAN = re.compile(
    r"The (user doesn't want to|tool use was rejected)|Permission (to use|for this) |Claude requested permissions "
    r"|PreToolUse:|Checkrein: |.{0,300}( requires? approval| was blocked\. For security|\(the shipped rule )"
)
"""How Claude Code's own refusals start. What a call that ran has printed must not pass for one, or its undo is lost."""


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


def blocked(client: Client, reason: str) -> HookOutput:
    denial = {"permission": "deny", "user_message": reason, "agent_message": reason}
    return HookOutput(BLOCK, json.dumps(denial) if client is CURSOR else "", f"{reason}\n")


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
        moment = _moment(client, name)
        return Event(
            client=client,
            moment=moment,
            session=str(sent.get("conversation_id") or sent["session_id"]),
            subagent=str(sent.get("agent_id") or ""),
            folder=folder,
            prompt=str(sent.get("prompt") or ""),
            call=_call(client, sent, folder) if moment in ("before", "after") else None,
            refused=_refused(sent),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(f"The event isn't one that {client.title} is known to send ({error!r:.200}).") from None


def may_open_a_call(client: Client, payload: bytes) -> bool:
    """For an event that can't be read. To block another kind would drop the person's prompt, or prolong a turn."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return _moment(client, json.loads(payload)["hook_event_name"]) in ("before", None)
    return True


def _moment(client: Client, name: str) -> Moment | None:
    return next((one.events[name] for one in (client, CLAUDE_CODE, CURSOR) if name in one.events), None)


def _refused(sent: Json) -> list[str]:
    # Cursor's sandbox can also deny a command that has started.
    if sent.get("failure_type") == "permission_denied" and sent.get("duration") == 0:
        return [str(sent.get("tool_use_id"))]
    answers = {str(one.get("tool_use_id")): one.get("tool_response") for one in sent.get("tool_calls", ())}
    return [key for key, answer in answers.items() if isinstance(answer, str) and _NEVER_RAN.match(answer)]


def _call(client: Client, sent: Json, folder: Path) -> ToolCall | None:
    name, given = sent["tool_name"], sent["tool_input"]
    given = {"command": given} if isinstance(given, str) and name == "ApplyPatch" else given
    if name in client.shell_tools and (name != "Monitor" or "command" in given):
        inner = next(filter(None, map(given.get, ("dir_path", "workdir", "working_directory", "cwd"))), "")
        paths, arguments = None, {"command": given["command"].strip(), "cwd": str(resolved(str(folder / inner)))}
    elif name in client.edit_tools:
        patch = next(filter(None, map(given.get, ("command", "patch", "input"))), "")
        named = [given[field] for field in ("file_path", "notebook_path", "target_notebook", "path") if field in given]
        if not (named or patch):
            raise LookupError("no path")
        named += _PATCHED_FILE.findall(patch)
        # A tool may write through a link or replace it.
        places = (resolved(str(folder / path), last_link=follows) for path in named for follows in (True, False))
        paths = list(dict.fromkeys(places))
        arguments = {"path": str(paths[0]) if len(paths) == 1 else list(map(str, paths))}
        if removed := named if name == "Delete" else _REMOVED_FILE.findall(patch):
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
