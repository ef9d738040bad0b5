"""A private folder for each store, key and configuration that hooks were installed with.

Clients' settings name only this folder, from `$HOME`. What is particular to the machine is inside it.
"""

import os
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from checkrein.app.locations import Locations, sqlite_file
from checkrein.errors import BadInput, Unavailable
from checkrein.files import replace_file, tag
from checkrein.hooks import client

FROM_HOME = ".local/state/checkrein/hooks"


class Choices(msgspec.Struct):
    store: str
    key_file: str
    config: str | None
    projects: list[str] = []


def hooks_folder() -> Path:
    return Path.home() / FROM_HOME


def check_outside(locations: Locations, workspace: Path) -> None:
    for name, file in (("STORE", sqlite_file(locations.store_url())), ("KEY_FILE", locations.key_path())):
        if file and file.resolve().is_relative_to(workspace):
            raise BadInput(
                f"{file} is inside the workspace {workspace}, where an agent's command could destroy it along with "
                f"what it keeps. Choose a place outside with CHECKREIN_{name}, and run: checkrein hooks install"
            )


@dataclass(frozen=True, slots=True)
class Setup:
    folder: Path

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(file.parent) for file in sorted(hooks_folder().glob("*/setup.json"))]

    @classmethod
    def create(cls, locations: Locations, project: Path | None, *, within: Path | None = None) -> Self:
        store = f"sqlite:///{file.absolute()}" if (file := sqlite_file(url := locations.store_url())) else url
        config = str(locations.config.absolute()) if locations.config else None
        choices = Choices(store, str(locations.key_path().absolute()), config)
        # Teammates with the same choices get the same name, and so the same settings.
        setup = cls((within or hooks_folder()) / tag(repr(choices).replace(str(Path.home()), "~")))
        setup.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with suppress(Unavailable):
            choices.projects = setup.choices().projects
        choices.projects = sorted({*choices.projects, *([str(project)] if project else [])})
        replace_file(setup.folder / "setup.json", msgspec.json.encode(choices))
        command = shlex.join([sys.executable, "-I", "-S", client.__file__, str(setup.folder)])
        replace_file(setup.folder / "hook", os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'), 0o700)
        return setup

    def choices(self) -> Choices:
        try:
            return msgspec.json.decode((self.folder / "setup.json").read_bytes(), type=Choices)
        except (OSError, msgspec.DecodeError):
            raise Unavailable(f"The hooks' set-up in {self.folder} is damaged. Run: checkrein hooks install") from None

    def locations(self) -> Locations:
        choices = self.choices()
        config, copy = (Path(choices.config), self.folder / "accepted.toml") if choices.config else (None, None)
        return Locations(choices.store, config, Path(choices.key_file), copy)

    def project_around(self, folder: Path) -> Path | None:
        projects = (Path(project) for project in self.choices().projects if folder.is_relative_to(project))
        return max(projects, default=None)

    def command(self, client_name: str, *, before: bool) -> str:
        hook = f'"$HOME/{FROM_HOME}/{self.folder.name}/hook" {client_name}'
        if not before:
            return hook
        # Only status 2 blocks a call, so a hook that can't even start must end with it.
        advice = "Checkrein cannot check this call. Tell a person to run: checkrein hooks install"
        return f"sh -c '{hook} before || {{ [ $? = 2 ] || echo {advice} >&2; exit 2; }}'"

    @property
    def allow_on_failure(self) -> Path:
        """The setting as a file, which the hook's client can see when nothing else works."""
        return self.folder / "allow-on-failure"

    def arrival_mark(self, client_name: str, workspace: Path | None) -> Path:
        """Touched whenever a call arrives."""
        return self.folder / "arrivals" / f"{client_name}-{tag(workspace)}"
