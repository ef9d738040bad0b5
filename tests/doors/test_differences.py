"""Whatever changes, people are shown that it does, and where."""

import json
import random

import pytest
from rich.console import Console

from checkrein.changes.records.describing import describe_record
from checkrein.journal.records import Shape
from checkrein.presentation.matching import differences
from checkrein.terminal.records import records_view
from tests.support.shops import SQLiteShop
from tests.support.site import ASK

NOTE = Shape("note", key=("name",), fields=("body",))
LONG = "word " * 1000


def shown(before, after, *now):
    current = {NOTE: {("a",): [now[0]]}} if now else None
    record = describe_record(NOTE, (("a",), [before], [after]), current)
    console = Console(width=100_000)
    with console.capture() as captured:
        console.print(records_view({"records": [record], "is_preview": False}))
    return captured.get(), json.dumps(record)


def test_a_changed_password_is_placed_and_not_revealed():
    env = "HOST=db\nAPI_TOKEN=same-token-1\nDB_PASSWORD={}\nPORT=1\n"
    text, answer = shown(env.format("hunter2"), env.format("hunter3"))
    assert "-DB_PASSWORD=••••\n  +DB_PASSWORD=••••\n  @@ the masked secret on line 3 is different" in text
    assert "   API_TOKEN=••••" in text
    assert "hunter" not in text + answer


def test_a_changed_secret_shows_beside_other_changes_and_after_a_key_of_many_lines():
    key = "-----BEGIN PRIVATE KEY-----\nAAAA\nBBBB\n-----END PRIVATE KEY-----\n"
    text, _ = shown(f"a\n{key}password=one1\n", f"new\na\n{key}password=two2\n")
    assert "+new" in text
    assert "+password=••••" in text
    assert text.count("is different") == 1


@pytest.mark.parametrize(
    ("before", "after", "phrase"),
    [
        ("postgres://me:one1@old/db", "postgres://me:two2@new/db", "the masked secret is different"),
        ({"auth": {"password": "one1"}}, {"auth": {"password": "two2"}}, "secret at auth.password is different"),
        (f"{LONG}old {LONG}\n", f"{LONG}new {LONG}\n", "word new word"),
        (f"{LONG}old", f"{LONG}new", "4,880 unchanged characters"),
        (f"a {LONG}b {LONG}c", f"x {LONG}y {LONG}z", "word y word"),
        ("x" * 5000 + "0" + "x" * 5000, "x" * 5000 + "1" + "x" * 5000, "1xxx"),
        ("a\n", "a \n", "+a·"),
        ("a\n\tb\n", "a\n b\n", "-⇥b"),
        ("a\n", "a\r\n", "+a␍"),
        ("a\n", "a", "no newline at the end"),
        ("admin", "admin ", "admin·"),
        ("admin", "ad\u200bmin", "ad⟨U+200B⟩min"),
        ("a b", "a\u00a0b", "a⟨U+00A0⟩b"),
        ("caf\u00e9", "cafe\u0301", "caf⟨U+00E9⟩"),
        (1, "1", '"1"'),
        (None, "", "empty"),
    ],
    ids=range(16),
)
def test_a_difference_that_is_easy_to_miss_is_shown(before, after, phrase):
    text, answer = shown(before, after)
    assert phrase in text
    assert "two2" not in text + answer


def test_a_secret_that_someone_changed_since_is_placed():
    text, _ = shown("a\npassword=one1\n", "b\npassword=one1\n", "b\npassword=two2\n")
    change, since = text.split("body, changed since")
    assert "is different" not in change
    assert "the masked secret on line 2 is different" in since


def test_changes_at_both_ends_of_a_long_file_are_both_shown():
    lines = "".join(f"line {number}\n" for number in range(20_000))
    text, _ = shown(f"top\n{lines}end\n", f"TOP\n{lines}END\n")
    assert "+TOP" in text
    assert "+END" in text
    assert len(text.splitlines()) < 30


def test_a_diff_that_is_cut_says_how_far_the_changes_go():
    text, _ = shown("a\n" * 3000 + "end\n", "b\n" * 3000 + "end\n")
    assert "The changes go on as far as line 3,000" in text


@pytest.mark.parametrize("seed", range(10))
def test_the_differences_turn_the_old_into_the_new(seed):
    chance = random.Random(seed)
    old = [chance.randrange(10 ** (seed % 4 + 1)) for _ in range(chance.randrange(3000))]
    new = list(old)
    for _ in range(8):
        at = chance.randrange(len(new) + 1)
        new[at : at + chance.choice([0, 1, 5, 1200])] = [-1] * chance.choice([0, 1, 5, 1200])
    for of_old, of_new in reversed(list(differences(old, new))):
        old[of_old] = new[of_new]
    assert old == new


@pytest.fixture
def shop(sqlite_site):
    shop = SQLiteShop(sqlite_site)
    wide = ", ".join(f"c{number} text" for number in range(6))
    shop.create(
        f"CREATE TABLE products (id {{id}}, price integer, {wide}, api_key text, is_free integer)", ["products"]
    )
    shop.run(f"INSERT INTO products (id, price) VALUES {', '.join(f'({n}, {n + 100})' for n in range(190))}")
    shop.configure(ASK)
    return shop


def test_totals_count_the_whole_preview_whatever_page_is_shown(shop):
    sql = "UPDATE products SET price = CASE WHEN id < 10 THEN price - 1 ELSE 0 END, api_key = 'hunter' || 2"
    held = shop.execute(sql)
    [total] = shop.site.cli_json("show", held["change_id"], "--limit", "10")["totals"]
    assert (total["scope"]["table"], total["operation"], total["records"]) == ("products", "update", 190)
    assert [(one["field"], one["records"], one["values"]) for one in total["fields"]] == [
        ("price", 190, [{"value": 0, "records": 180}]),
        ("api_key", 190, []),
    ]
    text = shop.site.cli("show", held["change_id"], "--limit", "10").output
    assert "price: set to 0 in 180, to other values in 10; the least is 0 and the greatest 108" in text
    assert "CASE WHEN id < 10" in text
    assert "hunter2" not in text


def test_a_terminal_leaves_out_no_column_that_a_wide_insert_sets(shop):
    held = shop.execute("INSERT INTO products (id, is_free) VALUES (500, 31337 + 1)")
    assert "31338" in shop.site.cli("show", held["change_id"]).output
