"""A recipe for a tool whose server chooses the id of what it creates."""

import sys

import pytest

from tests.support.site import refused
from tests.support.upstreams import SERVERS, Agent, configure, data

RECIPE = """
reads = ["get"]

[kinds.ticket]
key = ["board", "id"]
fields = ["title"]
read.found = { tool = "get", arguments.id = "key.id", absent = "No such ticket" }
image = "read.found.data"
delete = [{ tool = "remove", arguments.id = "key.id" }]

[[tools.add.touches]]
kind = "ticket"
does = "create"
each = "args.titles"
key = { board = "args.board", id = "answer.data.ids[index]" }
after.title = "item"

[schemas]
add = "(board: string, titles[]: string)"
get = "(id: number)"
remove = "(id: number)"
"""


def serve(site, policy=(), recipe=RECIPE):
    (site.folder / "tickets.toml").write_text(recipe)
    configure(site, policy, t={"command": [sys.executable, str(SERVERS / "tickets.py")], "recipes": "tickets.toml"})
    return Agent(site)


def test_what_was_created_is_undone_by_the_id_in_the_answer(sqlite_site):
    agent = serve(sqlite_site)
    agent.call("t_add", board="ops", titles=["kept"])
    change = agent.change("t_add", board="ops", titles=["one", "two"])
    assert [(one["key"]["id"], one["after"]) for one in sqlite_site.show(change)["records"]] == [
        (2, {"title": "one"}),
        (3, {"title": "two"}),
    ]
    sqlite_site.undo(change)
    assert [agent.call("t_get", id=number).is_error for number in (1, 2, 3)] == [False, True, True]
    with refused("not_undoable", "no way to create"):
        sqlite_site.redo(change)


def test_policy_sees_the_part_of_the_key_that_is_known_and_an_approved_call_is_undone_too(sqlite_site):
    agent = serve(sqlite_site, [{"records": {"board": "prod"}, "decision": "ask"}])
    assert agent.change("t_add", board="ops", titles=["one"])["result"] == "done"
    held = data(agent.call("t_add", board="prod", titles=["two"]))
    [shown] = sqlite_site.show(held)["records"]
    assert (shown["key"]["id"], shown["after"]) == ("(new 1)", {"title": "two"})
    sqlite_site.approve(held)
    sqlite_site.undo(held)
    assert agent.call("t_get", id=2).is_error


def test_an_answer_without_the_id_leaves_a_change_that_says_it_cant_be_undone(sqlite_site):
    change = serve(sqlite_site, recipe=RECIPE.replace("data.ids", "data.keys")).change("t_add", board="a", titles=["x"])
    assert (change["result"], change["can_undo"], change["cannot_undo"]) == (
        "done",
        False,
        "Its records couldn't be read back.",
    )


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"create"', '"write"', "only does"),
        (
            "delete = [",
            'create = [{ tool = "add", arguments.titles = ["wanted.title"] }]\ndelete = [',
            "another record",
        ),
    ],
)
def test_a_recipe_that_would_mistake_one_record_for_another_is_refused(sqlite_site, old, new, named):
    with refused("invalid", named):
        serve(sqlite_site, recipe=RECIPE.replace(old, new))
