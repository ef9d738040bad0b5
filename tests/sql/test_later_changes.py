"""A refused undo names the later changes to the same records."""

import pytest

from checkrein.changes.compare import ChangedSince
from checkrein.changes.undo import later_changes
from checkrein.errors import Unavailable
from tests.support.shops import SQLiteShop
from tests.support.site import ASK


@pytest.fixture
def shop(site):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE t (id integer PRIMARY KEY, a, b); INSERT INTO t VALUES (1, 0, 0), (2, 0, 0)", ["t"])
    return shop


def refusal(reverse, change, **options):
    with pytest.raises(ChangedSince) as caught:
        reverse(change, **options)
    return caught.value.message


def test_later_changes_are_named_in_the_order_in_which_they_can_be_undone(shop, site):
    shop.execute("UPDATE t SET a = 9")
    first = shop.execute("UPDATE t SET a = 1 WHERE id = 1")
    second, third = shop.execute("UPDATE t SET a = 2"), shop.execute("UPDATE t SET a = 3", agent="ops")
    shop.execute("INSERT INTO t VALUES (3, 0, 0)")
    assert refusal(site.undo, first).endswith(
        f"including {third['change_id']} by ops and {second['change_id']} by triage. Undo those first, in that order."
    )
    site.undo(third)
    assert refusal(site.undo, first, dry_run=True).endswith(
        f"is kept. Change {second['change_id']}, by triage, touched the same record later. Undo that first."
    )
    site.undo(second)
    shop.run("UPDATE t SET a = 4")
    assert refusal(site.undo, first).endswith("is kept.")


def test_a_call_counts_from_when_it_took_effect(shop, site):
    shop.configure(ASK)
    approved_later = shop.execute("UPDATE t SET a = 2 WHERE id = 1")
    shop.configure()
    first = shop.execute("UPDATE t SET a = 1 WHERE id = 1")
    shop.configure(ASK)
    shop.execute("UPDATE t SET a = 3 WHERE id = 1")
    shop.run("UPDATE t SET a = 0")
    assert refusal(site.undo, first).endswith("is kept.")
    site.approve(approved_later)
    assert f"Change {approved_later['change_id']}, by triage" in refusal(site.undo, first)


@pytest.mark.parametrize("edit_comes", ["between", "last"])
def test_nobody_is_told_to_undo_a_change_if_an_outside_edit_would_still_be_in_the_way(shop, site, edit_comes):
    first = shop.execute("UPDATE t SET a = 1 WHERE id = 1")
    if edit_comes == "between":
        shop.run("UPDATE t SET a = 5")
    shop.execute("UPDATE t SET b = 1 WHERE id = 1")
    shop.run("UPDATE t SET a = 5")
    assert refusal(site.undo, first).endswith("touched the same record later.")


def test_a_redo_names_what_came_after_the_undo(shop, site):
    first = shop.execute("UPDATE t SET a = 1")
    site.undo(first)
    later = shop.execute("UPDATE t SET a = 2")
    assert f"Change {later['change_id']}, by triage, touched at least one of the same" in refusal(site.redo, first)


def test_a_partly_undone_change_is_named_only_for_the_records_that_it_still_holds(shop, site):
    one, two = (shop.execute(f"UPDATE t SET a = 1 WHERE id = {id_}") for id_ in (1, 2))
    later = shop.execute("UPDATE t SET a = 2")
    shop.run("UPDATE t SET a = 3 WHERE id = 2")
    site.undo(later, skip_conflicts=True)
    shop.run("UPDATE t SET a = 3 WHERE id = 1")
    assert refusal(site.undo, one).endswith("is kept.")
    assert f"Change {later['change_id']}, by triage" in refusal(site.undo, two)


def test_nobody_is_told_to_undo_a_change_that_a_merge_would_keep(shop, site):
    first, later = shop.execute("UPDATE t SET a = 1"), shop.execute("UPDATE t SET b = 1")
    said = refusal(site.undo, first)
    assert "under ignore" not in said
    assert (f"Change {later['change_id']}," in said, "Undo that" in said, said.endswith("--merge")) == (
        True,
        False,
        True,
    )


def test_records_whose_keys_are_masked_alike_are_told_apart(lite):
    lite.create("CREATE TABLE t (id text PRIMARY KEY, a)", ["t"])
    mine, other = (f"ghp_{letter * 36}" for letter in "ab")
    first = lite.execute(f"INSERT INTO t VALUES ('{mine}', 1)")
    lite.execute(f"INSERT INTO t VALUES ('{other}', 1)")
    lite.run("UPDATE t SET a = 2")
    assert "Change" not in refusal(lite.site.undo, first)
    later = lite.execute(f"UPDATE t SET a = 3 WHERE id = '{mine}'")
    said = refusal(lite.site.undo, first)
    assert (f"Change {later['change_id']}, by triage" in said, mine in said) == (True, False)


def test_a_large_conflict_takes_few_lookups(shop, site, monkeypatch):
    shop.run(
        "WITH RECURSIVE n(i) AS (SELECT 3 UNION SELECT i + 1 FROM n LIMIT 2500) INSERT INTO t SELECT i, 0, 0 FROM n"
    )
    first, later = shop.execute("UPDATE t SET a = 1 WHERE id > 2000"), shop.execute("UPDATE t SET a = 2")
    lookups, matches = [], later_changes.matches
    monkeypatch.setattr(later_changes, "matches", lambda *asked: lookups.append(asked) or matches(*asked))
    assert f"Change {later['change_id']}, by triage" in refusal(site.undo, first)
    assert len(lookups) == 20


def test_the_refusal_stands_if_the_history_cannot_be_read(shop, site, monkeypatch):
    def fail(*_asked):
        raise Unavailable("The store is gone.")

    first, _later = shop.execute("UPDATE t SET a = 1"), shop.execute("UPDATE t SET a = 2")
    monkeypatch.setattr(later_changes, "matches", fail)
    assert refusal(site.undo, first).endswith("is kept.")
