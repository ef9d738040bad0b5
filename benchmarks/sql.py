"""An UPDATE through the gate, and its undo, beside the bare statement; and what the triggers cost the application."""

import itertools
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.measure import Ratio, seconds, take_turns
from benchmarks.one_change import cost_of
from tests.support import postgres
from tests.support.shops import PostgresShop, Shop, SQLiteShop
from tests.support.site import Site

SIZES = (10_000, 100_000)
TARGETS = {"sqlite": (25, 35), "postgresql": (6, 9)}
TABLE = """
CREATE TABLE {name} (id integer PRIMARY KEY, customer integer, status text, total integer, note text);
INSERT INTO {name} WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
SELECT i, i % 977, 'shipped', i * 79 % 20000, 'Order number ' || i FROM n;
"""
UPDATE = "UPDATE {} SET total = total + 1"
LARGE_VALUE = """
UPDATE orders SET note = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 50000000 / 32) AS n)
"""


@contextmanager
def stocked(folder: Path, server: postgres.Server | None, rows: int) -> Iterator[Shop]:
    """`orders` is attached, and its twin `bare` isn't."""
    folder /= f"{bool(server)}-{rows}"
    with Site(f"sqlite:///{folder / 'store.db'}", folder) as site:
        shop = PostgresShop(site, server) if server else SQLiteShop(site)
        script = "".join(TABLE.format(name=name, rows=rows) for name in ("orders", "bare"))
        shop.create(script, ["orders"], statement_seconds=600)  # So that a busy machine can still measure memory.
        yield shop


def medians(shop: Shop, rounds: int) -> list[float]:
    """Of the bare statement, the change and its undo. The last two include their indexing for search."""
    timings, answers, until_indexed = [], [], shop.site.app.indexer.wait
    with shop.connect() as connection:
        for _ in range(rounds + 1):
            if shop.engine == "postgresql":
                connection.execute("VACUUM ANALYZE orders, bare, checkrein.captured")
            timings.append(
                (
                    seconds(lambda: connection.execute(UPDATE.format("bare"))),
                    seconds(lambda: (answers.append(shop.execute(UPDATE.format("orders"))), until_indexed())),
                    seconds(lambda: (shop.site.undo(answers.pop()), until_indexed())),
                )
            )
    return [statistics.median(found) for found in zip(*timings[1:], strict=True)]


def one_large_value(folder: Path, server: postgres.Server) -> Iterator[Ratio]:
    with stocked(folder, server, 1) as shop:
        shop.run(LARGE_VALUE)
        for name, sql in (
            ("another column", UPDATE.format("orders")),
            ("itself", "UPDATE orders SET note = note || '!'"),
        ):
            peak = cost_of(sql, shop.site.folder).peak_megabytes
            yield Ratio(f"postgresql, a 50 MB value, {name} updated: peak memory", peak, 300, 1, "MB")


def cost_to_the_application(shop: Shop) -> Iterator[Ratio]:
    ids = itertools.count(1)
    with shop.connect() as connection:

        def rolled_back(statement: str) -> None:
            with connection.transaction(force_rollback=True):
                connection.execute(statement.replace("?", str(next(ids))))

        for name, statement, batch in (
            ("one row updated", f"{UPDATE} WHERE id = ?", 200),
            ("all rows updated", UPDATE, 1),
            ("all rows deleted", "DELETE FROM {}", 1),
        ):
            connection.execute("VACUUM FULL orders, bare")
            contenders = (partial(rolled_back, statement.format(table)) for table in ("orders", "bare"))
            yield Ratio(f"postgresql: the application, {name}", *take_turns(*contenders, rounds=9, batch=batch))


def run(folder: Path) -> Iterator[Ratio]:
    with postgres.running() as running:
        for server in (None, running):
            per_row = []
            for rows in SIZES:
                with stocked(folder, server, rows) as shop:
                    bare, change, undo = medians(shop, rounds=9 if rows == SIZES[0] else 3)
                    name, targets = f"{shop.engine}, {rows:,} rows", TARGETS[shop.engine]
                    yield Ratio(f"{name}: UPDATE through the gate / bare", change, bare, targets[0])
                    yield Ratio(f"{name}: its undo / bare", undo, bare, targets[1])
                    per_row.append((change + undo) / rows * 1000)
                    if rows == SIZES[-1]:
                        yield Ratio(f"{shop.engine}: both, per 1,000 rows, larger / smaller", *per_row[::-1], 1)
                        peak = cost_of(UPDATE.format("orders"), shop.site.folder).peak_megabytes
                        yield Ratio(f"{name}: peak memory / limit", peak, 200, 1, "MB")
                    elif server:
                        yield from cost_to_the_application(shop)
        yield from one_large_value(folder, running)
