"""The shipped recipe, against the reference filesystem server."""

import pytest
from mcp_types import ListRootsResult, Root

from checkrein.changes.approvals.previews import difference
from checkrein.changes.target import Call, Plan
from checkrein.journal.records import Shape
from tests.support.site import VIEWER, eventually, refused
from tests.support.upstreams import ALLOW, Agent, configure, data, filesystem, text

pytestmark = pytest.mark.full


@pytest.fixture
def docs(sqlite_site):
    configure(sqlite_site, files=filesystem(sqlite_site))
    return sqlite_site.folder / "docs"


@pytest.fixture
def agent(sqlite_site, docs):
    return Agent(sqlite_site)


def test_undo_and_redo_give_back_the_same_bytes(sqlite_site, docs, agent):
    texts = [
        "a\r\nb\r\n",
        "no final newline",
        "\ufeffBOM\n",
        "",
        "日本語 עברית 🙂\u2028\n",
        "a\rb\n\n",
        "token=ghp_" + "a" * 30,
    ]
    for original in (one.encode() for one in texts):
        (docs / "a.txt").write_bytes(original)
        change = agent.change("files_write_file", path=str(docs / "a.txt"), content="new\n")
        assert (change["result"], change["kind"], change["evidence"]) == ("done", "file", None)
        sqlite_site.undo(change)
        assert (docs / "a.txt").read_bytes() == original
        sqlite_site.redo(change)
        assert (docs / "a.txt").read_bytes() == b"new\n"
    assert "a" * 30 not in sqlite_site.dump()
    assert sqlite_site.cli("verify")


def test_an_edit_is_undone_with_its_line_endings_from_another_process(sqlite_site, docs, agent):
    (docs / "a.png").write_bytes(b"one\r\ntwo\r\n")
    change = agent.change("files_edit_file", path="a.png", edits=[{"oldText": "two", "newText": "2"}])
    assert (docs / "a.png").read_bytes() == b"one\n2\n"
    assert sqlite_site.cli_json("undo", change["id"], "--dry-run")["status"] == "would_undo"
    assert (docs / "a.png").read_bytes() == b"one\n2\n"
    sqlite_site.cli("undo", change["id"])
    assert (docs / "a.png").read_bytes() == b"one\r\ntwo\r\n"


@pytest.mark.parametrize("theirs", [b"new\r\n", b"\xff", None])
def test_undo_refuses_after_another_edit(sqlite_site, docs, agent, theirs):
    (docs / "a").write_text("old\n")
    change = agent.change("files_write_file", path=str(docs / "a"), content="new\n")
    (docs / "a").unlink() if theirs is None else (docs / "a").write_bytes(theirs)
    with refused("changed_since", "Nothing was touched"):
        sqlite_site.undo(change)
    assert [path.read_bytes() for path in docs.iterdir()] == [theirs] * (theirs is not None)


def test_what_cant_be_undone_waits_for_a_person(sqlite_site, docs, agent):
    for name, content in {"latin": b"caf\xe9", "nul": b"a\0b", "large": b"a" * 5_000_001}.items():
        (docs / name).write_bytes(content)
    (docs / "escapes").write_bytes(b"\x1b" * 2_000_000)
    reasons = {
        "escapes": "too large to send",
        "new": "is new",
        "latin": "isn't text",
        "nul": "isn't text",
        "large": "larger than 5 MB",
    }
    for name, reason in reasons.items():
        result = agent.call("files_write_file", path=str(docs / name), content="x")
        assert (result.is_error, result.structured_content, data(result)["status"]) == (True, None, "held")
        assert reason in data(result)["cannot_undo"]
    folder = data(agent.call("files_create_directory", path=str(docs / "x" / "y")))
    assert sorted(path.stat().st_size for path in docs.iterdir()) == [3, 4, 2_000_000, 5_000_001]
    sqlite_site.approve(folder)
    assert (docs / "x" / "y").is_dir()
    assert "Successfully created directory" in sqlite_site.read("get_my_changes")["changes"][0]["message"]
    with refused("not_undoable"):
        sqlite_site.undo(folder)
    assert agent.change("files_create_directory", path=str(docs / "x"))["result"] == "unchanged"


