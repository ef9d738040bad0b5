"""A target of one's own: feature flags, each a JSON file in one folder. docs/guides/plugins.md explains it."""

import fcntl
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field

from checkrein.changes.arguments import input_schema
from checkrein.changes.compare import keys_of, require_unchanged
from checkrein.changes.target import Call, Images, Keys, Outcome, Plan, Scope, Target, Tool
from checkrein.errors import BadInput, NotFound, Unavailable
from checkrein.journal.records import Json, Records, Shape, Values
from checkrein.validation import StrictModel, parse

FLAG = Shape("flag", key=("name",), fields=("enabled", "percent"))


class Settings(StrictModel):
    folder: str


class Named(StrictModel):
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")  # It becomes a file's name.


class Flag(StrictModel):
    enabled: bool
    percent: int = Field(ge=0, le=100, description="The share of users who get it.")


class SetFlag(Flag, Named):
    pass


class FlagFiles(Target):
    local = False

    def __init__(self, name: str, settings: Json, folder: Path) -> None:
        self.name = name
        self._folder = folder / parse(Settings, settings).folder
        if not self._folder.is_dir():
            raise BadInput(f"{self._folder} isn't a folder.")

    def tools(self) -> Sequence[Tool]:
        return [
            Tool("get_flag", "Read a feature flag.", input_schema(Named)),
            Tool("set_flag", "Create a feature flag, or replace it.", input_schema(SetFlag), FLAG.kind),
            Tool("delete_flag", "Delete a feature flag.", input_schema(Named), FLAG.kind),
        ]

    def query(self, call: Call, scope: Scope) -> Json:
        return {"flag": FLAG.image(self._load(parse(Named, call.arguments).name))}

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        deletes = call.tool == "delete_flag"
        name = parse(Named if deletes else SetFlag, call.arguments).name
        after = None if deletes else FLAG.values(call.arguments)
        with self._locked():
            before = self._load(name)
            if deletes and before is None:
                raise NotFound(f"There is no flag named {name}.")
            preview: Records = {} if before == after else {FLAG: [((name,), before, after)]}
            yield Plan(call, f"{'Deleted' if deletes else 'Set'} the flag {name}", preview, exact=True)

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        if not plan.preview:
            return Outcome("unchanged", plan.summary)
        [((name,), _, after)] = plan.preview[FLAG]
        self._save(name, after)
        return Outcome("done", plan.summary, answer={"flag": FLAG.image(after)})

    def read(self, keys: Keys, scope: Scope) -> Images:
        return {FLAG: {key: self._load(*key) for key in keys[FLAG]}}

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        with self._locked():
            require_unchanged(expected, self.read(keys_of(expected), scope))
            if not scope.rehearsal:
                for (name,), image in wanted[FLAG].items():
                    self._save(name, image)
        return {FLAG: [(key, expected[FLAG][key], image) for key, image in wanted[FLAG].items()]}

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Several processes may serve one folder, so a thread's lock wouldn't do."""
        try:
            descriptor = os.open(self._folder, os.O_RDONLY)
        except OSError as error:
            raise Unavailable(f"{self._folder} can't be opened: {error.strerror}.") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _load(self, name: str) -> Values | None:
        try:
            return FLAG.values(parse(Flag, json.loads((self._folder / f"{name}.json").read_bytes())).model_dump())
        except FileNotFoundError:
            return None
        except (OSError, ValueError, BadInput) as error:
            raise Unavailable(f"{name}.json can't be read as a flag: {error}") from None

    def _save(self, name: str, image: Values | None) -> None:
        path = self._folder / f"{name}.json"
        if image is None:
            path.unlink(missing_ok=True)
        else:
            draft = path.with_suffix(".new")  # So that no reader sees half a file.
            draft.write_text(json.dumps(FLAG.image(image)) + "\n")
            draft.replace(path)
