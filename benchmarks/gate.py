"""One journaled change through the gate, beside a plain SQLite commit of the same durability."""

import itertools
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Ratio, take_turns
from checkrein.app.checkrein import Checkrein
from checkrein.app.locations import Locations
from checkrein.changes.request import Caller

EVIDENCE = "DiskSpaceLow fired 14 times in an hour on this server, where a load test is running."
CALLER = Caller("bench", "run")


def open_gate(folder: Path, name: str, config: str = "") -> Checkrein:
    (folder / f"{name}.toml").write_text(config)
    app = Checkrein(Locations(f"sqlite:///{folder / name}.db", folder / f"{name}.toml", folder / "key"))
    app.tokens.register_agent(CALLER.agent)
    return app


def plain_commit(folder: Path) -> Callable[[], None]:
    connection = sqlite3.connect(folder / "plain.db", isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("CREATE TABLE mutes (id INTEGER PRIMARY KEY, server TEXT, reason TEXT)")

    def commit() -> None:
        connection.execute("BEGIN IMMEDIATE")
        connection.execute("INSERT INTO mutes (server, reason) VALUES (?, ?)", ("db-1", EVIDENCE))
        connection.execute("COMMIT")

    return commit


def mute_creator(app: Checkrein) -> Callable[[], dict]:
    numbers = itertools.count()
    return lambda: app.gate.call(
        CALLER, "create_mute_rule", {"server_name": f"db-{next(numbers)}", "evidence": EVIDENCE}
    )


def mute_updater(app: Checkrein) -> Callable[[], dict]:
    numbers = itertools.count()
    mute = app.gate.call(CALLER, "create_mute_rule", {"server_name": "updated", "evidence": EVIDENCE})["mute_rule"]
    fixed = {"id": mute["id"], "evidence": EVIDENCE}
    return lambda: app.gate.call(CALLER, "update_mute_rule", fixed | {"reason": f"reason {next(numbers)}"})


def run(folder: Path) -> Iterator[Ratio]:
    with open_gate(folder, "gate") as app:
        plain, create, update = take_turns(
            plain_commit(folder), mute_creator(app), mute_updater(app), rounds=15, batch=200
        )
    yield Ratio("create a mute through the gate / plain commit", create, plain, 6)
    yield Ratio("update a mute through the gate / plain commit", update, plain, 6)