def test_an_approval_doesnt_overwrite_a_file_that_has_appeared(sqlite_site, docs, agent):
    held = data(agent.call("files_write_file", path=str(docs / "a"), content="agent's"))
    (docs / "a").write_text("theirs")
    with refused("changed_since"):
        sqlite_site.approve(held)
    assert (docs / "a").read_text() == "theirs"


def test_a_call_that_was_held_before_owners_and_modes_were_noted_can_be_approved():
    old = Shape("file", ("path",), ("type", "text"), (("upstream", "files"),))
    new = Shape("file", ("path",), (*old.fields, "mode"), old.scope, ("mode",), origin=(("resolved keys", "yes"),))
    shown = {old: [(("/a",), ("text", "one"), ("text", "two")), (("/b",), None, ("text", "new"))]}

    def now(text):
        rows = [(("/a",), ("text", text, "0644"), ("text", "two", "0644")), (("/b",), None, ("text", "new", None))]
        return Plan(Call("write_file", {}), "", {new: rows})

    assert difference(shown, now("one")) is None
    assert "text" in difference(shown, now("edited since"))


def test_policy_can_allow_what_cant_be_undone_and_deny_by_argument(sqlite_site, docs):
    policy = [{"decision": "deny", "tool": "files_*", "arguments": {"path": "*.env"}}, *ALLOW]
    configure(sqlite_site, policy, files=filesystem(sqlite_site))
    agent = Agent(sqlite_site)
    change = agent.change("files_write_file", path="a", content="x")
    assert (change["result"], change["can_undo"]) == ("done", False)
    assert data(agent.call("files_write_file", path=".env", content="x"))["code"] == "not_allowed"
    assert [path.name for path in docs.iterdir()] == ["a"]
    assert sqlite_site.app.oversight.agents(VIEWER)["warnings"] == []


def test_moves_of_any_file_or_folder_are_taken_back(sqlite_site, docs, agent):
    (docs / "folder").mkdir()
    (docs / "folder" / "inside").write_text("x")
    (docs / "binary").write_bytes(b"\xff\0")
    for name in ("folder", "binary"):
        change = agent.change("files_move_file", source=str(docs / name), destination=str(docs / "moved"))
        (docs / name).write_text("theirs")
        with refused("changed_since"):
            sqlite_site.undo(change)
        (docs / name).unlink()
        sqlite_site.undo(change)
    assert sorted(path.name for path in docs.rglob("*")) == ["binary", "folder", "inside"]
    assert (docs / "binary").read_bytes() == b"\xff\0"


def test_a_run_of_edits_and_moves_is_rewound(sqlite_site, docs, agent):
    (docs / "a").write_text("first")
    agent.call("files_write_file", path=str(docs / "a"), content="second")
    agent.call("files_move_file", source=str(docs / "a"), destination=str(docs / "b"))
    last = agent.change("files_write_file", path=f"{docs}/./b", content="third")
    assert sqlite_site.cli_json("rewind", "--run", last["run"], "--yes")["status"] == "rewound"
    assert {path.name: path.read_text() for path in docs.iterdir()} == {"a": "first"}


def test_a_run_that_reaches_a_file_by_several_paths_is_rewound(sqlite_site, docs, agent):
    (docs / "d").mkdir()
    (docs / "d" / "a").write_text("first")
    for path in ("d/a", f"{docs}/d/a", "d/a"):
        agent.call("files_write_file", path=path, content=f"{(docs / 'd' / 'a').read_text()}!")
    last = agent.change("files_move_file", source="d", destination="e")
    assert sqlite_site.cli_json("rewind", "--run", last["run"], "--yes")["status"] == "rewound"
    assert (docs / "d" / "a").read_text() == "first"


