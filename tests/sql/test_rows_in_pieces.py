"""Random values, cut at random sizes on their way to PostgreSQL and back, arrive as they were sent."""

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.journal.records import Shape
from checkrein.targets.sql.postgres import long_rows, row_text, writes
from tests.fuzz.fuzzing import fuzz, promptly

TEXT_OID = 25
AWKWARD = ['"', '""', "\\", "\\\\", '\\"', ",", "(", ")", ")(", " ", "\n", "\r", "a", "é", "日", "🙂", "\ufeff"]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8", min_codepoint=1), max_size=12).map("".join)
REPETITIVE = st.text("ab", min_size=8, max_size=20)


@pytest.fixture(scope="module")
def connection(postgresql):
    with postgresql.database() as url, psycopg.connect(url, autocommit=True, client_encoding="UTF8") as opened:
        yield opened


@st.composite
def alike(draw, stem):
    """Values that begin as others do, since those are compared as they arrive."""
    return stem[: draw(st.just(len(stem)) | st.integers(0, len(stem)))] + draw(st.just("") | TEXTS)


@st.composite
def changes(draw):
    """The number of columns, each change's relation and two rows, and values that are in memory already."""
    width, texts = draw(st.integers(1, 3)), alike(draw(TEXTS | REPETITIVE)) | TEXTS | REPETITIVE
    rows = st.tuples(*[texts | st.sampled_from([None, ""])] * width) | st.none()
    events = draw(st.lists(st.tuples(st.integers(1, 2), rows, rows), min_size=1, max_size=5))
    written = [value for _, *sides in events for row in filter(None, sides) for value in row]
    return width, events, draw(st.lists(texts | st.sampled_from([None, 7, *written]), max_size=12))


def selecting(events, width):
    """With its parameters. The server makes each row's text."""
    row = f"ROW({', '.join(['%s::text'] * width)})::text"
    listed = (f"({relation}, {row if old else 'NULL'}, {row if new else 'NULL'})" for relation, old, new in events)
    return f"VALUES {', '.join(listed)}", [value for _, *sides in events for one in sides for value in one or ()]


@settings(fuzz, max_examples=fuzz.max_examples * 3)
@given(changes(), st.integers(0, 60), st.integers(1, 9), st.integers(1, 4))
def test_rows_are_read_exactly(connection, drawn, long_bytes, piece_bytes, batch):
    width, events, known = drawn
    at_hand = [{Shape("row", ("id",), ("a",)): {(-1,): None} | {(n,): (value,) for n, value in enumerate(known)}}]
    with pytest.MonkeyPatch.context() as patch, promptly():
        patch.setattr(long_rows, "LONG_BYTES", long_bytes)
        patch.setattr(long_rows, "PIECE_BYTES", piece_bytes)
        patch.setattr(row_text, "_BATCH", batch)
        found = long_rows.fetch_texts(connection, *selecting(events, width), at_hand)
        assert found.keys() == {relation for relation, _, _ in events}
        for relation, sides in found.items():
            sent = [[event[side] for event in events if event[0] == relation and event[side]] for side in (1, 2)]
            in_pieces = (value for side in sides for row in side if isinstance(row, tuple) for value in row)
            for value in in_pieces:
                if value in known and len(value or "") > long_bytes // 4:
                    assert any(value is one for one in known)
            # A table with a virtual column has its rows made into text again.
            for texts in ([list(map(row_text.as_text, side)) for side in sides], sides):
                assert row_text.parse_sides(texts, [TEXT_OID] * width) == sent


@fuzz
@given(st.lists(st.lists(TEXTS | st.none(), max_size=4), min_size=1, max_size=3), st.integers(1, 40))
def test_columns_are_sent_exactly(connection, columns, longest):
    with pytest.MonkeyPatch.context() as patch, connection.transaction():
        patch.setattr(writes, "LONGEST_PARAMETER", longest)
        parameters = writes.Parameters(connection)
        arrays = ", ".join(f"ARRAY(SELECT json_array_elements_text({parameters.json(one)}))" for one in columns)
        assert list(psycopg.RawCursor(connection).execute(f"SELECT {arrays}", parameters.values).fetchone()) == columns
