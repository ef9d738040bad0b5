"""Large records and long arguments are stored once, and are as safe as small ones."""

import random
from datetime import UTC, datetime

import msgspec
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.errors import Unavailable
from checkrein.journal.pages import may_hold_secret, pack, unpack
from checkrein.journal.records import Shape
from checkrein.redaction import MASK
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN

SECRET = "tulip-and-daisy"


def noise(size, seed=1):
    return random.Random(seed).randbytes(size // 2).hex()


def shop_with(site, bodies, **settings):
    shop = SQLiteShop(site)
    shop.create("CREATE TABLE notes (id integer PRIMARY KEY, revision integer, body text)", ["notes"], **settings)
    with shop.connect() as connection:
        connection.execute("BEGIN")
        connection.executemany("INSERT INTO notes (revision, body) VALUES (0, ?)", zip(bodies, strict=True))
        connection.execute("COMMIT")
    return shop


def stored(site):
    """The text of all chunks."""
    return b"".join(zstandard.decompress(data) for (data,) in site.sql("SELECT data FROM journal_chunks"))


def test_a_column_that_didnt_change_is_stored_once(site):
    shop = shop_with(site, [noise(1000, row) for row in range(1300)])
    shop.round_trip("UPDATE notes SET revision = 1")
    assert 1_300_000 < len(stored(site)) < 1_700_000  # Where eight images would be 10 MB.
    assert site.app.verify().problem is None


def test_an_edit_to_a_long_text_adds_little_though_it_holds_a_secret(site):
    shop = shop_with(site, [f"{noise(500_000)}\nword\npassword: {SECRET}\n{noise(500_000, 2)}"])
    change = shop.round_trip("UPDATE notes SET body = replace(body, 'word\n', 'other words\n')")
    assert (len(stored(site)) < 2_500_000, SECRET.encode() in stored(site)) == (True, False)
    [record] = next(site.app.export())["records"]
    assert f"\nother words\npassword: {MASK}\n" in record["after"]["body"]
    assert SECRET not in str(site.show(change))


def test_long_arguments_are_approved_shown_and_found(site):
    shop = shop_with(site, ["old"], ask_above_rows=0)
    sql = f"UPDATE notes SET body = 'heron {noise(17_000)}'"
    held = shop.execute(sql)
    assert next(site.app.export())["arguments"]["sql"] == site.show(held)["arguments"]["sql"] == sql
    site.approve(held)
    site.app.reindex()
    assert (shop.rows("SELECT length(body) FROM notes"), len(site.changes(search="heron"))) == ([(17_006,)], 1)


def test_a_chunk_stays_until_the_last_change_that_has_it_is_gone(site):
    shop = shop_with(site, [body := noise(40_000)])
    first, second = (shop.execute("UPDATE notes SET revision = revision + 1") for _ in range(2))
    site.app.corrections.erase(ADMIN, first["change_id"])
    site.undo(second)
    assert (shop.rows("SELECT revision, body FROM notes"), site.app.verify().problem) == ([(1, body)], None)
    site.app.retention.prune(ADMIN.actor, datetime.now(UTC))
    assert (stored(site), site.sql("SELECT * FROM journal_chunk_uses"), site.app.verify().problem) == (b"", [], None)


@pytest.mark.parametrize("data", [None, b"rubbish", zstandard.compress(b'["another text"]')])
def test_a_damaged_chunk_is_named_and_stops_the_undo(site, data):
    shop = shop_with(site, [noise(40_000)])
    change = shop.execute("UPDATE notes SET revision = 1")
    blob = f"x'{data.hex()}'" if site.app.store.engine.name == "sqlite" and data else f"'\\x{(data or b'').hex()}'"
    site.tamper(f"UPDATE journal_chunks SET data = {blob}" if data else "DELETE FROM journal_chunks")
    assert site.app.verify().problem == f"Entry {change['change_id']} has records that were altered or removed."
    assert (site.show(change)["can_undo"], next(site.app.export())["records"]) == (False, [])
    with shop.untouched("not_undoable", "missing or altered"):
        site.undo(change)


@pytest.mark.parametrize("staged_above", [1000, 2**23])
def test_a_new_change_doesnt_rest_on_a_damaged_chunk(site, monkeypatch, staged_above):
    monkeypatch.setattr("checkrein.journal.staging.BYTES_AT_A_TIME", staged_above)
    shop = shop_with(site, [noise(40_000)])
    first = shop.execute("UPDATE notes SET revision = 1")
    site.tamper("UPDATE journal_chunks SET data = name")
    with shop.untouched("unavailable", "damaged copy"):
        shop.execute("DELETE FROM notes")
    site.app.corrections.erase(ADMIN, first["change_id"])
    shop.round_trip("DELETE FROM notes")


@pytest.mark.parametrize("count", [5, 60])
def test_an_old_statement_is_kept_from_search_whether_its_records_are_in_chunks_or_not(sqlite_site, count):
    rows = [((number,), (f"password: {SECRET}",), None) for number in range(count)]
    [page] = pack({Shape("row", ("id",), ("body",)): rows}, sqlite_site.app.sealer).pages.values()
    assert may_hold_secret(page)


def test_the_text_around_a_sealed_secret_cant_be_altered(site):
    sealed = site.app.sealer.seal(text := f"password: {SECRET}\n{MASK} host: ours\n{noise(2000)}")
    assert (site.app.sealer.unseal(sealed), len(sealed) < 2200) == (text, True)
    with pytest.raises(Unavailable, match="damaged"):
        site.app.sealer.unseal(sealed.replace("ours", "theirs"))


@pytest.mark.full
def test_any_records_come_back_exactly(site):
    cells = st.sampled_from([None, 0, 1, 1.0, True, -0.0, "", "$sealed$x", f"token={SECRET}", "日本\0", [1], {"a": {}}])
    images = st.none() | st.tuples(cells, cells)

    @settings(max_examples=40, deadline=None)
    @given(st.lists(st.tuples(st.tuples(cells), images, images), min_size=1, max_size=4), st.sampled_from([51, 260]))
    def check(some, times):
        rows = some * times
        packed = pack({Shape("row", ("id",), ("plain", "hidden"), secret=("hidden",)): rows}, site.app.sealer)
        pages = (unpack(page, site.app.sealer, lambda _names: packed.chunks) for page in packed.pages.values())
        assert msgspec.json.encode([row for page in pages for row in page.rows]) == msgspec.json.encode(rows)
        assert SECRET not in f"{packed.pages} {list(map(zstandard.decompress, packed.chunks.values()))}"

    check()
