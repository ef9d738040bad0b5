"""How long the switch waits while another process makes, and undoes, a large change that is full of secrets."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measure import Ratio, seconds
from checkrein.app.locations import Locations
from checkrein.changes.gate.request import Caller
from checkrein.changes.history.listing import Selection
from checkrein.compat.first_release import Checkrein
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, Site

SIZES = (15_000, 100_000)
TABLE = """
CREATE TABLE documents (id integer PRIMARY KEY, revision integer, body text);
INSERT INTO documents WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
SELECT i, 0, json_object('key', i, 'api_key', hex(randomblob(16)), 'text', replace(hex(zeroblob(200)), '0', 'word '))
FROM n;
"""


def change(locations: Locations) -> None:
    with Checkrein(locations) as app:
        arguments = {"database": "shop", "sql": "UPDATE documents SET revision = 1", "evidence": "A benchmark."}
        app.gate.call(Caller("triage", "run"), "execute_sql", arguments)


def undo(locations: Locations) -> None:
    with Checkrein(locations) as app:
        [made] = app.listing.overview(ADMIN, Selection())["changes"]
        app.undo.undo(ADMIN, made["id"])


def longest_wait(site: Site, work: Callable[[Locations], None]) -> tuple[float, float]:
    """With the time that the work took. The switch is a bystander's, which takes the same locks as anyone's."""
    waits: list[float] = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()
        started, working = time.perf_counter(), pool.submit(work, site.locations)
        while not working.done():
            waits.append(seconds(lambda: site.app.switch.set(ADMIN, enabled=len(waits) % 2 > 0, agent="bystander")))
            time.sleep(0.05)
        working.result()
    return max(waits), time.perf_counter() - started


def run(folder: Path) -> Iterator[Ratio]:
    for rows in SIZES:
        with Site(f"sqlite:///{folder / str(rows) / 'store.db'}", folder / str(rows)) as site:
            SQLiteShop(site).create(TABLE.format(rows=rows), ["documents"], statement_seconds=600)
            for agent in ("triage", "bystander"):
                site.caller(agent)
            for work in (change, undo):
                yield Ratio(
                    f"Longest wait of the switch / the {work.__name__}, {rows:,} rows", *longest_wait(site, work)
                )
