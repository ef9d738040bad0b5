"""The shipped recipe, against the reference memory server."""

import json

import pytest

from tests.support.site import refused
from tests.support.upstreams import Agent, configure, data, memory

pytestmark = pytest.mark.full


def entity(name, *observations):
    return {"name": name, "entityType": "server", "observations": list(observations)}


def relation(source, target):
    return {"from": source, "to": target, "relationType": "feeds"}


def graph(agent):
    return sorted(json.dumps(one) for part in agent.call("m_read_graph").structured_content.values() for one in part)


@pytest.fixture
def agent(sqlite_site):
    configure(sqlite_site, m=memory(sqlite_site))
    agent = Agent(sqlite_site)
    agent.call("m_create_entities", entities=[entity("a", "one", "two", "one", "three"), entity("b"), entity("c")])
    agent.call("m_create_relations", relations=[relation("a", "b"), relation("c", "a"), relation("gone", "lost")])
    return agent


def test_each_write_is_undone_and_redone_exactly(sqlite_site, agent):
    calls = [
        ("create_entities", {"entities": [entity("a", "ignored"), entity("d", "new")]}, 1),
        ("create_relations", {"relations": [relation("a", "b"), relation("b", "nowhere")]}, 1),
        ("add_observations", {"observations": [{"entityName": "a", "contents": ["two", "four", "four"]}] * 2}, 1),
        ("delete_observations", {"deletions": [{"entityName": "a", "observations": ["one"]}]}, 1),
        ("delete_relations", {"relations": [relation("a", "b"), relation("b", "c")]}, 1),
        ("delete_entities", {"entityNames": ["a", "gone"]}, 4),
    ]
    before = graph(agent)
    for tool, arguments, records in calls:
        change = agent.change(f"m_{tool}", **arguments)
        after = graph(agent)
        assert change["record_count"] == records, tool
        sqlite_site.undo(change)
        assert graph(agent) == before != after, tool
        sqlite_site.redo(change)
        assert graph(agent) == after, tool
        sqlite_site.undo(change)


def test_undo_keeps_later_observations_and_relations(sqlite_site, agent):
    created = agent.change("m_create_entities", entities=[entity("d")])
    for tool, arguments in [
        ("m_add_observations", {"observations": [{"entityName": "d", "contents": ["later"]}]}),
        ("m_create_relations", {"relations": [relation("a", "d")]}),
    ]:
        later, kept = agent.change(tool, **arguments), graph(agent)
        named = [f"Change {later['change_id']}, by "] if tool == "m_add_observations" else []
        with refused("changed_since", *named):
            sqlite_site.undo(created)
        assert graph(agent) == kept
        sqlite_site.undo(later)
    assert sqlite_site.undo(created)["status"] == "undone"


def test_calls_that_change_nothing_fail_or_cant_be_followed(sqlite_site, agent):
    assert agent.change("m_create_entities", entities=[entity("a")])["result"] == "unchanged"
    missing = [{"entityName": "nobody", "contents": ["x"]}]
    assert agent.change("m_add_observations", observations=missing)["result"] == "failed"
    for entities, reason in [([entity("d")] * 2, "twice"), ([entity(str(n)) for n in range(1001)], "up to 1,000")]:
        assert reason in sqlite_site.show(data(agent.call("m_create_entities", entities=entities)))["cannot_undo"]


def test_a_held_call_that_would_change_nothing_can_be_approved(sqlite_site):
    configure(sqlite_site, [{"decision": "ask"}], m=memory(sqlite_site))
    held = data(Agent(sqlite_site).call("m_delete_entities", entityNames=["nobody"]))
    assert sqlite_site.approve(held)["result"] == "unchanged"


def test_writes_from_several_processes_are_all_kept(site):
    configure(site, m=memory(site))
    agents = [Agent(site, "stdio", agent="one"), Agent(site, agent="two")]
    calls = [agents[n % 2].start("m_create_entities", entities=[entity(str(n))]) for n in range(30)]
    assert not any(call.result().is_error for call in calls)
    assert len(graph(agents[0])) == 30
    assert {change["result"] for change in site.changes()} == {"done"}


def test_an_entity_that_relations_already_name_is_held(sqlite_site, agent):
    agent.call("m_create_relations", relations=[{"from": "New", "to": "Other", "relationType": "knows"}])
    change = agent.change("m_create_entities", entities=[{"name": "New", "entityType": "t", "observations": []}])
    assert (change["result"], "exists already" in change["cannot_undo"]) == ("held", True)


def test_undo_refuses_where_a_variable_leads_to_another_graph(sqlite_site, monkeypatch):
    upstream = memory(sqlite_site) | {"env": {"MEMORY_FILE_PATH": f"{sqlite_site.folder}/${{GRAPH:-default.jsonl}}"}}
    monkeypatch.setenv("GRAPH", "project.jsonl")
    configure(sqlite_site, m=upstream)
    agent = Agent(sqlite_site)
    agent.call("m_create_entities", entities=[{"name": "A", "entityType": "t", "observations": []}])
    change = agent.change("m_delete_entities", entityNames=["A"])
    with monkeypatch.context() as elsewhere:
        elsewhere.delenv("GRAPH")
        assert "GRAPH" in sqlite_site.cli_json("undo", change["id"], status=1)["message"]
    assert sqlite_site.cli_json("undo", change["id"])["status"] == "undone"
