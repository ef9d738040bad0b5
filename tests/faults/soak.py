"""The long run: python -m tests.faults.soak --help"""

import json
import logging
import random
import shutil
import subprocess
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import click

from tests.faults.seeds import WEIGHTS, aimed_kills, play, random_round
from tests.faults.servers import launcher
from tests.faults.world import World
from tests.support import postgres

ROUNDS_PER_SEED = 25
AIMED_PER_SEED = 8
STORES = ("sqlite", "postgresql")


def rounds_of(seed):
    """The first seeds share out the aimed kills, each once on either store."""
    start, chance, kills = seed // len(STORES) * AIMED_PER_SEED, random.Random(seed), aimed_kills()
    aimed = random.Random(0).sample(kills, len(kills))[start : start + AIMED_PER_SEED]
    rounds = aimed + [random_round(chance) for _ in range(ROUNDS_PER_SEED - len(aimed))]
    return chance.sample(rounds, len(rounds))


def run_seed(launch, postgresql, seed):
    """The processes' logs are kept if it fails."""
    folder, began = Path(tempfile.mkdtemp(prefix="checkrein-soak-")), time.monotonic()
    try:
        with World(launch, postgresql, STORES[seed % len(STORES)], folder) as world:
            result = {"counts": play(world, seed, rounds_of(seed))}
        shutil.rmtree(folder)
    except Exception:
        result = {"failure": f"{traceback.format_exc()}The logs are in {folder}."}
    return {"seed": seed, "seconds": round(time.monotonic() - began, 1)} | result


def report(results):
    """A seed that was run again counts once, by its last run. Returns whether all passed."""
    latest = {result["seed"]: result for result in results}
    passed = [result for result in latest.values() if "counts" in result]
    counts = sum((Counter(result["counts"]) for result in passed), Counter())
    faults, seconds = sum(counts[fault] for fault in WEIGHTS), sum(result["seconds"] for result in passed)
    commits = ", ".join(dict.fromkeys(result["commit"] for result in passed))
    click.echo(f"\n{len(passed)} seeds passed, with {faults:,} faults in {seconds:,.0f} s, at {commits}.")
    for name in (*WEIGHTS, *sorted(counts.keys() - WEIGHTS.keys())):
        click.echo(f"{counts[name]:8,}  {name}")
    if failed := sorted(seed for seed, result in latest.items() if "failure" in result):
        click.echo(f"These seeds failed: {', '.join(map(str, failed))}.")
    return not failed


@click.command()
@click.option("--first", type=int, help="The first seed. Even ones use a SQLite store.  [default: after the log's]")
@click.option("--seeds", default=120, show_default=True, help=f"How many, of {ROUNDS_PER_SEED} faults each.")
@click.option("--log", type=Path, help="A file that gets a line for each seed. The totals are then of all its lines.")
def soak(first, seeds, log):
    """Check the promises after each of many faults, and stop at the first violation."""
    logging.disable()  # The MCP client reports every connection that it loses.
    results = list(map(json.loads, log.read_text().splitlines())) if log and log.exists() else []
    first = max((result["seed"] + 1 for result in results), default=0) if first is None else first
    describe = ["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"]
    commit = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    if seeds:
        with launcher() as launch, postgres.running() as postgresql:
            for seed in range(first, first + seeds):
                results.append(result := run_seed(launch, postgresql, seed) | {"commit": commit})
                if log:
                    with log.open("a") as lines:
                        print(json.dumps(result), file=lines)
                click.echo(result.get("failure") or f"Seed {seed} passed in {result['seconds']:.0f} s.")
                if "failure" in result:
                    break
    raise SystemExit(not report(results))


if __name__ == "__main__":
    soak()
