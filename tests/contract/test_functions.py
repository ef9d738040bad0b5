"""Targets made of plain functions, through the public API alone."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, SecretBytes, SecretStr, create_model

import checkrein
from tests.support.site import ASK, refused


class Ticket(BaseModel):
    id: int | None = None
    title: str
    due: date | None = None
    pin: SecretStr | None = None
    views: int = 0


class Desk:
    """A service that makes up ids, and trims titles."""

    def __init__(self, model=Ticket, tickets=None):
        self.tickets, self.ids, self.failure = {} if tickets is None else tickets, itertools.count(1), None

        async def read(id: int) -> model | None:
            await asyncio.sleep(0)
            return self.tickets.get(id)

        def write(id, ticket):
            if self.failure:
                raise self.failure
            if ticket is None:
                del self.tickets[id]
                return None
            id = id if id in self.tickets else next(self.ids)
            self.tickets[id] = dict(ticket) | {"id": id, "title": ticket.title.strip()}
            return id

        self.target = target = checkrein.FunctionTarget("desk", read, write, ignore=["views"])

        @target.tool
        def titles() -> list[str]:
            """List the titles."""
            return [ticket["title"] for ticket in self.tickets.values()]

        @target.change
        def open_ticket(title: str, due: date | None = None, pin: str | None = None) -> model:
            return model(title=title, due=due, pin=pin)

        @target.change
        async def append(id: int, text: str) -> model:
            ticket = await read(id)
            return ticket | {"title": ticket["title"] + text}

        @target.change
        def close(id: int) -> None: ...

        @target.action
        def shout(id: int) -> str:
            self.tickets[id] = self.tickets[id] | {"title": self.tickets[id]["title"].upper()}
            return "Shouted."

        @target.action
        def open_directly(title: str) -> dict:
            return self.tickets[write(None, model(title=title))]

    def titles(self):
        return {id: ticket["title"] for id, ticket in self.tickets.items()}


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def open_with(tmp_path):
    (tmp_path / "checkrein.toml").write_text("")
    return lambda desk: checkrein.open(config=tmp_path / "checkrein.toml", targets=[desk.target])


@pytest.fixture
def client(open_with, desk):
    with open_with(desk) as client:
        yield client


@pytest.fixture
def do(client):
    agent = client.agent("helper", run="task")
    return lambda tool, **arguments: agent.write(tool, arguments, evidence="Asked to.")


@pytest.fixture
def operator(client):
    return client.operator("operator")


def test_the_functions_are_the_tools(client, do):
    tools = {tool.name: tool for tool in client.agent("helper").tools()}
    assert (tools["titles"].description, tools["titles"].writes) == ("List the titles.", False)
    assert tools["append"].input_schema["required"] == ["id", "text", "evidence"]
    answer = do("open_ticket", title=" Leak ", due="2030-01-02")
    assert (answer.status, answer.record) == ("created", {"id": 1, "title": "Leak", "due": "2030-01-02", "views": 0})
    assert client.agent("helper").call("titles") == {"result": ["Leak"]}
    assert do("append", id=1, text="").status == "unchanged"
    with refused("invalid", "id: Input should be a valid integer"):
        do("append", id="one", text="")


def test_older_changes_follow_a_record_that_came_back_under_a_new_id(desk, do, operator):
    changes = [do("open_ticket", title="a"), do("append", id=1, text="b"), do("close", id=1)]
    assert operator.undo(changes[2].change_id).message == "What was ticket 1 is now ticket 2."
    do("append", id=2, text="c")
    do("close", id=2)
    assert operator.rewind(run="task", dry_run=True).conflicts == 0
    assert (operator.rewind(run="task").undone, desk.tickets) == (4, {})
    for change in changes[:2]:
        operator.redo(change.change_id)
    assert desk.titles() == {4: "ab"}


def test_an_id_that_the_service_uses_again_means_the_new_record(desk, do, operator):
    do("open_ticket", title="first")
    operator.undo(do("close", id=1).change_id)
    desk.ids = itertools.count(1)
    operator.undo(do("open_ticket", title="first").change_id)
    assert desk.titles() == {2: "first"}


def test_a_held_create_is_shown_without_its_id_and_gets_one(desk, do, operator, tmp_path):
    (tmp_path / "checkrein.toml").write_text(f'{ASK}field = "title"\n')
    held = do("open_ticket", title="a")
    [record] = operator.show(held.change_id).records
    assert (held.status, record.key, record.after["title"], desk.tickets) == ("held", {"id": None}, "a", {})
    operator.approve(held.change_id)
    assert operator.show(held.change_id).records[0].key == {"id": 1}
    operator.undo(held.change_id)
    assert desk.tickets == {}


def test_a_function_that_writes_by_itself_is_undone_too(desk, do, operator):
    do("open_directly", title="a")
    shouted = do("shout", id=1)
    assert (shouted.result, operator.show(shouted.change_id).summary) == ("Shouted.", "Changed title of ticket 1")
    operator.undo(shouted.change_id)
    assert desk.titles() == {1: "a"}
    operator.rewind(run="task")
    assert desk.tickets == {}


def test_a_merge_keeps_other_fields_and_an_ignored_one_is_no_edit(desk, do, operator):
    do("open_ticket", title="a")
    change = do("append", id=1, text="b").change_id
    desk.tickets[1] |= {"views": 7}
    operator.undo(change)
    operator.redo(change)
    desk.tickets[1] |= {"due": date(2030, 1, 1)}
    with refused("changed_since", "someone changed due of ticket 1"):
        operator.undo(change)
    operator.undo(change, merge=True)
    assert [desk.tickets[1][name] for name in ("title", "due", "views")] == ["a", date(2030, 1, 1), 7]


def test_a_secret_is_restored_and_never_shown(desk, do, operator):
    opened = do("open_ticket", title="a", pin="open sesame")
    operator.undo(do("close", id=1).change_id)
    assert desk.tickets[2]["pin"].get_secret_value() == "open sesame"
    assert "sesame" not in opened.model_dump_json() + operator.show(opened.change_id).model_dump_json()


def test_a_secret_argument_is_hidden_in_an_action_and_in_a_refusal(desk, open_with):
    @desk.target.action
    def lock(id: int, code: SecretStr) -> None:
        desk.tickets[id] = desk.tickets[id] | {"pin": code}

    with open_with(desk) as client:
        agent, operator = client.agent("helper"), client.operator("operator")
        agent.write("open_ticket", {"title": "a"}, evidence="Asked to.")
        locked = agent.write("lock", {"id": 1, "code": "open sesame"}, evidence="It is open sesame.")
        with refused("invalid"):
            agent.write("open_ticket", {"pin": "open sesame"}, evidence="Asked to.")
        shown = operator.show(locked.change_id).model_dump_json() + operator.refusals().model_dump_json()
    assert desk.tickets[1]["pin"].get_secret_value() == "open sesame"
    assert ("sesame" in shown, '"code":"••••"' in shown) == (False, True)


def test_a_field_that_the_model_gained_since_is_never_lost(desk, do, open_with):
    opened = do("open_ticket", title="a").change_id
    desk.tickets[1]["owner"] = "colleague"
    with open_with(Desk(create_model("Ticket", __base__=Ticket, owner=(str, "")), desk.tickets)) as later:
        with refused("changed_since", "someone set owner"):
            later.operator("operator").undo(opened)
        desk.tickets[1]["owner"] = ""
        later.operator("operator").undo(opened)
    assert desk.tickets == {}


@pytest.mark.parametrize(("failure", "result"), [(checkrein.BadInput("No."), "failed"), (TimeoutError(), "unknown")])
def test_a_write_that_fails_is_journaled_as_what_is_known(desk, do, operator, failure, result):
    desk.failure = failure
    with pytest.raises(checkrein.CheckreinError):
        do("open_ticket", title="a")
    assert operator.changes().changes[0].result == result


def test_a_function_that_fails_before_the_write_is_no_change(do, operator):
    with refused("unavailable", "TypeError"):
        do("append", id=9, text="x")
    assert operator.changes().changes == []


def test_calls_at_the_same_moment_take_turns(desk, do):
    do("open_ticket", title="a")
    start = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: (start.wait(), do("append", id=1, text=text)), "bcde"))
    assert sorted(desk.titles()[1]) == list("abcde")


def test_mistakes_in_the_functions_are_named_at_once(desk):
    def unannotated(id): ...

    def with_evidence(id: int, evidence: str): ...

    with refused("invalid", "read must be annotated"):
        checkrein.FunctionTarget("desk", unannotated, print)
    with refused("invalid", "type annotation"):
        desk.target.change(unannotated)
    with refused("invalid", "adds evidence"):
        desk.target.change(with_evidence)


def test_a_configuration_given_by_a_relative_path_is_followed_from_another_folder(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (config := tmp_path / "checkrein.toml").write_text("")
    with checkrein.open(config="checkrein.toml", targets=[desk.target]) as client:
        monkeypatch.chdir(tmp_path.parent)
        config.write_text(ASK)
        assert client.agent("helper").write("open_ticket", {"title": "a"}, evidence="Asked to.").status == "held"


def test_a_forgotten_return_deletes_nothing(desk, open_with):
    @desk.target.change
    def forgetful(id: int) -> Ticket: ...

    desk.tickets[1] = {"title": "Leak"}
    with open_with(desk) as client, pytest.raises(checkrein.Unavailable, match="forgetful returned None"):
        client.agent("helper").write("forgetful", {"id": 1}, evidence="Asked to.")
    assert desk.titles() == {1: "Leak"}


def test_an_action_that_finds_its_record_already_there_has_nothing_to_undo(desk, open_with):
    @desk.target.action
    def open_once(title: str) -> int | None:
        if title in desk.titles().values():
            return None
        desk.tickets[7] = {"title": title}
        return 7

    with open_with(desk) as client:
        calls = [client.agent("helper").write("open_once", {"title": "Leak"}, evidence="Asked to.") for _ in range(2)]
        with refused("changed_nothing"):
            client.operator("operator").undo(calls[1].change_id)
    assert ([call.status for call in calls], desk.titles()) == (["created", "unchanged"], {7: "Leak"})


@pytest.mark.parametrize(("title", "result"), [("Leak", "failed"), ("Half done", "unknown")])
def test_an_action_that_refuses_has_failed_only_if_its_record_is_as_it_was(desk, open_with, title, result):
    @desk.target.action
    def retitle(id: int) -> None:
        desk.tickets[id] = {"title": title}
        raise checkrein.BadInput("No.")

    desk.tickets[1] = {"title": "Leak"}
    with open_with(desk) as client:
        with pytest.raises(checkrein.CheckreinError):
            client.agent("helper").write("retitle", {"id": 1}, evidence="Asked to.")
        assert client.operator("operator").changes().changes[0].result == result


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (bytes, b"\xff\xd8"),
        (SecretBytes, SecretBytes(b"\xff\xd8")),
        (list[float], [float("inf"), 0.5]),
        (dict[int, set[str]], {1: {"a", "b"}}),
        (Annotated[str, Field(exclude=True)], "Not dumped"),
    ],
)
def test_undo_brings_back_values_that_json_would_lose(open_with, kind, value):
    desk = Desk(create_model("Ticket", __base__=Ticket, extra=kind), {1: {"title": "Leak", "extra": value}})
    with open_with(desk) as client:
        closed = client.agent("helper").write("close", {"id": 1}, evidence="Asked to.")
        assert client.operator("operator").undo(closed.change_id).message is None
    assert desk.tickets[1]["extra"] == value


def test_a_set_in_another_order_is_nobodys_edit(open_with):
    # Both numbers fall in one slot, so each set keeps the order that it was given.
    desk = Desk(create_model("Ticket", __base__=Ticket, tags=set[int]), {1: {"title": "Leak", "tags": [0, 8]}})
    with open_with(desk) as client:
        shouted = client.agent("helper").write("shout", {"id": 1}, evidence="Asked to.")
        desk.tickets[1]["tags"] = [8, 0]
        client.operator("operator").undo(shouted.change_id)
    assert desk.titles() == {1: "Leak"}


def test_a_record_that_the_caller_created_has_no_undo(client, operator):
    agent = client.agent("helper")
    begun = agent.begin("open_ticket", {"title": "Leak"}, evidence="Asked to.")
    agent.finish(begun.change_id, checkrein.Outcome("done", "Opened it"))
    with refused("not_undoable"):
        operator.undo(begun.change_id)


def test_arguments_and_times_may_be_text(client, operator):
    agent = client.agent("helper")
    assert agent.call("open_ticket", '{"title": "Leak", "evidence": "Asked to."}')["status"] == "created"
    for arguments in ('{"title": ', "[1]"):
        with pytest.raises(checkrein.BadInput, match="JSON"):
            agent.call("open_ticket", arguments)
    assert [len(operator.changes(**{name: "12h"}).changes) for name in ("since", "until")] == [1, 0]
    with pytest.raises(checkrein.BadInput, match="no time zone"):
        operator.rewind(agent="helper", since=datetime.fromisoformat("2020-01-01"))
