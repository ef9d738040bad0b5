"""On PostgreSQL a long row travels in pieces, both ways. Here the limits are so low that a cut falls everywhere."""

import random

import pytest

from checkrein.targets.sql.postgres import long_rows, writes


@pytest.fixture(autouse=True)
def tiny_pieces(monkeypatch):
    monkeypatch.setattr(long_rows, "LONG_BYTES", 24)
    monkeypatch.setattr(long_rows, "PIECE_BYTES", 3)
    monkeypatch.setattr(writes, "LONGEST_PARAMETER", 50)


def test_they_are_recorded_and_restored_exactly(postgres):
    postgres.create("CREATE TABLE t (id integer PRIMARY KEY, a text, b text, n float8)", ["t"])
    chance = random.Random(1)
    texts = [None, "", *("".join(chance.choices('a ,()"\\\né日🙂', k=length)) for length in range(1, 30))]
    rows = [(id_, text, chance.choice(texts), chance.choice([None, 0.1])) for id_, text in enumerate(texts)]
    with postgres.connect() as connection:
        connection.cursor().executemany("INSERT INTO t VALUES (%s, %s, %s, %s)", rows)
    postgres.round_trip("DELETE FROM t")
    assert [tuple(record["before"].values()) for record in next(postgres.site.app.export())["records"]] == rows
    # Each new value begins as an old one does, or is the beginning of one.
    postgres.round_trip("UPDATE t SET a = a || '\"', b = left(b, -1), id = id + 100")

    change = postgres.execute("UPDATE t SET n = 2")
    postgres.run("UPDATE t SET a = left(a, -1) || 'x' WHERE id = 30")
    with postgres.untouched("changed_since", "changed a of"):
        postgres.site.undo(change)


@pytest.mark.full
def test_a_virtual_column_of_one_is_computed(pooled):
    virtual = "size integer GENERATED ALWAYS AS (length(a)) VIRTUAL"
    pooled.create(f"CREATE TABLE t (id integer PRIMARY KEY, a text, b text, {virtual})", ["t"])
    [record] = pooled.round_trip("INSERT INTO t (id, a) VALUES (1, repeat('\"\\,', 20))")["records"]
    assert record["after"] == {"id": 1, "a": '"\\,' * 20, "b": None, "size": 60}
