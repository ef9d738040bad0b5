import random

import pytest

from checkrein.app import backups
from checkrein.app.installation import Installation
from checkrein.app.locations import Locations
from checkrein.content.holds import release
from checkrein.content.packing import ContentLost
from checkrein.content.tables import packs
from tests.support.site import ADMIN

NOISE = random.Random(1).randbytes(3_000_000)


@pytest.fixture
def app(store_url, tmp_path):
    with Installation(Locations(store_url, None, tmp_path / "key")) as app:
        yield app


def stored(app, holder, *values):
    writer = app.content.writer(holder)
    names = [writer.put(value) for value in values]
    writer.commit()
    return names


def test_values_come_back_and_are_stored_once(app):
    values = [b"", b"short", NOISE]
    names, size = stored(app, "one", *values), app.content.size()
    assert stored(app, "two", *values) == names
    assert [app.content.reader().read(name) for name in names] == values
    assert app.content.size() == size


def test_an_insertion_stores_only_the_chunks_around_it(app):
    stored(app, "one", NOISE)
    size = app.content.size()
    stored(app, "one", NOISE[:1_000_000] + b"new" + NOISE[1_000_000:])
    assert app.content.size() - size < 300_000


def test_nothing_is_stored_in_clear_and_names_depend_on_the_key(app, tmp_path):
    [name] = stored(app, "one", NOISE[:100])
    with app.store.read() as transaction:
        assert NOISE[:100] not in transaction.execute(packs.select()).one().data
    with Installation(Locations(f"sqlite:///{tmp_path / 'other.db'}", None, tmp_path / "other")) as other:
        assert stored(other, "one", NOISE[:100]) != [name]


def test_collecting_removes_only_what_nobody_holds(app):
    shared, own = stored(app, "one", NOISE, b"only in one")
    stored(app, "two", NOISE)
    with app.store.write() as transaction:
        release(transaction, "one")
    app.content.collect(every_byte=True)
    assert app.content.reader().read(shared) == NOISE
    with pytest.raises(ContentLost):
        app.content.reader().read(own)


def test_content_outlives_a_rotation_and_a_backup(app, tmp_path):
    [old] = stored(app, "one", NOISE)
    app.rotate_key(ADMIN)
    assert stored(app, "two", NOISE, b"new")[0] == old
    assert backups.back_up(app.store, tmp_path / "backup").problem is None
    url = f"sqlite:///{tmp_path / 'restored.db'}"
    backups.restore(tmp_path / "backup", url)
    with Installation(Locations(url, None, tmp_path / "key")) as restored:
        assert restored.content.reader().read(old) == NOISE


def test_damage_is_found_and_touches_only_those_who_hold_it(app):
    [damaged] = stored(app, 7, b"seven")
    with app.store.write() as transaction:
        transaction.execute(packs.update().values(data=b"something else, and long enough"))
    [sound] = stored(app, 8, b"eight")
    assert app.verify().problem == "Stored content is missing or was altered, for change 7."
    assert app.content.reader().read(sound) == b"eight"
    with pytest.raises(ContentLost):
        app.content.reader().read(damaged)
