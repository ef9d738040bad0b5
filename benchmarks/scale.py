"""The same work on a journal of a million entries and on one of a thousand, and streaming through the larger."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks.measure import Ratio, take_turns
from checkrein.app.backups import back_up, restore
from checkrein.app.metrics import Metrics
from checkrein.changes.gate.request import Caller
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.history.listing import Selection
from checkrein.errors import Refused
from tests.support import postgres
from tests.support.site import ADMIN, COMMAND, Site, alert

SIZES = (1000, 1_000_000)
AGENTS = 4
CHANGES_IN_A_RUN = 60


def set_durability(site: Site, level: str) -> None:
    with site.app.store.write() as transaction:
        writer = transaction.connection.connection  # The one connection that all writes use.
    writer.execute(f"PRAGMA synchronous = {level}")


def fill(site: Site, entries: int) -> None:
    """Through the gate, but for the wait for the disk. The oldest mute catches an alert for each ten entries."""
    set_durability(site, "OFF")
    site.create_mute(run="oldest")
    for number in range(60):
        site.create_rule(f"Rule {number}", agent="early", run="early")
        site.create_mute(agent="early")  # It is there already.
    callers = [Caller(site.caller(f"agent-{number}").agent, "session") for number in range(AGENTS)]
    for number in range((entries - 242) // 2):
        run = number // CHANGES_IN_A_RUN
        arguments = {
            "key": "cpu",
            "server": f"db-{number % 100}",
            "value": number,
            "run": f"run-{run}",
            "evidence": "Busy.",
        }
        site.app.gate.call(callers[run % AGENTS], "set_alert_threshold_override", arguments)
    for first in range(0, entries // 10, 100):
        site.send_alerts(*(alert(instance=f"db-{number}") for number in range(first, first + 100)))
    with suppress(Refused):
        site.call("create_mute_rule")
    site.app.tidy()
    set_durability(site, "FULL")


def tasks(site: Site) -> dict[str, Callable[[], object]]:
    def listing(**selection: object) -> Callable[[], object]:
        return partial(site.app.listing.overview, ADMIN, Selection(**selection))

    def undo_and_redo() -> None:
        site.undo({"change_id": "1"})
        site.redo({"change_id": "1"})

    recent, latest = site.changes(limit=100)[-1], site.changes(limit=10)[-1]
    lately = ChangeRange(agent=latest["agent"], since=datetime.fromisoformat(latest["at"]))
    return {
        "the list": listing(),
        "the list, far back": listing(cursor="400"),
        "the list by a busy agent": listing(agent="agent-1"),
        "the list by an agent long idle": listing(agent="early"),
        "the list by run": listing(run="run-2"),
        "the list by kind": listing(kind="custom_rule"),
        "the list by result, done": listing(result="done"),
        "the list by result, unchanged": listing(result="unchanged"),
        "the list by result, unknown": listing(result="unknown"),
        "the list since lately": listing(since=datetime.fromisoformat(recent["at"])),
        "the list since long ago": listing(since=datetime(2020, 1, 1, tzinfo=UTC)),
        "the list by a busy agent and a rare kind": listing(agent="agent-1", kind="custom_rule"),
        "the list by an idle agent and a common kind": listing(agent="early", kind="threshold_override"),
        "the list by a busy agent and an old run": listing(agent="agent-2", run="run-2", kind="threshold_override"),
        "the list by a busy agent and a rare result": listing(agent="agent-1", result="failed"),
        "one change": partial(site.show, {"change_id": recent["id"]}),
        "the muted count, with a page of alerts": partial(site.app.muted_alerts.page, ADMIN, "1"),
        "undo and redo": undo_and_redo,
        "the plan of a rewind by agent and time": partial(site.app.rewind.rewind, ADMIN, lately, dry_run=True),
        "/metrics": Metrics(site.app, ADMIN).collect,
    }


def peak_and_seconds(site: Site, command: str) -> tuple[float, float]:
    started = time.perf_counter()
    process = subprocess.Popen([*COMMAND, command], env=site.environment, stdout=subprocess.DEVNULL)
    peak = 0.0
    while process.poll() is None:
        with suppress(OSError, StopIteration):
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
        time.sleep(0.02)
    assert process.returncode == 0
    return peak, time.perf_counter() - started


def compare(store: str, small: Site, large: Site) -> Iterator[object]:
    for (name, on_small), on_large in zip(tasks(small).items(), tasks(large).values(), strict=True):
        yield Ratio(f"{store}: {name}", *take_turns(on_large, on_small, rounds=15, batch=5), 2)
    for command in ("verify", "export"):
        (large_peak, seconds), (small_peak, _) = peak_and_seconds(large, command), peak_and_seconds(small, command)
        yield Ratio(f"{store}: peak memory of {command}, which took {seconds:.0f} s", large_peak, small_peak, unit="MB")


def run(folder: Path) -> Iterator[object]:
    with ExitStack() as stack:
        on_sqlite = [
            stack.enter_context(Site(f"sqlite:///{folder / str(size)}.db", folder / str(size))) for size in SIZES
        ]
        for site, size in zip(on_sqlite, SIZES, strict=True):
            fill(site, size)
        yield f"A million entries take {Path(on_sqlite[1].app.store.location).stat().st_size / 1e6:,.0f} MB on SQLite."
        yield from compare("SQLite", *on_sqlite)
        server, on_postgresql = stack.enter_context(postgres.running()), []
        for site, size in zip(on_sqlite, SIZES, strict=True):
            url, backup, started = (
                stack.enter_context(server.database()),
                folder / f"{size}.backup",
                time.perf_counter(),
            )
            back_up(site.app.store, backup)
            backed_up = time.perf_counter()
            restore(backup, url)
            restoring = time.perf_counter() - backed_up
            yield f"{size:,} entries: backup {backed_up - started:.0f} s, restore into PostgreSQL {restoring:.0f} s."
            server.execute("VACUUM ANALYZE", url.rpartition("/")[2])
            on_postgresql.append(stack.enter_context(Site(url, site.folder)))
        yield from compare("PostgreSQL", *on_postgresql)
