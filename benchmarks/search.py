"""Search among the changes of a million entries, beside a thousand.

The gate makes the first changes, and the rest are copies of their rows, each with a server and a record of its own.
"""

import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.measure import Ratio
from benchmarks.workspace import processor_seconds
from checkrein.changes.history.selection import Selection
from checkrein.changes.search.indexing import index_backlog
from checkrein.changes.tables import ROWS_PER_ID, changes
from tests.support import postgres
from tests.support.site import ADMIN, Site

SIZES = (1000, 1_000_000)
ENTRIES_PER_CHANGE = 2


def fill(site: Site, entries: int) -> str:
    """Returns the id of an old record."""
    oldest = site.create_mute(server_name="payments-3", agent="early")
    for number in range(60):
        site.create_rule(f"Rule {number}", agent="early", evidence="The replicas lag.")
    model = int(site.set_override(1, server="db-original")["change_id"])
    record = site.show({"change_id": str(model)})["records"][0]["record_id"]
    index_backlog(site.app.store)
    step, last = ENTRIES_PER_CHANGE, entries - 1
    ids = f"WITH RECURSIVE n(i) AS (SELECT {model + step} UNION ALL SELECT i + {step} FROM n WHERE i < {last})"
    copied = ", ".join("i" if column.name == "id" else column.name for column in changes.columns)
    names = ", ".join(column.name for column in changes.columns)
    terms = f"replace(replace(terms, 'original', 'n' || i), '{record}', CAST(i AS text))"
    site.sql(
        f"{ids} INSERT INTO changes ({names}) SELECT {copied} FROM n, changes WHERE id = {model}",
        f"{ids} INSERT INTO search_terms SELECT CAST(i AS bigint) * {ROWS_PER_ID}, {terms} "
        f"FROM n, search_terms WHERE id = {model * ROWS_PER_ID}",
        f"UPDATE search_backlog SET after_seq = {entries}",
    )
    return str(site.show(oldest)["records"][0]["record_id"])


def tasks(site: Site, record: str) -> dict[str, Callable[[], object]]:
    services = site.app.current()

    def search(text: str, **selection: str) -> Callable[[], object]:
        return partial(services.listing.overview, ADMIN, Selection(search=text, **selection))

    return {
        "a name in one old change": search("payments-3"),
        "a word in 60 old changes": search("replicas"),
        "a word in nearly all": search("threshold"),
        "a word in nearly all, far back": search("threshold", cursor="600"),
        "a word in nearly all, and a rare one": search("threshold db-n501"),
        "a common word, by an agent long idle": search("noisy", agent="early"),
        "a word in none": search("zanzibar"),
        "an old record's history": partial(services.histories.page, ADMIN, record),
    }


def compare(store: str, sites: list[Site], records: list[str]) -> Iterator[Ratio]:
    small, large = map(tasks, sites, records)
    backends = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'"
    for name in small:
        for warming_up in (large[name], small[name]):
            warming_up()
        pids = [pid for (pid,) in sites[0].sql(backends)] if store == "PostgreSQL" else []
        rounds = [(spent(large[name], pids), spent(small[name], pids)) for _ in range(9)]
        on_large, on_small = map(statistics.median, zip(*rounds, strict=True))
        yield Ratio(f"{store}: {name}", on_large, on_small, 2)


def spent(work: Callable[[], object], pids: list[int]) -> float:
    """Processor time, with that of the database's server."""
    started = processor_seconds(*pids)
    work()
    return processor_seconds(*pids) - started


def run(folder: Path) -> Iterator[object]:
    with ExitStack() as stack:
        sites = [stack.enter_context(Site(f"sqlite:///{folder / str(size)}.db", folder / str(size))) for size in SIZES]
        yield from compare("SQLite", sites, list(map(fill, sites, SIZES)))
        server = stack.enter_context(postgres.running())
        urls = [stack.enter_context(server.database()) for _ in SIZES]
        sites = [stack.enter_context(Site(url, folder / f"pg-{size}")) for url, size in zip(urls, SIZES, strict=True)]
        records = list(map(fill, sites, SIZES))
        for url in urls:
            server.execute("VACUUM ANALYZE", url.rpartition("/")[2])
        yield from compare("PostgreSQL", sites, records)
