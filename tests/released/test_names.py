"""The names that other programs are written against. A line of names.txt may be added, and never changed."""

import inspect
from pathlib import Path

import click
from pydantic import BaseModel

import checkrein.review
from checkrein.app.checkrein import Checkrein
from checkrein.app.config import config_model
from checkrein.app.locations import Locations
from checkrein.app.plugins import installed
from checkrein.changes import compare, target
from checkrein.cli.main import main
from checkrein.evals.arms import ArmConfig
from checkrein.journal.records import Shape
from checkrein.reviewers.config import ReviewConfig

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


def python(thing):
    name = f"{thing.__module__}.{thing.__qualname__}"
    for position, one in enumerate(inspect.signature(thing).parameters.values()):
        place = "keyword" if one.kind == one.KEYWORD_ONLY else position
        yield f"python {name} {one.name} ({place}{', required' * (one.default is one.empty)})"
    for member, value in vars(thing).items() if inspect.isclass(thing) else ():
        if not member.startswith("_"):
            yield from python(value) if inspect.isfunction(value) else [f"python {name}.{member}"]


def test_the_public_names_are_those_of_the_snapshot(sqlite_site, tmp_path):
    sqlite_site.configure(EVERY_TARGET)
    api = [getattr(checkrein.review, name) for name in checkrein.review.__all__]
    api += [Checkrein, Locations, Shape, compare.require_unchanged, compare.keys_of]
    api += [getattr(target, name) for name in ("Tool", "Call", "Scope", "Plan", "Outcome", "ToolSource", "Target")]
    found = {
        *commands(main, "checkrein"),
        *routes(sqlite_site.http().get("/openapi.json").json()),
        *tools(sqlite_site),
        *(
            key
            for name, model in {
                "config": config_model(tuple(installed())),
                "review": ReviewConfig,
                "arm": ArmConfig,
            }.items()
            for key in keys(model, name)
        ),
        *(line for thing in api for line in python(thing)),
    }
    (tmp_path / "names.txt").write_text("".join(f"{line}\n" for line in sorted(found)))
    pinned = set(SNAPSHOT.read_text().splitlines())
    assert pinned - found == set(), "These are released, and must keep working."