def test_no_spelling_of_a_path_gets_past_the_hold(sqlite_site):
    configure(sqlite_site, files=filesystem(sqlite_site, env={"HOME": str(sqlite_site.folder / "home" / "me")}))
    agent, docs = Agent(sqlite_site), sqlite_site.folder / "docs"
    (docs / "photo").write_bytes(b"\xff")
    assert data(agent.call("files_write_file", path="~/../../docs/photo", content="x"))["status"] == "held"
    assert data(agent.call("files_create_directory", path="./~"))["status"] == "held"
    assert agent.change("files_write_file", path="./C:", content="x")["result"] == "failed"
    assert {path.name: path.read_bytes() for path in docs.iterdir()} == {"photo": b"\xff"}


def test_a_write_that_the_server_refuses_has_failed_and_its_error_arrives(sqlite_site, docs, agent):
    (docs / "a").write_text("one")
    result = agent.call("files_edit_file", path="a", edits=[{"oldText": "absent", "newText": ""}])
    assert (result.is_error, text(result)) == (True, "Could not find exact match for edit:\nabsent")
    outside = agent.call("files_write_file", path=str(docs.parent / "outside"), content="x")
    assert text(outside).startswith("Access denied")
    assert [change["result"] for change in sqlite_site.changes()] == ["failed", "failed"]
    assert "content" in data(agent.call("files_write_file", path="a"))["message"]


def test_reads_and_dry_runs_go_on_while_the_switch_is_off(sqlite_site, docs, agent):
    (docs / "a").write_text("one")
    sqlite_site.cli("switch", "off")
    edit = {"path": "a", "edits": [{"oldText": "one", "newText": "two"}]}
    assert "+two" in text(agent.call("files_edit_file", **edit, dryRun=True))
    assert data(agent.call("files_edit_file", **edit))["code"] == "actions_off"
    assert text(agent.call("files_read_text_file", path="a")) == "one"
    assert sqlite_site.changes() == []


def test_show_and_the_page_present_text_as_a_diff(sqlite_site, docs, agent):
    lines = [f"line {number}\n" for number in range(100)]
    (docs / "a").write_text("".join(lines))
    change = agent.change("files_write_file", path="a", content="".join([*lines[:50], "<b>\x1b[2J\n", *lines[51:]]))
    shown = sqlite_site.cli("show", change["id"]).stdout
    assert "  @@ line 48\n   line 47\n   line 48\n   line 49\n  -line 50\n  +<b>" in shown
    assert "line 90" not in shown
    assert "\x1b" not in shown
    page = sqlite_site.http("viewer").get(f"/changes/{change['id']}/records").text
    assert "<del>-line 50</del><ins>+&lt;b&gt;" in page


@pytest.mark.parametrize(("transport", "mode"), [("http", "legacy"), ("stdio", "legacy"), ("stdio", "auto")])
@pytest.mark.parametrize("opted_in", [False, True])
def test_a_clients_roots_count_only_when_opted_in_and_only_for_it(sqlite_site, transport, mode, opted_in):
    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=private.as_uri())])

    private = sqlite_site.folder / "private"
    private.mkdir()
    (private / "a").write_text("mine")
    configure(sqlite_site, files=filesystem(sqlite_site, roots=opted_in))
    agent = Agent(sqlite_site, transport, mode=mode, list_roots_callback=list_roots)
    other = Agent(sqlite_site, mode="legacy", agent="other")
    if opted_in:
        eventually(lambda: text(agent.call("files_read_text_file", path=str(private / "a"))) == "mine")
        for path in (str(private / "a"), "new"):
            assert data(agent.call("files_write_file", path=path, content="x"))["status"] == "held"
    for stranger in [other] if opted_in else [other, agent]:
        assert text(stranger.call("files_read_text_file", path=str(private / "a"))).startswith("Access denied")
