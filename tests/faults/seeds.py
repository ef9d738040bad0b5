"""The rounds that a seed stands for. It fixes what is asked and where faults strike, but not how threads take turns."""

import asyncio
import random
from collections import Counter

from tests.faults.gaps import gaps_of
from tests.faults.invariants import Violation
from tests.faults.rounds import ACTIONS, RIVALS, Player, Round
from tests.faults.targets import TARGETS

WEIGHTS = {
    "race": 28,
    "kill server": 32,
    "kill upstream": 7,
    "freeze server": 5,
    "restart PostgreSQL": 4,
    "drop database connections": 7,
    "drop commit's answer": 5,
    "drop client": 4,
    "drop forge request": 2,
    "drop forge answer": 2,
    "fill disk": 4,
    "forbid writing": 3,
    "fill PostgreSQL's disk": 2,
}
_ONLY_OF = {"kill upstream": "upstream", "drop forge request": "reviews", "drop forge answer": "reviews"}


def random_round(chance, fault=None):
    fault = fault or chance.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
    target, action = _ONLY_OF.get(fault) or chance.choice(TARGETS), chance.choice(ACTIONS)
    gap = chance.choice(gaps_of(target, action)) if fault == "drop client" or chance.random() < 0.7 else None
    rivals = chance.choices(RIVALS, (4, 3, 2, 1, 2, 1), k=chance.randint(fault == "race", 3))
    return Round(fault, target, action, gap, tuple(rivals), chance.randint(0, 4))


def aimed_kills():
    """One at every gap, of every action, on every target."""
    return [
        Round("kill server", target, action, gap, ("same",))
        for target in TARGETS
        for action in ACTIONS
        for gap in gaps_of(target, action)
    ]


def play(world, seed, rounds):
    """Returns counts of what happened."""

    async def play_all():
        for round_ in rounds:
            try:
                counts["held at a gap"] += await player.play(round_)
            except (Violation, TimeoutError) as error:
                error.add_note(f"Seed {seed}, on {world.store}, after {round_}")
                raise
            counts[round_.fault] += 1
        await player.finish()

    player, counts = Player(world, random.Random(seed)), Counter()
    asyncio.run(play_all())
    counts["requests"] = player.clients.requests
    for change in world.site.changes(limit=1000):
        counts[f"changes {change['result']}"] += 1
        counts["changes left undone"] += change["undone_by"] is not None
    return counts
