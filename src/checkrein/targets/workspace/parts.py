"""A coding agent's call as policy judges it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from checkrein.changes.target import Call, Part
from checkrein.errors import BadInput
from checkrein.hooks.clients import CLIENTS
from checkrein.hooks.setups import hooks_folder
from checkrein.hooks.shell.parts import shell_parts
from checkrein.hooks.shell.places import Places, resolved
from checkrein.hooks.shell.rules import Decision, finding
from checkrein.hooks.tools import from_workspace, paths_of
from checkrein.journal.records import Json, Row, Shape


def parts_of(call: Call, own_files: Sequence[Path], overrides: Mapping[str, Decision]) -> Sequence[Part]:
    """`policy explain` may give no workspace, and then means the folder that it is run in."""
    arguments = {"workspace": str(Path.cwd())} | call.arguments
    if not all(isinstance(arguments.get(name, ""), str) for name in ("workspace", "cwd", "command")):
        raise BadInput("workspace, cwd and command must be text.")
    places = _places(Path(arguments["workspace"]), own_files)
    if call.tool == "shell":
        return list(shell_parts({"command": ""} | arguments, places, overrides))
    return [_edit_part(arguments, places, overrides)]


def _places(workspace: Path, own_files: Sequence[Path]) -> Places:
    def real(paths: Sequence[Path | str]) -> list[Path]:
        return list(dict.fromkeys(resolved(str(path), last_link=last) for path in paths for last in (True, False)))

    hooks = [hooks_folder(), *(file for client in CLIENTS.values() for file in client.guarded_files(workspace))]
    temporary = real([tempfile.gettempdir(), "/tmp", "/var/tmp"])
    return Places(workspace.resolve(), Path.home().resolve(), temporary, real(own_files), real(hooks))


def _edit_part(arguments: Json, places: Places, overrides: Mapping[str, Decision]) -> Part:
    paths = paths_of(arguments)
    own = next(filter(None, map(places.own_file_at, paths)), None)
    forms = [list(map(str, paths)), [from_workspace(path, places.workspace) for path in paths]]
    shape = Shape("file", ("path",), ("content",), (("workspace", str(places.workspace)),))
    removed = set(arguments.get("removes", ()))
    rows: list[Row] = [
        ((str(path),), ["before"] if os.path.lexists(path) else None, None if str(path) in removed else ["after"])
        for path in paths
    ]
    default = finding("gate-files", overrides, own) if own else None
    return Part([arguments | {"path": form} for form in forms], default=default, records={shape: rows})
