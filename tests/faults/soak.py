"""The long run: python -m tests.faults.soak --help"""

import logging
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import click

from tests.faults.seeds import WEIGHTS, aimed_kills, play, random_round
from tests.faults.servers import launcher
from tests.faults.world import World
from tests.support import postgres

ROUNDS_PER_SEED = 25
STORES = ("sqlite", "postgresql")


def rounds_of(seed):
    """The first seeds go through the aimed kills, each once on either store."""
    start, chance = seed // len(STORES) * ROUNDS_PER_SEED, random.Random(seed)
    aimed = aimed_kills()[start : start + ROUNDS_PER_SEED]
    return aimed + [random_round(chance) for _ in range(ROUNDS_PER_SEED - len(aimed))]


@click.command()
@click.option("--first", default=0, show_default=True, help="The first seed. Even ones use a SQLite store.")
@click.option("--seeds", default=60, show_default=True, help=f"How many, of {ROUNDS_PER_SEED} faults each.")
def soak(first, seeds):
    """Check the promises after each of many faults, and stop at the first violation."""
    logging.disable()  # The MCP client reports every connection that it loses.
    counts, began = Counter(), time.monotonic()
    with launcher() as launch, postgres.running() as postgresql:
        for seed in range(first, first + seeds):
            with (
                tempfile.TemporaryDirectory(prefix="checkrein-soak-") as folder,
                World(launch, postgresql, STORES[seed % len(STORES)], Path(folder)) as world,
            ):
                counts += play(world, seed, rounds_of(seed))
            click.echo(f"Seed {seed} passed, at {time.monotonic() - began:,.0f} s.")
    click.echo(f"\nNo violation in {sum(counts[fault] for fault in WEIGHTS):,} rounds.")
    for name in (*WEIGHTS, *sorted(counts.keys() - WEIGHTS.keys())):
        click.echo(f"{counts[name]:8,}  {name}")


if __name__ == "__main__":
    soak()
