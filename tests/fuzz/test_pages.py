"""A large page of the journal, as a damaged store might give it."""

import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkrein.journal.pages import chunk_names, pack, shown_columns, unpack
from checkrein.journal.records import Shape
from tests.fuzz.fuzzing import altered, fuzz, promptly, values

ROWS = [((number,), None if number % 7 else ("old " * 50, 1), (f"new {number} " * 50, 2)) for number in range(60)]


@pytest.fixture
def packed(sqlite_site):
    return pack({Shape("row", ("id",), ("name", "revision")): ROWS}, sqlite_site.app.sealer)


@fuzz
@given(data=st.data())
def test_any_page_is_read_or_refused_as_damaged(packed, data):
    def source(_names):
        return packed.chunks

    whole = json.loads(packed.pages[0])
    replacements = values(list(whole), st.sampled_from(["[]", "[1]", "[99]", "[-1]", "{}", "AAAA"]))
    page = json.dumps(data.draw(altered(st.just(whole), replacements)), separators=(",", ":"))
    for read in (chunk_names, lambda page: unpack(page, None, source), lambda page: shown_columns(page, source, bool)):
        with promptly(), suppress(msgspec.DecodeError):
            assert read(page) is not None
