"""The schema or the configuration changes between a change and its undo."""

import pytest

from tests.support.site import refused

SEATS = """
CREATE TABLE seats (id integer PRIMARY KEY, place integer UNIQUE);
INSERT INTO seats WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300) SELECT i, i FROM n;
"""
PEOPLE = "CREATE TABLE people (id integer PRIMARY KEY, name text, ssn text); INSERT INTO people VALUES (1, 'a', 'old');"
SWAPS = {
    "sqlite": "REPLACE INTO seats VALUES (1, 2), (2, 1)",
    "postgresql": "WITH gone AS (DELETE FROM seats WHERE id < 3 RETURNING *) "
    "INSERT INTO seats SELECT id, 3 - place FROM gone ORDER BY 1",
}


@pytest.mark.parametrize("swap", [True, False])
def test_a_new_column_survives_rows_being_put_back(empty, swap):
    empty.create(SEATS, ["seats"])
    answer = empty.execute(SWAPS[empty.engine] if swap else "UPDATE seats SET place = place - 1")
    empty.run("ALTER TABLE seats ADD COLUMN note text; UPDATE seats SET note = 'mine'")
    empty.site.undo(answer)
    assert empty.rows("SELECT count(*) FROM seats WHERE id = place AND note = 'mine'") == [(300,)]


def test_a_long_shift_of_unique_values_unwinds_without_deleting(empty):
    child = "CREATE TABLE bookings (seat integer REFERENCES seats ON DELETE CASCADE); INSERT INTO bookings VALUES (5)"
    empty.create(SEATS + child, ["seats"])
    assert empty.round_trip("UPDATE seats SET place = place - 1")["row_count"] == 300


DEFAULTS = [
    ("integer DEFAULT 0", "500"),
    ("text NOT NULL DEFAULT 'it''s'", "'b'"),
    ("boolean DEFAULT false", "true"),
    ("integer DEFAULT -1", "NULL"),
]
MORE_DEFAULTS = {
    "sqlite": [('text DEFAULT "new"', "'old'"), ("real DEFAULT 1", "2"), ("blob DEFAULT x'00'", "NULL")],
    "postgresql": [
        ("numeric(9, 2) DEFAULT 0::numeric", "1"),
        ("text[] DEFAULT ARRAY[]::text[]", "'{a}'"),
        ("timestamptz DEFAULT now()", "'2020-01-01'"),
    ],
}


def test_a_new_columns_default_is_no_edit_but_another_value_is(empty):
    empty.create(PEOPLE, ["people"])
    for number, (column, edit) in enumerate(DEFAULTS + MORE_DEFAULTS[empty.engine], 2):
        untouched, edited = (empty.execute(f"INSERT INTO people (id) VALUES ({key})") for key in (number, -number))
        empty.run(
            f"ALTER TABLE people ADD c{number} {column}; UPDATE people SET c{number} = {edit} WHERE id = -{number}"
        )
        with empty.untouched("changed_since", f"someone set c{number}"):
            empty.site.undo(edited)
        assert empty.site.undo(untouched)["status"] == "undone"


def test_a_new_column_whose_value_cannot_be_told_from_its_default_stops_an_undo(postgres):
    postgres.create(PEOPLE, ["people"])
    answer = postgres.execute("INSERT INTO people (id) VALUES (2)")
    postgres.run("ALTER TABLE people ADD token uuid DEFAULT gen_random_uuid()")
    with postgres.untouched("changed_since", "list people.token under ignore"):
        postgres.site.undo(answer)
    postgres.configure(ignore=["people.token"])
    assert postgres.site.undo(answer)["status"] == "undone"


def test_ignoring_a_column_helps_an_earlier_change(empty):
    empty.create(PEOPLE, ["people"])
    answer = empty.execute("UPDATE people SET name = 'b'")
    empty.run("UPDATE people SET ssn = 'new'")
    with empty.untouched("changed_since", "If people.ssn changes all the time, list it under ignore"):
        empty.site.undo(answer)
    empty.configure(ignore=["people.ssn"])
    assert empty.site.undo(answer)["message"] == "Later values of people.ssn were kept."
    assert empty.rows("SELECT name, ssn FROM people") == [("a", "new")]


def test_a_column_made_secret_stays_hidden_in_earlier_changes(empty):
    empty.create(PEOPLE, ["people"])
    answer = empty.execute("UPDATE people SET name = 'b'")
    empty.configure(secret=["people.ssn"])
    empty.attach()
    empty.run("UPDATE people SET ssn = 'marigold'")
    shown = str(empty.site.show(answer))
    empty.site.undo(answer, merge=True)
    assert "marigold" not in shown + empty.site.dump()
    assert empty.rows("SELECT name, ssn FROM people") == [("a", "marigold")]


def test_a_secret_that_no_longer_fits_is_not_quoted(postgres):
    postgres.create(PEOPLE + "UPDATE people SET ssn = 'marigold'", ["people"], secret=["people.ssn"])
    answer = postgres.execute("DELETE FROM people")
    postgres.run("ALTER TABLE people ALTER ssn TYPE uuid USING NULL")
    with refused("schema_changed", "no longer fits"):
        postgres.site.undo(answer)
    assert "marigold" not in postgres.site.dump()


def test_an_ignored_reference_is_still_protected(empty):
    script = """
        CREATE TABLE users (id integer PRIMARY KEY);
        CREATE TABLE pages (id integer PRIMARY KEY, editor integer REFERENCES users ON DELETE SET NULL)
    """
    empty.create(script, ["users", "pages"], ignore=["pages.editor"])
    answer = empty.execute("INSERT INTO users VALUES (1)")
    empty.run("INSERT INTO pages VALUES (2, 1)")
    with empty.untouched("changed_since", "someone linked pages"):
        empty.site.undo(answer)


def test_a_merge_lets_a_generated_column_follow(empty):
    script = """
        CREATE TABLE lines (id integer PRIMARY KEY, n integer, price integer,
                            total integer GENERATED ALWAYS AS (n * price) STORED);
        INSERT INTO lines (id, n, price) VALUES (1, 1, 10)
    """
    empty.create(script, ["lines"])
    answer = empty.execute("UPDATE lines SET n = 2")
    empty.run("UPDATE lines SET price = 20")
    empty.site.undo(answer, merge=True)
    assert empty.rows("SELECT n, price, total FROM lines") == [(1, 20, 20)]


def test_a_renamed_table_loses_its_grants_when_it_is_unlisted(postgres):
    postgres.create(PEOPLE + "CREATE TABLE notes (id serial PRIMARY KEY)", ["people", "notes"])
    postgres.run("ALTER TABLE notes RENAME TO old_notes; ALTER SEQUENCE notes_id_seq RENAME TO old_ids")
    postgres.configure(tables=["people"])
    postgres.attach()
    with refused("not_allowed"):
        postgres.query("SELECT * FROM old_notes")
    assert "detached" in postgres.detach()
