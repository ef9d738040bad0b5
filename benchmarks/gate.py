"""One journaled change through the gate, beside a plain SQLite commit of the same durability."""

import itertools
import sqlite3
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Ratio, seconds, take_turns
from checkrein.app.locations import Locations
from checkrein.auth.tokens import Principal
from checkrein.changes.gate.request import Caller
from checkrein.changes.history.change_range import ChangeRange
from checkrein.compat.first_release import Checkrein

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
    return lambda: app.current().gate.call(
        CALLER, "create_mute_rule", {"server_name": f"db-{next(numbers)}", "evidence": EVIDENCE}
    )


def mute_updater(app: Checkrein) -> Callable[[], dict]:
    numbers = itertools.count()
    mute = app.gate.call(CALLER, "create_mute_rule", {"server_name": "updated", "evidence": EVIDENCE})["mute_rule"]
    fixed = {"id": mute["id"], "evidence": EVIDENCE}
    return lambda: app.current().gate.call(CALLER, "update_mute_rule", fixed | {"reason": f"reason {next(numbers)}"})


def control_config() -> str:
    """No rule decides the benchmark's call, and half of them have to look at its arguments to know that."""
    rules = [
        f'[[policy]]\ndecision = "deny"\narguments.server_name = "prod-{number}-*"'
        if number % 2
        else f'[[policy]]\ndecision = "ask"\nagent = "team-{number}-*"\ntool = "delete_*"'
        for number in range(100)
    ]
    return "\n".join([*rules, '[agents."*"]\nchanges_per_hour = 1000000\nrecords_per_run = 1000000'])


def rewind_ratio(app: Checkrein, rounds: int = 5) -> Ratio:
    def rewind(run: str) -> None:
        assert app.rewind.rewind(Principal("bench", "admin"), ChangeRange(run))["undone"] == 1000

    making, rewinding = [], []
    for number in range(rounds):
        calls = [{"server_name": f"web-{index}", "evidence": EVIDENCE, "run": str(number)} for index in range(1000)]
        making.append(seconds(lambda calls=calls: [app.gate.call(CALLER, "create_mute_rule", call) for call in calls]))
        rewinding.append(seconds(partial(rewind, str(number))))
    return Ratio("rewind 1,000 changes / make them", statistics.median(rewinding), statistics.median(making), 1)


def run(folder: Path) -> Iterator[Ratio]:
    with open_gate(folder, "gate") as app:
        plain, create, update = take_turns(
            plain_commit(folder), mute_creator(app), mute_updater(app), rounds=15, batch=200
        )
    yield Ratio("create a mute through the gate / plain commit", create, plain, 3.5)
    yield Ratio("update a mute through the gate / plain commit", update, plain, 3.5)
    with open_gate(folder, "free") as free, open_gate(folder, "controlled", control_config()) as controlled:
        without, under = take_turns(mute_creator(free), mute_creator(controlled), rounds=15, batch=200)
        yield Ratio("a change under 100 rules and two budgets / under none", under, without, 1.25)
        yield rewind_ratio(free)
