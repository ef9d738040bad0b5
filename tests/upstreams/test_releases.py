"""The shipped recipes hold for servers as users install them, and stop holding where a tool's meaning changes."""

import copy

import pytest

from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.recipes.coverage import Coverage
from checkrein.targets.upstream.recipes.digests import schema_digest
from tests.support.npm import installed_alone
from tests.support.upstreams import NOTES_RECIPE, Agent, configure, data, filesystem, memory

TEXT = {"type": "string"}
NOTES = {
    name: {"inputSchema": {"type": "object", "properties": properties, "required": ["name"]}}
    for name, properties in {
        "get": {"name": TEXT},
        "put": {"name": TEXT, "text": TEXT},
        "remove": {"name": TEXT},
    }.items()
}


def held_tools(site, name):
    return [tool["tool"] for tool in site.cli_json("upstreams", "check", name)["tools"] if tool["treatment"] == "held"]


@pytest.mark.full
@pytest.mark.parametrize("release", ["2026.8.31", "2025.11.25", "2025.3.28"])
def test_the_filesystem_recipe_holds_for_a_release_installed_alone(sqlite_site, release):
    upstream, file = filesystem(sqlite_site), sqlite_site.folder / "docs" / "a"
    upstream["command"][0] = installed_alone(f"filesystem@{release}", "mcp-server-filesystem")
    configure(sqlite_site, files=upstream)
    assert held_tools(sqlite_site, "files") == ["create_directory"]
    file.write_bytes(b"one\r\ntwo")
    agent = Agent(sqlite_site)
    agent.call("files_edit_file", path=str(file), edits=[{"oldText": "two", "newText": "2"}])
    agent.call("files_write_file", path=str(file), content="three")
    last = agent.change("files_move_file", source=str(file), destination=f"{file}.moved")
    assert [change["can_undo"] for change in sqlite_site.changes()] == [True] * 3
    sqlite_site.cli("rewind", "--run", last["run"], "--yes")
    assert [(path.name, path.read_bytes()) for path in file.parent.iterdir()] == [("a", b"one\r\ntwo")]
    file.write_bytes(b"caf\xe9")
    assert data(agent.call("files_write_file", path=str(file), content="x"))["status"] == "held"


@pytest.mark.full
@pytest.mark.parametrize("release", ["2026.8.31", "2025.4.25"])
def test_the_memory_recipe_holds_for_a_release_installed_alone(sqlite_site, release):
    configure(
        sqlite_site, m=memory(sqlite_site) | {"command": [installed_alone(f"memory@{release}", "mcp-server-memory")]}
    )
    assert held_tools(sqlite_site, "m") == []
    agent, entity = Agent(sqlite_site), {"name": "db1", "entityType": "host", "observations": ["is slow"]}
    agent.call("m_create_entities", entities=[entity])
    before = data(agent.call("m_read_graph"))
    sqlite_site.undo(agent.change("m_delete_entities", entityNames=["db1"]))
    assert data(agent.call("m_read_graph")) == before
    assert before["entities"][0]["observations"] == ["is slow"]


def coverage(tmp_path, lines, change):
    recipe = tmp_path / "notes.toml"
    table = "".join(f"{tool} = {line!r}\n" for tool, line in lines.items())
    recipe.write_text(NOTES_RECIPE.read_text().partition("[schemas]")[0] + f"[schemas]\n{table}")
    tools = copy.deepcopy(NOTES)
    change(tools["put"]["inputSchema"])
    return Coverage(UpstreamConfig(command=["notes"], recipes=str(recipe)), tools)


def adding(**properties):
    return lambda schema: schema.update(properties=schema["properties"] | properties)


SIGNATURES = {"get": "(name: string)", "put": "(name: string, text: string)", "remove": "(name: string)"}


@pytest.mark.parametrize(
    ("change", "why_held"),
    [
        (lambda schema: schema.update(additionalProperties=False, description="Reworded."), None),
        (adding(text={"anyOf": [TEXT, {"type": "null"}]}), None),
        (adding(append={"type": "boolean", "default": False}), None),
        (adding(append={"type": "boolean", "default": True}), "a new argument, append, which is true unless"),
        (adding(text={"type": "array"}), "its argument text has another type"),
        (lambda schema: schema.update(properties={"book": TEXT} | schema["properties"], required=["book"]), "requires"),
    ],
)
def test_a_signature_holds_while_a_call_means_the_same(tmp_path, change, why_held):
    treatment = coverage(tmp_path, SIGNATURES, change).treatment("put", {"name": "a", "text": "b"})
    assert treatment.verdict == ("held" if why_held else "undoable")
    assert (why_held or "restores") in treatment.reason


def test_a_call_that_uses_a_new_optional_argument_is_held(tmp_path):
    covered = coverage(tmp_path, SIGNATURES, adding(append={"type": "boolean"}))
    treatment = covered.treatment("put", {"name": "a", "text": "b", "append": True})
    assert (treatment.verdict, treatment.reason) == ("held", "The call has append, which the recipe doesn't know.")


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda schema: None, "undoable"),
        (lambda schema: schema.update(additionalProperties=False), "undoable"),
        (adding(append={"type": "boolean"}), "held"),
    ],
)
def test_a_digest_still_pins_a_tool(tmp_path, change, verdict):
    digests = {name: schema_digest(tool) for name, tool in NOTES.items()}
    assert digests["put"] == "4827e49b8990"  # As the first release printed it.
    assert coverage(tmp_path, digests, change).treatment("put").verdict == verdict
