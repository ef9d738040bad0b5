"""Puts Checkrein's entry in a client's file, in place of the servers that were imported. All else in it stays."""

import codecs
import shutil
from collections.abc import Collection
from itertools import count
from pathlib import Path

from checkrein.errors import BadInput
from checkrein.git_exclude import exclude, is_ignored
from checkrein.journal.records import Json
from checkrein.json_text import with_member
from checkrein.targets.upstream.importing.client_file import ENTRY_NAME, ClientFile, table_at
from checkrein.targets.upstream.importing.toml_text import with_tables

_BY_HAND = "Run this without --edit, and change the file yourself."


def edited_text(imported: ClientFile, entry: Json, replacing: Collection[str]) -> str:
    file = _as_it_is_now(imported)
    if ENTRY_NAME in file.servers and ENTRY_NAME not in replacing:
        advice = "To add to its configuration, name that with --out, and leave out --force."
        raise BadInput(f"{file.path} already has a server named {ENTRY_NAME}. {advice}")
    places = {keys: table for keys, table in file.places.items() if not table.keys().isdisjoint(replacing)}
    for name in replacing:
        if any(name in table and table[name] != file.servers[name] for table in places.values()):
            raise BadInput(f"{file.path} has two different servers named {name}, and one would be lost. {_BY_HAND}")
    if file.client == "codex":
        return with_tables(file.text, file.form, {ENTRY_NAME: entry}, replacing)
    text, entry_keys = file.text, (*next(iter(places)), ENTRY_NAME)
    text = with_member(text, entry_keys, entry)
    for keys in [(*keys, name) for keys, table in places.items() for name in table if name in replacing]:
        text = text if keys == entry_keys else with_member(text, keys, None)
    allowed = table_at(file.document, "mcp").get("allowed")
    if isinstance(allowed, list) and allowed and ENTRY_NAME not in allowed:  # An empty list allows every server.
        text = with_member(text, ("mcp", "allowed"), [*allowed, ENTRY_NAME])
    return text


def save(path: Path, text: str) -> Path:
    """Returns the backup, which never replaces an earlier one."""
    names = (f"{path.name}.before-checkrein{f'-{number}' * (number > 1)}" for number in count(1))
    backup = next(one for one in map(path.with_name, names) if not one.exists())
    backup.touch(mode=0o600, exist_ok=False)
    shutil.copy2(path, backup)
    if is_ignored(path) and not is_ignored(backup):  # The usual reason is that it holds credentials.
        exclude(backup)
    old = backup.read_bytes()
    encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
    path.write_text(text, encoding, errors="backslashreplace", newline="\r\n" if b"\r\n" in old else "\n")
    return backup


def _as_it_is_now(imported: ClientFile) -> ClientFile:
    """A running client writes to its file too, and may have while servers were started or a person was asked."""
    try:
        file = ClientFile.read(imported.path)
    except BadInput as error:
        raise BadInput(f"{imported.path}: {error.message}") from None
    if file.servers != imported.servers:
        raise BadInput(f"The servers in {file.path} have changed since it was read. Run this again.")
    return file
