"""A secret that is masked in a record isn't left in clear in the call beside it."""

import json

import pytest

from checkrein.journal import journal
from checkrein.redaction import KnownSecrets
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, ASK, VIEWER

SECRET = "plum-tree-8841"
TABLE = "CREATE TABLE users (id integer PRIMARY KEY, password text, env text); INSERT INTO users VALUES (1, 0, 0);"


def all_that_a_viewer_sees(site):
    shown = [site.overview(), list(site.app.export())]
    return json.dumps(shown + [site.app.details.show(VIEWER, change["id"]) for change in site.changes()])


@pytest.mark.parametrize("policy", ["", ASK, '[[policy]]\ndecision = "deny"\nmin_records = 1\n'])
@pytest.mark.parametrize(
    "statement",
    [
        f"INSERT INTO users (id, password) VALUES (2, '{SECRET}')",
        f"UPDATE users SET (password, env) = ('{SECRET}', 'd')",
        f"UPDATE users SET env = 'STRIPE_KEY=' || '{SECRET}'",
        f"UPDATE users SET env = 'password: two {SECRET}'",
    ],
)
def test_it_is_hidden_in_the_statement_and_the_evidence(sqlite_site, statement, policy):
    site, shop = sqlite_site, SQLiteShop(sqlite_site)
    shop.create(TABLE, ["users"])
    shop.configure(policy)
    evidence = f"They asked for two {SECRET}."
    if "deny" in policy:
        with shop.untouched("not_allowed"):
            shop.execute(statement, evidence=evidence)
    else:
        answer = shop.execute(statement, evidence=evidence)
        if policy:
            site.approve(answer)
        assert SECRET in str(shop.dump())
        site.undo(answer)
    assert SECRET not in all_that_a_viewer_sees(site) + site.dump()


def test_it_is_hidden_in_an_entry_that_the_first_release_wrote_in_clear(sqlite_site, monkeypatch):
    site, shop = sqlite_site, SQLiteShop(sqlite_site)
    shop.create(TABLE, ["users"])
    with monkeypatch.context() as as_then:
        as_then.setattr(journal, "HEADER_VERSION", 1)
        as_then.setattr(KnownSecrets, "hide", lambda _, text: text)
        change = shop.execute(f"INSERT INTO users (id, password) VALUES (2, '{SECRET}')")
    assert SECRET in str(site.sql("SELECT data FROM journal_pages"))
    assert SECRET not in json.dumps([list(site.app.export()), site.show(change)["arguments"]])


def test_a_secret_that_the_first_release_left_in_a_summary_isnt_indexed(sqlite_site, monkeypatch):
    with monkeypatch.context() as as_then:
        as_then.setattr(journal, "HEADER_VERSION", 1)
        as_then.setattr(journal, "concealed_details", lambda details, _: details | {"summary": "Set token=zanzibar"})
        change = sqlite_site.create_mute()
    for step in (sqlite_site.app.reindex, lambda: sqlite_site.app.corrections.erase(ADMIN, change["change_id"])):
        step()
        assert (len(sqlite_site.changes(search="token")), sqlite_site.changes(search="zanzibar")) == (1, [])
