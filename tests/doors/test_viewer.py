import asyncio
from contextlib import asynccontextmanager

import pytest

from checkrein.errors import ResultUnknown, Unavailable
from checkrein.viewer.dialogs import Prompt, Sheet
from checkrein.viewer.viewer import Viewer
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, ASK, VIEWER, refused

pytestmark = pytest.mark.anyio


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


class Terminal:
    def __init__(self, pilot):
        self.app, self.press = pilot.app, pilot.press

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        for _ in range(400):
            if condition():
                return
            await asyncio.sleep(0.05)
        pytest.fail(self.text)

    async def sees(self, phrase):
        await self.until(lambda: phrase in self.text)

    async def confirm(self, key):
        await self.press(key)
        await self.until(lambda: isinstance(self.app.screen, Sheet) and "Yes" in self.text)
        await self.press("y")


@asynccontextmanager
async def opened(site, person=ADMIN):
    async with Viewer(site.app, person).run_test(size=(80, 24), notifications=True) as pilot:
        terminal = Terminal(pilot)
        await terminal.sees("Agent changes are")
        yield terminal


async def test_changes_arrive_live_and_the_cursor_stays_on_its_change(site):
    site.set_override(70)
    async with opened(site) as terminal:
        await terminal.sees("Set the cpu")
        site.create_rule("[b]Lag[/]")
        await terminal.sees('"[b]Lag[/]"')
        await terminal.press("enter")
        await terminal.sees("Before")
        await terminal.press("escape")
        await terminal.confirm("u")
        await terminal.sees("Redo")
        assert (site.overrides(), len(site.rules())) == ([], 1)
        await terminal.confirm("r")
        await terminal.until(site.overrides)


async def test_a_change_without_evidence_shows_none(site):
    site.create_mute()
    site.sql("UPDATE changes SET evidence = NULL")
    async with opened(site) as terminal:
        await terminal.sees("Enter opens it")
        assert "Evidence" not in terminal.text


async def test_undo_is_offered_only_where_it_can_work(site):
    site.create_mute()
    site.create_rule()
    site.sql("UPDATE changes SET result = 'running' WHERE kind = 'custom_rule'")
    async with opened(site) as terminal:
        await terminal.sees("result unknown")
        await terminal.sees("Rewind")
        assert "Undo" not in terminal.text
        await terminal.press("down")
        await terminal.sees("Undo")


async def test_a_merge_is_offered_when_it_would_work(site):
    mute_id = site.edit("create_mute_rule", server_name="db1")["mute_rule"]["id"]
    site.call("update_mute_rule", id=mute_id, enabled=False)
    site.edit("update_mute_rule", id=mute_id, reason="Mine.")
    async with opened(site) as terminal:
        await terminal.sees("Undo")
        await terminal.confirm("u")
        await terminal.until(lambda: site.mutes()[0]["enabled"])
    assert site.mutes()[0]["reason"] == "Mine."


async def test_held_calls_are_approved_and_denied(site):
    site.configure(ASK)
    site.create_mute()
    site.create_rule()
    async with opened(site) as terminal:
        await terminal.press("2")
        await terminal.sees("undoable")
        await terminal.confirm("a")
        await terminal.sees("1 waiting")
        await terminal.press("d")
        await terminal.until(lambda: isinstance(terminal.app.screen, Prompt))
        await terminal.press(*"squad", "enter")
        await terminal.until(lambda: not site.overview()["held"])
    assert [(one["result"], one["message"]) for one in site.changes()] == [("done", None), ("denied", "squad")]
    assert site.overview()["enabled"] is True


async def test_rewind_and_both_switches_work_by_key(site):
    site.create_mute()
    site.create_rule()
    async with opened(site) as terminal:
        await terminal.sees("Rewind")
        await terminal.confirm("w")
        await terminal.sees("Undid 2 changes")
        await terminal.press("escape", "s")
        await terminal.sees("switched OFF")
        with refused("actions_off"):
            site.create_mute()
        await terminal.press("3")
        await terminal.sees("actions_off")
        await terminal.press("4")
        await terminal.sees("no limits")
        await terminal.press("s")
        await terminal.until(lambda: site.overview()["switch"]["agents_off"])


async def test_times_sort_as_times(site):
    for name, time in [("Older", "2029-12-31T23:59:59.000000"), ("Newer", "2030-01-01T00:00:00.500000")]:
        site.sql(f"UPDATE changes SET at = '{time}+00:00' WHERE id = {site.create_rule(name)['change_id']}")
    async with opened(site) as terminal:
        await terminal.until(lambda: 0 <= terminal.text.find("Newer") < terminal.text.find("Older"))
        await terminal.press("t")
        await terminal.until(lambda: terminal.text.find("Older") < terminal.text.find("Newer"))


async def test_a_read_only_login_has_no_write_controls(site):
    site.create_mute()
    before = site.dump()
    async with opened(site, VIEWER) as terminal:
        await terminal.sees("list-only")
        await terminal.sees("Quit")
        await terminal.press("u", "y", "s", "w", "y")
        assert not [control for control in ("Undo", "Switch", "Rewind") if control in terminal.text]
    assert site.dump() == before


