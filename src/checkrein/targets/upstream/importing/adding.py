"""Adds the servers that a client has gained since an import to the configuration that the import wrote."""

import tomllib
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.targets.upstream.importing.client_file import ENTRY_NAME, table_at
from checkrein.targets.upstream.importing.imported import ImportedConfig
from checkrein.validation import read_text

_LIMITS = ("startup_timeout_sec", "tool_timeout_sec", "timeout")


@dataclass(frozen=True, slots=True)
class EarlierImport:
    path: Path
    entry: Json

    @classmethod
    def find(cls, imported: ImportedConfig, path: Path) -> Self | None:
        """The client's entry that starts Checkrein with this configuration."""
        if ENTRY_NAME not in imported.kept:
            return None
        entry = imported.file.servers[ENTRY_NAME]
        named = [Path(str(value)) for flag, value in pairwise(entry.get("args", ())) if flag == "--config"]
        if not any(one.is_absolute() and one.exists() and one.samefile(path) for one in named):
            return None
        if (
            sum(
                not table.keys().isdisjoint([ENTRY_NAME, *imported.replaced]) for table in imported.file.places.values()
            )
            > 1
        ):
            names = ", ".join(imported.replaced)
            raise BadInput(
                f"In {imported.file.path}, {ENTRY_NAME} and {names} aren't for the same projects. "
                f"Run this without --out, and add to {path} what you want there."
            )
        return cls(path, entry)

    def config_with(self, imported: ImportedConfig) -> str:
        """What a person has written there stays as it is."""
        try:
            text = read_text(self.path)
            if taken := [name for name in imported.upstreams if name in table_at(tomllib.loads(text), "upstreams")]:
                raise BadInput(f"it already has an upstream named {', '.join(taken)}. Rename or remove one of the two.")
            tomllib.loads(text := f"{text.rstrip()}\n\n{imported.sections}")
        except (BadInput, tomllib.TOMLDecodeError) as error:
            raise BadInput(f"Nothing can be added to {self.path}: {error}") from None
        return text

    def entry_with(self, fresh: Json) -> Json:
        """It keeps its agent and its store, and gains the variables and the time that the new servers need."""
        entry = dict(self.entry)
        if env := {name: value for name, value in fresh.get("env", {}).items() if name != "CHECKREIN_STORE"}:
            entry["env"] = env | entry.get("env", {})
        if more := [name for name in fresh.get("env_vars", ()) if name not in entry.get("env_vars", ())]:
            entry["env_vars"] = [*entry.get("env_vars", ()), *more]
        return entry | {name: max(fresh[name], entry.get(name) or 0) for name in _LIMITS if name in fresh}
