"""Random schemas, rows and statements: undo gives back the same dump."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

import psycopg
from hypothesis import HealthCheck, Phase, event, given, settings
from hypothesis import strategies as st

from checkrein.errors import BadInput

LITERALS = {
    "integer": st.integers(-3, 3).map(str),
    "text": st.text("a'\",\\( é\n", max_size=3).map(lambda text: "'{}'".format(text.replace("'", "''"))),
    "double precision": st.floats(-1e300, 1e300, allow_subnormal=False).map(repr),
    "numeric": st.decimals(-9, 9, places=3).map(str),
}
KEYS = st.integers(1, 6)
ACTIONS = st.sampled_from(["CASCADE", "SET NULL", "NO ACTION"])


@dataclass
class Table:
    name: str
    definition: str
    cells: dict


@st.composite
def tables(draw, number):
    kinds = draw(st.lists(st.sampled_from(list(LITERALS)), min_size=1, max_size=3))
    cells = {f"c{place}": LITERALS[kind] | st.just("NULL") for place, kind in enumerate(kinds)}
    columns = [f"c{place} {kind}{draw(st.sampled_from(['', '', ' UNIQUE']))}" for place, kind in enumerate(kinds)]
    parent = draw(st.integers(0, number))
    link = f"up integer REFERENCES t{parent} (id) ON DELETE {draw(ACTIONS)} ON UPDATE {draw(ACTIONS)}"
    key = draw(st.sampled_from(["PRIMARY KEY (id)", "PRIMARY KEY (part, id), UNIQUE (id)"]))
    extra = draw(st.sampled_from([[], ["twice integer GENERATED ALWAYS AS (id * 2) STORED"]]))
    definition = ", ".join(["id integer NOT NULL", "part integer NOT NULL", link, *columns, *extra, key])
    cells |= {"id": KEYS.map(str), "part": KEYS.map(str), "up": st.sampled_from(["NULL", "1", "1", "2", "3"])}
    return Table(f"t{number}", f"CREATE TABLE t{number} ({definition});", cells)


def inserts(table):
    start = f"INSERT INTO {table.name} ({', '.join(table.cells)}) VALUES "
    return st.tuples(*table.cells.values()).map(lambda row: f"{start}({', '.join(row)})")


@st.composite
def statements(draw, table):
    column = draw(st.sampled_from(list(table.cells)))
    assignment = draw(table.cells[column].map(f"{column} = {{}}".format) | st.sampled_from(["id = id + 7", "up = id"]))
    where = draw(st.sampled_from(["", " WHERE id % 2 = 1"]) | KEYS.map(" WHERE id = {}".format))
    insert = draw(inserts(table))
    upsert = f"{insert} ON CONFLICT (id) DO UPDATE SET {column} = excluded.{column}"
    forms = [f"UPDATE {table.name} SET {assignment}{where}", f"DELETE FROM {table.name}{where}", insert, upsert]
    return draw(st.sampled_from([*forms, insert.replace("INSERT", "REPLACE")]))


@settings(max_examples=20, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_undoing_each_statement_gives_back_the_dump_before_it(empty, data):
    shop, schema = empty, [data.draw(tables(number)) for number in range(data.draw(st.integers(1, 3)))]
    for table in sorted(shop.all_tables(), reverse=True):
        shop.run(f"DROP TABLE {table}")
    shop.create("".join(table.definition for table in schema), [table.name for table in schema])
    with shop.connect() as connection:
        for table in schema:
            for insert in data.draw(st.lists(inserts(table), min_size=8, max_size=8)):
                with suppress(sqlite3.IntegrityError, psycopg.IntegrityError):
                    connection.execute(insert)
    history = []
    for sql in data.draw(st.lists(st.sampled_from(schema).flatmap(statements), min_size=4, max_size=4)):
        before = shop.dump()
        try:
            answer = shop.execute(sql)
        except BadInput:
            answer = {"status": "refused"}
        event(answer["status"])
        assert (shop.dump() != before) == (answer["status"] == "done")
        history += [(answer, before)] if answer["status"] == "done" else []
    for answer, before in reversed(history):
        shop.site.undo(answer)
        assert shop.dump() == before
