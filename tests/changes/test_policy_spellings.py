"""Policy judges what a call does, however it is spelt."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from checkrein import Outcome, Plan, Shape, Target, Tool
from tests.support.site import ADMIN, refused

USER = Shape("user", key=("id",), fields=("name", "is_admin"), scope=(("table", "users"),))


class Anything(Target):
    """Its tools take any arguments, and have the records that the test sets."""

    name, records = "anything", None

    def __init__(self, folder):
        self.folder = folder

    def tools(self):
        schema = {"type": "object"}
        writes = [Tool(name, "", schema, "user", key_fields=("table", "id")) for name in ("put", "move")]
        return [*writes, Tool("get", "", schema), Tool("print", "", schema, "job", cannot_undo="Paper is for ever.")]

    def path_bases(self, call):
        return [self.folder]

    def query(self, call, scope):
        return {}

    @contextmanager
    def plan(self, call, scope):
        yield Plan(call, "Did it", self.records, act=lambda: Outcome("done", "Did it"))

    def restore(self, expected, wanted, scope):
        return {}


@pytest.fixture
def site(sqlite_site):
    for name in ("prod", "scratch"):
        (sqlite_site.folder / name).mkdir()
    (sqlite_site.folder / "scratch" / "link").symlink_to(sqlite_site.folder / "prod")
    return sqlite_site


@pytest.fixture
def decide(site):
    target = Anything(site.folder)

    def decide(policy, tool="put", records=None, **arguments):
        site.configure(policy.replace("ROOT", str(site.folder)), [target])
        target.records = records and {USER: records}
        try:
            return {"done": "allow", "held": "ask"}[site.call(tool, **arguments)["status"]]
        except Exception as error:
            assert error.code == "not_allowed"
            return "deny"

    return decide


def rule(decision, *conditions):
    return "\n".join(["[[policy]]", f'decision = "{decision}"', *conditions, ""])


@pytest.mark.parametrize(
    "path",
    ["prod/a", "ROOT//prod/a", "ROOT/x/../prod/a", "ROOT/scratch/link/a", "file://ROOT/%70rod/a", " ROOT/PROD/a"],
)
def test_a_deny_matches_every_spelling_of_a_path(site, decide, path):
    deny = rule("deny", 'arguments.path = "ROOT/prod/*"')
    assert decide(deny, path=path.replace("ROOT", str(site.folder))) == "deny"
    assert decide(deny, path=f"{site.folder}/production/a") == "allow"


PADDINGS = {"line": "x\n/../", "dots": "./" * 3000, "folders": "x/../" * 100_000}


@pytest.mark.parametrize("padding", PADDINGS)
def test_padding_gets_a_path_past_nothing(site, decide, padding):
    start = f"{site.folder}/scratch/{PADDINGS[padding]}"
    assert decide(rule("deny", 'arguments.path = "ROOT/prod/*"'), path=f"{start}link/a") == "deny"
    assert decide(rule("allow", 'arguments.path = "ROOT/scratch/*"') + rule("ask"), path=f"{start}../prod/a") == "ask"
    assert decide(rule("allow"), to=f"{start}../key") == "deny"


def test_a_name_with_a_line_break_is_a_path_and_a_script_is_not(decide):
    assert decide(rule("deny", 'arguments.path = "ROOT/prod/*"'), path="prod/a\nb") == "deny"
    script = "#!/bin/sh\ncd ../..\nls\n"
    assert decide(rule("allow", 'arguments.content = "#!/bin/sh*"') + rule("ask"), content=script) == "allow"


def test_a_deny_looks_into_a_list_or_an_object_sent_as_text(decide):
    deny = rule("deny", 'arguments.items.host = "db-*"')
    assert decide(deny, items=json.dumps([{"host": "db-1"}])) == "deny"
    assert decide(deny, items=json.dumps({"host": "test"})) == decide(deny, items="[" * 5000) == "allow"
    assert decide(rule("allow", 'arguments.items = "{*"') + rule("ask"), items='{"host": "db-1"}') == "allow"
    assert decide(rule("allow"), paths='["prod", "key"]') == "deny"


def test_an_own_files_name_counts_in_any_argument_unless_it_is_a_word(decide):
    assert (decide(rule("allow"), to="checkrein.toml"), decide(rule("allow"), type="key")) == ("deny", "allow")


def test_the_switch_doesnt_wait_while_a_calls_paths_are_looked_up(site):
    class InTheStore(Anything):
        local = True

        def path_bases(self, call):
            with ThreadPoolExecutor() as another:
                another.submit(site.app.switch.set, ADMIN, enabled=False).result()

    site.configure("", [InTheStore(site.folder)])
    with refused("actions_off"):
        site.call("put", path="/a")


def test_a_deny_covers_moving_the_folder_above(site, decide):
    assert decide(rule("deny", 'arguments.path = "ROOT/prod/db/*"'), "move", path="prod") == "deny"


@pytest.mark.parametrize(
    ("source", "destination", "decision"),
    [("prod", "old", "deny"), ("prod/a", "a", "deny"), ("a", "prod/a", "deny"), ("a", "scratch/a", "allow")],
)
def test_a_deny_on_a_path_covers_both_ends_of_a_move(decide, source, destination, decision):
    deny = rule("deny", 'arguments.path = "ROOT/prod/*"')
    assert decide(deny, "move", source=source, destination=destination) == decision


@pytest.mark.parametrize(
    ("paths", "decision"),
    [
        (["scratch/a"], "allow"),
        (["scratch/../prod/db"], "ask"),
        (["scratch/link/db"], "ask"),
        (["scratch/a", "b"], "ask"),
    ],
)
def test_an_allow_needs_every_spelling_of_every_item(site, decide, paths, decision):
    policy = rule("allow", 'arguments.path = "ROOT/scratch/*"') + rule("ask")
    assert decide(policy, path=[f"{site.folder}/{path}" for path in paths]) == decision


@pytest.mark.parametrize("items", [[{"host": "test"}, {"host": "db-1"}], {"host": ["test", "DB-1"]}])
def test_a_deny_finds_a_value_inside_a_list(decide, items):
    assert decide(rule("deny", 'arguments.items.host = "db-*"'), items=items) == "deny"


def test_a_deny_matches_a_number_sent_as_text(decide):
    assert decide(rule("deny", "arguments.port = 22"), port="22") == "deny"


PROMOTION, RENAMING, DELETION = ((1,), ["a", False], ["a", True]), ((2,), ["a", 0], ["b", 0]), ((3,), ["a", 0], None)


@pytest.mark.parametrize(
    ("records", "decision"),
    [([RENAMING, PROMOTION], "ask"), ([RENAMING], "allow"), ([RENAMING, DELETION], "allow"), (None, "ask")],
)
def test_the_keys_on_records_must_fit_one_record_and_unknown_records_match(decide, records, decision):
    policy = rule("ask", 'records.table = "user*"', 'field = "is_admin"', 'operation = "update"')
    assert decide(policy, records=records) == decision


@pytest.mark.parametrize(
    ("records", "decision"), [([RENAMING], "allow"), ([RENAMING, PROMOTION], "ask"), (None, "ask")]
)
def test_an_allow_on_records_needs_them_all_and_known(decide, records, decision):
    assert decide(rule("allow", 'field = "name"') + rule("ask"), records=records) == decision


def test_a_rule_on_a_key_that_the_tool_lacks_doesnt_apply(decide):
    assert decide(rule("deny", 'records.path = "*"')) == "allow"


@pytest.mark.parametrize("path", ["checkrein.toml", "scratch/../key", "store.db-wal", "scratch/hard", "scratch/soft"])
def test_no_call_names_the_gates_own_files(site, decide, path):
    os.link(site.folder / "key", site.folder / "scratch" / "hard")
    (site.folder / "scratch" / "soft").symlink_to(site.folder / "checkrein.toml")
    assert decide(rule("allow"), path=path) == "deny"
    with refused("not_allowed", "Checkrein's own files"):
        site.read("get", paths=["prod", path])
    assert len(site.overview()["refusals"]) == 2


def test_the_folder_of_the_gates_own_files_may_be_listed_and_not_moved(site, decide):
    assert decide(rule("allow"), "move", source=str(site.folder)) == "deny"
    assert site.read("get", path=str(site.folder)) == {}


def test_explain_knows_a_tool_that_is_always_held(site, decide):
    decide("")
    ruling = site.app.current().agents.explain(ADMIN, "triage", "print", {}, 1, undoable=True)
    assert ruling["decision"] == "ask"
