"""Finding changes by their words, and following one record through them."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from checkrein.changes.history.selection import Selection
from checkrein.changes.search.indexing import index_backlog
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, ASK, VIEWER, refused


@pytest.fixture(params=["in the backlog", "indexed"])
def site(site, request, monkeypatch):
    """Each search gives the same, whether or not its entries have been indexed."""
    if request.param == "indexed":
        read = site.app.store.read

        def read_once_indexed():
            with monkeypatch.context() as meanwhile:
                meanwhile.setattr(site.app.store, "read", read)
                index_backlog(site.app.store)
            return read()

        monkeypatch.setattr(site.app.store, "read", read_once_indexed)
    return site


def found(site, search, **selection):
    return [change["id"] for change in site.changes(search=search, **selection)]


def history(site, answer, **paging):
    return site.app.current().histories.page(VIEWER, site.show(answer)["records"][0]["record_id"], **paging)


def test_a_change_is_found_by_its_words_and_by_names_before_and_after(site):
    mute = site.edit("create_mute_rule", server_name="payments-3", metric_name="DiskFull")["mute_rule"]
    widened = site.call("update_mute_rule", id=mute["id"], server_name=None, evidence="Café's 磁盘已满 noise")
    deleted = site.call("delete_mute_rule", id=site.edit("create_mute_rule", server_name="db-7")["mute_rule"]["id"])
    other = site.set_override(3, server="payments-4", agent="other")
    widened, deleted, other = (answer["change_id"] for answer in (widened, deleted, other))
    assert site.show({"change_id": widened})["summary"] == "Widened the mute from payments-3 to every server"
    for search, ids in {
        "payments-3": [widened],
        "PAYMENTS": [other, widened],
        "cafe diskfull": [widened],
        "磁盘": [widened],
        mute["id"]: [widened],
        "db-7": [deleted],
        "payments db-7": [],
        "paym": [],
        '"payments*" OR (x': [],
    }.items():
        assert found(site, search) == ids, search
    assert found(site, "payments", agent="other") == found(site, "payments", kind="threshold_override") == [other]
    assert found(site, "payments", result="held") == []
    first = site.overview(search="payments", limit=1)
    assert found(site, "payments", cursor=first["next_cursor"]) == [widened]


@pytest.mark.parametrize("search", ["*", " ", "a " * 300])
def test_a_search_without_words_or_with_too_many_is_bad_input(search):
    with refused("invalid", "search"):
        Selection(search=search)


def test_until_ends_a_period_in_every_door(sqlite_site):
    site = sqlite_site
    first, second = site.set_override(1), site.create_mute()
    until = site.show(second)["at"]
    asked = site.http("viewer").get("/api/agent-changes", params={"until": until, "search": " noisy "}).json()
    for listed in (asked, site.cli_json("changes", "--until", until, "--search", "noisy")):
        assert [change["id"] for change in listed["changes"]] == [first["change_id"]]
    assert site.changes(until=datetime.now(UTC) - timedelta(hours=1)) == []
    assert len(site.changes(until=datetime.now(UTC) + timedelta(hours=1))) == 2
    assert "until" in site.cli("changes", "--until", "soon", status=2).output


def test_any_row_of_a_large_change_is_found_and_has_a_history(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE products (id {id}, name text, price integer)", ["products"])
    shop.run(f"INSERT INTO products VALUES {', '.join(f'({n}, {n + 5000}, 7)' for n in range(1200))}")
    change = shop.execute("UPDATE products SET price = 8")
    assert found(site, "products 1150") == found(site, "update 6150 noisy") == [change["change_id"]]
    assert found(site, "products 1250") == []
    services = site.app.current()
    page = services.details.show(VIEWER, change["change_id"], limit=1, cursor="1", search="615")
    assert (page["found_count"], page["previous_cursor"], page["next_cursor"]) == (11, "0", "2")
    [row] = services.details.show(VIEWER, change["change_id"], search="6150")["records"]
    site.undo(change)
    events = services.histories.page(VIEWER, row["record_id"])["events"]
    assert [(one["event"], one["record"]["key"]["id"], one["record"]["after"]["price"]) for one in events] == [
        ("undone", 1150, 7),
        ("done", 1150, 8),
    ]


def test_secrets_are_neither_indexed_nor_found_among_records(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE users (id {id}, name text, password text)", ["users"])
    change = shop.execute("INSERT INTO users VALUES (1, 'ann', 'tr0ub4dor')")
    assert (found(site, "ann"), found(site, "tr0ub4dor")) == ([change["change_id"]], [])
    assert site.app.current().details.show(ADMIN, change["change_id"], search="tr0ub")["records"] == []
    assert "tr0ub4dor" not in site.dump()


def test_erasure_and_retention_clear_the_index(site):
    change = site.create_mute(reason="zanzibar", evidence="It was quixotic.")
    site.undo(change)
    record = site.show(change)["records"][0]["record_id"]
    assert found(site, "zanzibar") == [change["change_id"]]
    site.app.corrections.erase(ADMIN, change["change_id"])
    assert (found(site, "zanzibar"), found(site, "quixotic")) == ([], [change["change_id"]])
    assert site.app.current().histories.page(VIEWER, record)["events"] == []
    assert "nzibar" not in site.dump() + repr(site.app.current().details.show(ADMIN, change["change_id"], search="a"))
    if site.app.store.engine.name == "sqlite":
        assert b"nzibar" not in Path(site.app.store.location).read_bytes()
    site.app.retention.prune("person:operator", datetime.now(UTC) + timedelta(seconds=5))
    assert found(site, "quixotic") == []
    assert "uixotic" not in site.dump()


def test_a_refusal_is_found_and_shows_what_was_tried(site):
    site.configure('[[policy]]\ndecision = "deny"\n')
    with refused("not_allowed"):
        site.create_mute(server_name="payments-3", reason="password=hunter2", evidence="It flaps.")
    [refusal] = site.overview(search="payments-3")["refusals"]
    assert (refusal["evidence"], refusal["arguments"]["server_name"]) == ("It flaps.", "payments-3")
    assert "hunter2" not in repr(refusal)
    assert site.overview(search="payments-4")["refusals"] == []


def test_a_change_and_its_record_each_have_a_history(site):
    mute_id = site.edit("create_mute_rule", server_name="db1")["mute_rule"]["id"]
    site.configure(ASK)
    change = site.call("update_mute_rule", id=mute_id, enabled=False)
    site.approve(change)
    site.edit("update_mute_rule", id=mute_id, reason="Mine.")
    site.undo(change, merge=True)
    site.redo(change)
    assert [(one["event"], one["by"], one["merged"]) for one in site.show(change)["history"]] == [
        ("held", "agent:triage", False),
        ("approved", "person:operator", False),
        ("undone", "person:operator", True),
        ("redone", "person:operator", False),
    ]
    first = history(site, change, limit=3)
    events = first["events"] + history(site, change, cursor=first["next_cursor"])["events"]
    assert [one["event"] for one in events] == ["redone", "undone", "person_edited", "done", "person_edited"]


def test_a_persons_edit_can_be_undone_and_stays_off_the_list(site):
    change = site.set_override(70)
    for value in (80, 90):
        site.edit("set_alert_threshold_override", key="cpu", server="db1", value=value)
    last, earlier, agents = (event["seq"] for event in history(site, change)["events"])
    undo = site.app.current().edit_undo.undo
    for code, person, edit in [
        ("changed_since", ADMIN, earlier),
        ("not_found", ADMIN, agents),
        ("forbidden", VIEWER, last),
    ]:
        with refused(code):
            undo(person, edit)
    undo(ADMIN, last)
    undo(ADMIN, earlier)
    assert (site.overrides()[0]["value"], len(site.changes())) == (70, 1)
    assert site.app.verify().problem is None


@pytest.mark.parametrize(
    ("edit", "summary"),
    [
        ({"metric_name": "Lag"}, "Narrowed the mute from every alert to Lag"),
        ({"server_name": "db2"}, "Moved the mute from db1 to db2"),
        ({"patterns": {"env": "s"}}, 'Widened the mute from env containing "st" to env containing "s"'),
        (
            {"patterns": None, "expires_at_utc": None},
            'Widened the mute from env containing "st" to any env, and made it permanent',
        ),
        ({"expires_at_utc": "2091-01-01T00:00:00Z"}, "Extended the mute where"),
    ],
)
def test_a_summary_says_what_happened(sqlite_site, edit, summary):
    fields = {"server_name": "db1", "patterns": {"env": "st"}, "expires_at_utc": "2090-01-01T00:00:00Z"}
    mute = sqlite_site.edit("create_mute_rule", **fields)["mute_rule"]
    assert sqlite_site.show(sqlite_site.call("update_mute_rule", id=mute["id"], **edit))["summary"].startswith(summary)


@pytest.mark.parametrize("store_url", ["postgresql"], indirect=True)
def test_an_erasure_leaves_no_sample_in_the_statistics_of_postgresql(site):
    change = site.create_mute(reason="zanzibar")
    site.set_override(1)
    site.app.tidy()
    sampled = "SELECT count(*) FROM pg_stats s WHERE tablename <> 'alert_settings' AND s::text ~ 'zanzibar'"
    site.sql("ANALYZE")
    assert site.sql(sampled) != [(0,)]
    assert "VACUUM FULL" in site.app.corrections.erase(ADMIN, change["change_id"])["message"]
    assert site.sql(sampled) == [(0,)]
