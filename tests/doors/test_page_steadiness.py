"""The page does what the operator meant, and says what happened."""

import pytest
from playwright.sync_api import expect

from checkrein.errors import Refused, Unavailable
from checkrein.targets.sql.target import Databases
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, ASK, alert

PHONE = {"viewport": {"width": 360, "height": 740}}


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


def poll(page):
    """As when someone comes back to the tab, which saves waiting for the timer."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def aim(page, button):
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place)
    return place


def button_at(page, place):
    return page.evaluate("([x, y]) => document.elementFromPoint(x, y).closest('button')?.id", list(place))


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_the_switch_stays_in_view_and_a_second_press_leaves_it_off(site, open_page, screen):
    for value in range(20):
        site.set_override(value)
    page = open_page(**screen)
    page.evaluate("scrollTo(0, 1000)")
    off = page.get_by_role("button", name="Switch off")
    expect(off).to_be_in_viewport()
    place = aim(page, off)
    page.mouse.click(*place)
    expect(page.get_by_role("button", name="Switch on")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Switch on")).to_be_enabled()
    with page.expect_response("**/switch"):
        page.mouse.click(*place)
    assert site.overview()["enabled"] is False


def test_a_press_that_waits_or_fails_says_that_agents_are_still_on(site, open_page):
    page = open_page()
    waiting = []
    page.route("**/switch", lambda route: waiting.append(route))
    page.get_by_role("button", name="Switch off").click()
    expect(page.get_by_text("Switching off… Agent changes are still ON")).to_be_in_viewport()
    waiting[0].fulfill(status=503, json=Unavailable("The store is busy.").as_json("error"))
    failure = page.get_by_text("Agent changes are still ON: the switch didn't move. The store is busy.")
    expect(failure).to_be_in_viewport()
    site.app.switch.set(ADMIN, enabled=False)
    poll(page)
    expect(failure).to_have_count(0)


def test_every_click_undoes_the_change_aimed_at_while_an_agent_writes(site, open_page):
    ids = [site.set_override(1, server=f"db{number}")["change_id"] for number in range(4)]
    page = open_page()
    for turn, change_id in enumerate(ids, 1):
        place = aim(page, page.locator(f"#undo-{change_id}"))
        page.mouse.down()
        for number in range(20):
            site.set_override(1, server=f"new{turn}-{number}")
        poll(page)
        expect(page.get_by_role("button", name="Show")).to_contain_text(f"{min(20 * turn, 50)} ")
        page.mouse.up()
        expect(page.locator(f"#change-{change_id}")).to_contain_text("undone by")
        assert button_at(page, place) is None
    assert [one["id"] for one in site.changes(limit=100) if one["undone_by"]] == ids[::-1]
    page.get_by_role("button", name="Show 50 or more new").click()
    expect(page.get_by_role("listitem").first).to_contain_text("new4-19")
    expect(page.get_by_role("listitem")).to_have_count(50)


def test_what_grows_above_the_pointer_moves_nothing_under_it(site, open_page):
    aimed = site.create_mute()["change_id"]
    site.set_override(70)
    page = open_page()
    page.get_by_text("Before, after and now").first.click()
    expect(page.get_by_role("cell", name="70").first).to_be_visible()
    button = page.locator(f"#undo-{aimed}")
    aim(page, button)
    was = button.bounding_box()
    site.app.switch.set(ADMIN, enabled=False, agent="triage")
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=90)
    site.send_alerts(alert())
    poll(page)
    for text in ("changed since", "Switched off:", "1 alert muted"):
        expect(page.get_by_text(text)).to_be_visible()
    assert button.bounding_box() == pytest.approx(was, abs=1)


def test_a_page_that_nobody_is_using_takes_new_rows_by_itself(site, open_page):
    site.create_mute()
    page = open_page()
    site.create_rule()
    poll(page)
    expect(page.get_by_role("listitem").first).to_contain_text("Lag")


def test_an_approval_moves_no_other_button_under_the_pointer(site, open_page):
    site.configure(ASK)
    site.create_mute()
    first = site.create_rule()["change_id"]
    page = open_page()
    page.goto("/held")
    expect(page.locator("details table")).to_have_count(2)
    place = aim(page, page.locator(f"#approve-{first}"))
    page.locator(f"#approve-{first}").click()
    expect(page.locator(f"#change-{first}")).to_contain_text("Approved by operator")
    assert button_at(page, place) is None


@pytest.fixture
def shop(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id}, price integer)", ["products"])
    shop.run(f"INSERT INTO products VALUES {', '.join(f'({n}, {n + 100})' for n in range(190))}")
    return shop


def test_a_held_statements_card_has_the_statement_and_its_totals_and_stays_if_it_fails(shop, open_page, monkeypatch):
    def fail(*_):
        raise Refused("constraint", "The disk is full.")

    shop.configure(ASK)
    sql = "UPDATE products SET price = CASE WHEN id < 10 THEN price - 1 ELSE 0 END"
    shop.execute(sql)
    page = open_page()
    card = page.get_by_role("listitem")
    for path in ("/", "/held"):
        page.goto(path)
        expect(card.get_by_text(sql)).to_be_visible()
        expect(card.get_by_text("set to 0 in 180")).to_be_visible()
    monkeypatch.setattr(Databases, "apply", fail)
    card.get_by_role("button", name="Approve").click()
    expect(card.locator(".badge.failed")).to_have_text("failed")
    expect(card.get_by_role("alert")).to_contain_text("Your approval changed nothing. The disk is full.")


def test_a_denial_that_comes_too_late_says_that_the_call_ran(site, open_page):
    site.configure(ASK)
    held = site.create_mute()
    page = open_page()
    page.goto("/held")
    page.route("**/deny", lambda route: (site.approve(held), route.continue_()))
    page.get_by_role("button", name="Deny").click()
    card = page.get_by_role("listitem").first
    expect(card).to_contain_text("Approved by")
    expect(card.get_by_role("alert")).to_contain_text("Not denied. Call 1 was already approved")


def test_a_rewind_that_stops_says_so_and_can_go_on(shop, open_page, monkeypatch):
    shop.execute("UPDATE products SET price = 1 WHERE id = 1")
    shop.site.create_mute()
    page = open_page()
    page.goto("/rewind?agent=triage&since=1h")
    restore = Databases.restore

    def fail(target, expected, wanted, scope):
        if scope.change_id and not scope.rehearsal:
            raise Unavailable("The database is down.")
        return restore(target, expected, wanted, scope)

    with monkeypatch.context() as broken:
        broken.setattr(Databases, "restore", fail)
        page.get_by_role("button", name="Rewind").click()
        expect(page.get_by_role("alert")).to_contain_text("with 1 of 2 undone")
        expect(page.get_by_role("heading", name="Would undo 1 change.")).to_be_visible()
    page.get_by_role("button", name="Rewind").click()
    expect(page.get_by_role("heading", name="Undid 1 change.")).to_be_visible()
    assert all(change["undone_by"] for change in shop.site.changes())


def test_a_refusal_and_its_merge_button_go_when_they_stop_being_true(site, open_page):
    mute_id = site.edit("create_mute_rule", server_name="db1")["mute_rule"]["id"]
    site.call("update_mute_rule", id=mute_id, enabled=False)
    site.edit("update_mute_rule", id=mute_id, reason="Mine.")
    page = open_page()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Merge")).to_be_visible()
    site.edit("update_mute_rule", id=mute_id, reason=None)
    poll(page)
    expect(page.get_by_role("button", name="Merge")).to_have_count(0)
    expect(page.get_by_text("Not undone")).to_have_count(0)