async def test_an_agents_changes_are_rewound_since_a_time(site):
    site.create_mute(agent="an-agent-with-a-very-long-name-that-fills-a-line")
    async with opened(site) as terminal:
        await terminal.sees("an-agent-with…  done    Created the mute")
        await terminal.press("4", "w")
        await terminal.sees("since when?")
        await terminal.press("1", "h")
        await terminal.confirm("enter")
        await terminal.until(lambda: not site.mutes())


async def test_rows_are_a_table_that_is_paged(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE t (id {id}, place integer)", ["t"])
    shop.run(f"INSERT INTO t VALUES {', '.join(f'({number}, {number})' for number in range(60))}")
    shop.execute("UPDATE t SET place = place + 100")
    async with opened(site) as terminal:
        await terminal.sees("t: 60 updated")
        await terminal.press("enter")
        await terminal.sees("0 → 100")
        await terminal.press("m")
        await terminal.sees("59 → 159")


async def test_cells_are_whole_even_if_drawn_the_moment_they_arrive(site):
    site.create_mute()
    async with opened(site) as terminal:
        await terminal.sees("Rewind")
        changes = terminal.app.query_one("#changes-list")
        changes.show([changes.items[0] | {"agent": "a-long-name"}], oldest_first=False)
        assert "a-long-name" in changes.render_line(1).text


async def test_new_rows_are_offered_to_someone_who_has_moved_down_the_list(site):
    site.set_override(70)
    site.create_mute()
    async with opened(site) as terminal:
        await terminal.sees("Set the cpu")
        await terminal.press("down")
        site.create_rule()
        await terminal.sees("new rows: press n")
        assert "Lag" not in terminal.text
        await terminal.press("n")
        await terminal.sees("Lag")


async def test_the_switch_works_over_a_sheet_and_its_failure_says_that_agents_are_on(site, monkeypatch):
    def fail(*_, **__):
        raise Unavailable("The store is busy.")

    site.create_mute()
    async with opened(site) as terminal:
        with monkeypatch.context() as broken:
            broken.setattr(type(site.app.switch), "set", fail)
            await terminal.press("s")
            await terminal.sees("still ON")
            assert "still ON" in site.cli("switch", "off", status=4).output
        await terminal.press("enter")
        await terminal.sees("Switch off")
        await terminal.press("s")
        await terminal.until(lambda: not site.overview()["enabled"])


def test_a_switch_whose_commit_was_lost_is_not_said_to_have_stayed(site, monkeypatch):
    def fail(*_, **__):
        raise ResultUnknown("The connection was lost.")

    monkeypatch.setattr(type(site.app.switch), "set", fail)
    assert "may still be ON. The connection was lost." in site.cli("switch", "off", status=4).output


async def test_a_search_narrows_the_lists_and_a_refusal_shows_what_was_tried(site):
    site.create_mute(server_name="db1")
    site.set_override(70, server="web2")
    with refused("not_found"):
        site.call("delete_mute_rule", id="db1", evidence="It is stale.")
    async with opened(site) as terminal:
        await terminal.sees("Set the cpu")
        await terminal.press("slash")
        await terminal.until(lambda: isinstance(terminal.app.screen, Prompt))
        await terminal.press(*"db1", "enter")
        await terminal.sees("searching for db1")
        assert "Created the mute" in terminal.text
        assert "Set the cpu" not in terminal.text
        await terminal.press("3")
        await terminal.sees("not_found")
        await terminal.press("enter")
        await terminal.sees("It is stale.")


async def test_a_change_with_a_conflict_is_undone_in_part(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id}, price integer)", ["products"])
    shop.run("INSERT INTO products VALUES (1, 10), (2, 20)")
    change = shop.execute("UPDATE products SET price = 0")
    shop.run("UPDATE products SET price = 5 WHERE id = 2")
    async with opened(site) as terminal:
        await terminal.confirm("u")
        await terminal.sees("partly undone")
    assert [record["now"]["price"] for record in site.show(change)["records"]] == [10, 5]


async def test_the_list_ends_at_a_time_and_a_run_is_rewound_from_a_change(site):
    site.create_mute()
    site.create_rule()
    last = site.show(site.set_override(70))
    async with opened(site) as terminal:
        await terminal.sees("Set the cpu")
        as_shown = last["at"].replace("T", " ").removesuffix("Z")
        for typed, answer in [("noon", "Until takes a time in UTC"), (as_shown, f"until {as_shown[:19]} UTC")]:
            await terminal.press("b")
            await terminal.until(lambda: isinstance(terminal.app.screen, Prompt))
            terminal.app.screen.query_one("Input").value = typed
            await terminal.press("enter")
            await terminal.sees(answer)
        assert "Set the cpu" not in terminal.text
        await terminal.confirm("f")
        await terminal.until(lambda: not site.rules())
    assert (len(site.mutes()), site.overrides()) == (1, [])
