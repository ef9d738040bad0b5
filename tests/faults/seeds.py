"""The rounds that a seed stands for. It fixes what is asked and where faults strike, but not how threads take turns."""

import asyncio
import random
from collections import Counter

from tests.faults.gaps import OF_A_LARGE_ENTRY, gaps_of
from tests.faults.invariants import Violation
from tests.faults.rounds import RIVALS, Player, Round
from tests.faults.targets import TARGETS, WITH_TWINS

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


def actions_on(target):
    more = ["clean up"] if target == "workspace" else ["wait"]
    return ["call", "approve", "undo", "redo", "rewind", *more, *["undo in part"] * (target in WITH_TWINS)]


def random_round(chance, fault=None):
    fault = fault or chance.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
    target = _ONLY_OF.get(fault) or chance.choice([*TARGETS, "workspace"])
    action = chance.choice(actions_on(target))
    gap = chance.choice(gaps_of(target, action)) if fault == "drop client" or chance.random() < 0.7 else None
    weights = (4, 3, 2, 1, 2, 1, 1, 3 * (target == "workspace"))
    rivals = chance.choices(RIVALS, weights, k=chance.randint(fault == "race", 3))
    twin = gap in OF_A_LARGE_ENTRY or (target in WITH_TWINS and chance.random() < 0.5)
    stale = chance.random() < 0.15
    round_ = Round(fault, target, action, gap, tuple(rivals), chance.randint(0, 4), twin=twin, stale=stale)
    # A hook that hangs up has blocked its call, so nothing is left to go wrong.
    return random_round(chance, fault) if fault == "drop client" and round_.strikes_resident else round_


def aimed_kills():
    """One at every gap, of every action, on every target."""
    return [
        Round("kill server", target, action, gap, ("same",), twin=target in WITH_TWINS)
        for target in TARGETS
        for action in actions_on(target)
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
            counts.update([round_.fault, f"on {round_.target}", f"during {round_.action}"])
            counts["in the resident process"] += round_.strikes_resident
            counts["on several records"] += round_.twin or round_.action == "undo in part"
        await player.finish()

    player, counts = Player(world, random.Random(seed)), Counter()
    asyncio.run(play_all())
    counts["requests"], counts["calls denied by policy"] = player.clients.requests, player.clients.denials
    for change in world.changes():
        counts[f"changes {change['result']}"] += 1
        counts["changes left undone"] += change["undone_by"] is not None
        counts["changes left partly undone"] += change["partly_undone"]
        counts["changes that lost their content"] += "content was removed" in (change["cannot_undo"] or "")
    return counts
