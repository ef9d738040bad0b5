"""Puts the hooks into a client's settings, and takes them out again."""

import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from checkrein.errors import BadInput
from checkrein.files import replace_file, tag
from checkrein.git_exclude import set_excluded
from checkrein.hooks.clients import Client
from checkrein.hooks.settings_file import parsed, read_settings
from checkrein.hooks.setups import FROM_HOME, Setup, hooks_folder
from checkrein.journal.records import Json
from checkrein.json_text import with_member

_OUR_COMMAND = re.compile(rf"{re.escape(FROM_HOME)}/(\w+)/hook")


class _Original(msgspec.Struct):
    """So that a file that nobody has edited since comes back byte for byte."""

    content: bytes | None
    had_folder: bool
    installed: str


def installed_setup(file: Path) -> Setup | None:
    found = _OUR_COMMAND.search(str(parsed(read_settings(file)).get("hooks")))
    return Setup(hooks_folder() / found[1]) if found else None


def install(client: Client, file: Path, setup: Setup) -> None:
    text = read_settings(file)
    settings, original = parsed(text), _original(file, text)
    hooks = _without_ours(settings.get("hooks", {}))
    for event, moment in client.events.items():
        hook = {**client.hook_fields, "command": setup.command(client.name, before=moment == "before")}
        hook |= client.before_fields if moment == "before" else {}
        matcher = {"matcher": "|".join(client.shell_tools + client.edit_tools)} if moment in ("before", "after") else {}
        if not isinstance(others := hooks.get(event, []), list):
            raise BadInput(f"{file} was left as it is, because its hooks.{event} must be a list.")
        hooks[event] = [*others, matcher | (hook if client.is_flat else {"hooks": [hook]})]
    if hooks != settings.get("hooks"):
        text = with_member(text, ["hooks"], hooks)
    if client.is_flat and "version" not in settings:
        text = with_member(text, ["version"], 1)
    if installed_setup(file) is None:
        original = _Original(file.read_bytes() if file.exists() else None, file.parent.exists(), text)
    if original:
        replace_file(_original_file(file), msgspec.json.encode(msgspec.structs.replace(original, installed=text)))
    _write(file, text.encode())
    if file != client.settings_file(None):
        set_excluded(file, excluded=True)


def uninstall(file: Path) -> None:
    text = read_settings(file)
    if (original := _original(file, text)) is None:
        _write(file, with_member(text, ["hooks"], _without_ours(parsed(text)["hooks"]) or None).encode())
    elif original.content is not None:
        _write(file, original.content)
    else:
        file.resolve().unlink()
        if not original.had_folder:
            with suppress(OSError):
                file.parent.rmdir()
    _original_file(file).unlink(missing_ok=True)
    set_excluded(file, excluded=False)


def _without_ours(hooks: Json) -> Json:
    def kept(entries: list[Any]) -> list[Any]:
        found = []
        for entry in entries:
            if not _OUR_COMMAND.search(str(entry)):
                found.append(entry)
            elif isinstance(entry, dict) and (others := kept(entry.get("hooks", []))):
                found.append(entry | {"hooks": others})
        return found

    lists = {event: kept(entries) for event, entries in hooks.items() if isinstance(entries, list) and entries}
    return {event: lists.get(event, entries) for event, entries in hooks.items() if lists.get(event, True)}


def _original(file: Path, text: str) -> _Original | None:
    """None if the file has been edited since the hooks went in."""
    with suppress(OSError, msgspec.DecodeError):
        original = msgspec.json.decode(_original_file(file).read_bytes(), type=_Original)
        return original if original.installed == text else None
    return None


def _original_file(file: Path) -> Path:
    return hooks_folder() / "originals" / tag(file)


def _write(file: Path, content: bytes) -> None:
    # Through a link, since people keep such files with their dotfiles.
    replace_file(file.resolve(), content, stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o644)
