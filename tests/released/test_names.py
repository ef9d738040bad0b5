"""The names that other programs are written against. A line of names.txt may be added, and never changed."""

import dataclasses
import inspect
import pkgutil
import subprocess
from pathlib import Path

import click
import pytest
from pydantic import BaseModel

import checkrein
from checkrein.app.config import config_model
from checkrein.app.plugins import installed
from checkrein.cli.main import main
from checkrein.compat.moved import MODULES, NAMES
from checkrein.evals.ab.arms import ArmConfig
from checkrein.reviewers.config import ReviewConfig
from tests.released.python_names import ATTRIBUTES, python_names
from tests.support.notes import Notes

SNAPSHOT = Path(__file__).with_name("names.txt")
EVERY_TARGET = '[databases.shop]\nurl = "sqlite:///shop.db"\ntables = ["a"]\n[forges.ours]\nrepositories = "*"\n'


def commands(command, path):
    yield f"command {path}"
    for parameter in command.params:
        is_option = isinstance(parameter, click.Option)
        for name in (*parameter.opts, *parameter.secondary_opts) if is_option else [parameter.name.upper()]:
            yield f"command {path} {name}{' (required)' * parameter.required}"
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), f"{path} {name}")


def routes(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            names = [
                *(f" ?{one['name']}" for one in operation.get("parameters", ()) if one["in"] == "query"),
                *(f" {name}" for name in body.get("properties", ())),
            ]
            yield from (f"route {method.upper()} {path}{name}" for name in ["", *names])


def tools(site):
    for tool in site.app.gate.tools():
        required = tool.input_schema.get("required", ())
        yield from (
            f"tool {tool.name} {name}{' (required)' * (name in required)}" for name in tool.input_schema["properties"]
        )


def keys(annotation, path):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield f"key {path}.{name}"
            yield from keys(field.annotation, f"{path}.{name}")
    for inner in getattr(annotation, "__args__", ()):
        yield from keys(inner, path)


def test_the_public_names_are_those_of_the_snapshot(sqlite_site, tmp_path):
    sqlite_site.configure(EVERY_TARGET)
    models = {"config": config_model(tuple(installed())), "review": ReviewConfig, "arm": ArmConfig}
    found = {
        *commands(main, "checkrein"),
        *routes(sqlite_site.http().get("/openapi.json").json()),
        *tools(sqlite_site),
        *(key for name, model in models.items() for key in keys(model, name)),
        *python_names(),
    }
    pinned = set(SNAPSHOT.read_text().splitlines())
    (tmp_path / "names.txt").write_text("".join(f"{line}\n" for line in sorted(found | pinned)))
    assert {line for line in pinned - found if optional(line) not in found} == set(), "These must keep working."
    assert found - pinned == set(), f"To release these names, copy {tmp_path / 'names.txt'} over the snapshot."


def optional(line):
    return line.replace(" (required)", "").replace(", required)", ")")


def test_a_target_with_the_first_releases_names_is_called_by_them():
    class Mixin:
        def concealer(self, call, preview):
            return super().concealer(call, preview) or str.upper

    class Old(Mixin, Notes):
        def presume(self, glob):
            return super().presume(glob) or glob

    assert (Old().redactor(None, None), Old().unlisted_tool("x")) == (str.upper, "x")
    plan = dataclasses.replace(checkrein.Plan(None, "", look_outside=list), look_outside=set)
    assert (plan.look_outside, plan.dry_run_extra) == (set, set)


def test_the_first_releases_objects_work_together(sqlite_site):
    from checkrein.changes.request import Caller
    from checkrein.changes.stretch import Stretch
    from checkrein.store.tokens import Principal

    app, person = sqlite_site.app, Principal("operator", "admin")
    app.tokens.register_agent("triage")
    app.gate.call(Caller("triage", "night"), "create_mute_rule", {"server_name": "db1", "evidence": "Noisy."})
    assert app.oversight.net_effect(person, stretch=Stretch("night"))["record_count"] == 1
    assert app.rewind.rewind(person, stretch=Stretch(run="night"))["undone"] == 1
    assert [name for name in ATTRIBUTES if not hasattr(app, name)] == []


def test_a_file_is_excluded_from_git_by_the_old_import_path(tmp_path):
    from checkrein.hooks.git_exclude import exclude, is_ignored

    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    assert not is_ignored(tmp_path / "backup")
    exclude(tmp_path / "backup")
    assert is_ignored(tmp_path / "backup")


def test_every_moved_name_is_found():
    for path in (*MODULES.values(), *NAMES):
        assert pkgutil.resolve_name(f"checkrein.{path}")
    with pytest.raises(ImportError):
        from checkrein.changes.stretch import Absent  # noqa: F401
