"""Which run a call over MCP falls in."""

import pytest
import tomli_w

from tests.support.upstreams import Agent, configure, data, notes


def mute(agent, name, **more):
    return agent.call("create_mute_rule", metric_name=name, evidence="It was noisy.", **more)


def runs(site):
    return [change["run"] for change in reversed(site.changes())]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_calls_that_cant_name_a_run_join_the_one_last_named(site, mode):
    configure(site, n=notes(site))
    agent = Agent(site, mode=mode)
    agent.call("n_put", name="before", text="x")
    mute(agent, "A", run="cleanup")
    agent.call("n_put", name="during", text="x")
    mute(agent, "B")
    first, *others = runs(site)
    assert others == ["cleanup", "cleanup", first]
    rewound = site.cli_json("rewind", "--run", "cleanup", "--yes")
    assert [path.name for path in (site.folder / "notes").glob("*.note")] == ["before.note"]
    assert rewound["notes"] == [
        f"Around that time, triage also made 2 other changes, which this leaves in effect. See the run {first}."
    ]


def test_begin_run_names_all_later_calls_and_gives_evidence_to_those_that_take_none(sqlite_site):
    configure(sqlite_site, n=notes(sqlite_site))
    agent = Agent(sqlite_site, mode="legacy")
    assert data(agent.call("begin_run", name=" "))["code"] == "invalid"
    assert data(agent.call("begin_run", name="tidy", evidence="The notes are stale.")) == {
        "status": "begun",
        "run": "tidy",
    }
    agent.call("n_put", name="a", text="x")
    mute(agent, "A")
    mute(agent, "B", run="aside")
    agent.call("n_put", name="b", text="x")
    assert [(change["run"], change["evidence"]) for change in reversed(sqlite_site.changes())] == [
        ("tidy", "The notes are stale."),
        ("tidy", "It was noisy."),
        ("aside", "It was noisy."),
        ("aside", None),
    ]


@pytest.mark.parametrize("has_upstream", [False, True])
def test_sessions_on_one_token_are_apart_but_share_the_budget_of_a_run(sqlite_site, has_upstream):
    upstreams = {"n": notes(sqlite_site)} if has_upstream else {}
    sqlite_site.configure(tomli_w.dumps({"agents": {"triage": {"changes_per_run": 4}}, "upstreams": upstreams}))
    one, other = Agent(sqlite_site, mode="legacy"), Agent(sqlite_site, mode="legacy")
    mute(one, "A")
    mute(other, "B")
    one.call("begin_run", name="mine")
    mute(one, "C")
    mute(other, "D")
    a, b, c, d = runs(sqlite_site)
    assert (a != b, c, d) == (True, "mine", b)
    other.call("begin_run", name="afresh")
    assert data(mute(other, "E"))["code"] == "over_budget"
