import os
from concurrent.futures import ThreadPoolExecutor, wait

from tests.support.site import Site


def test_other_writers_wait_for_an_urgent_one(sqlite_site):
    sqlite_site.caller()
    with Site(sqlite_site.locations.store, sqlite_site.folder) as other, ThreadPoolExecutor() as pool:
        with other.app.store.right_of_way():
            call = pool.submit(sqlite_site.create_mute)
            wait([call], 0.2)
            other.app.tokens.add("first", "viewer")
        call.result()
    assert [event for event, _ in sqlite_site.events()][-3:] == ["token_added", "action_called", "action_done"]


def test_a_marker_that_a_crash_left_holds_nobody_back(sqlite_site):
    (marker := sqlite_site.folder / "store.db-urgent").touch()
    os.utime(marker, (0, 0))
    assert sqlite_site.create_mute()["status"] == "created"
