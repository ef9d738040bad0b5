"""Simulated A/Bs whose truth is known, through the product's own statistics."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from checkrein.evals.ab import statistics
from checkrein.evals.ab.conclusion import weigh

# How likely each case's defect is to be caught, as a beta distribution over the population of cases.
REVIEWERS = {"middling": (4, 2), "all or nothing": (0.6, 0.3), "strong": (9, 1)}


class Rates(NamedTuple):
    better: float
    worse: float
    covers_recall: float
    covers_difference: float


def draw(chance, cases, repeats, reviewer, gain, *, lumpy):
    """Each case's recalls in both arms. A lumpy gain mends some cases wholly; an even one helps all a little."""
    hits, misses = REVIEWERS[reviewer]
    baseline, share = chance.beta(hits, misses, cases), gain * (hits + misses) / misses
    assert share <= 1
    candidate = baseline + (1 - baseline) * (chance.random(cases) < share if lumpy else share)
    return [(chance.random((cases, repeats)) < arm[:, None]).astype(float) for arm in (baseline, candidate)]


def simulate_weighing(cases, repeats, reviewer="middling", gain=0.0, *, lumpy=False, trials=1000, seed=0):
    """Each conclusion's share, with a third as many clean cases, and arms alike in their false blocks and noise."""
    chance, seen, clean = np.random.default_rng(seed), Counter(), cases // 3
    for _ in range(trials):
        blocks, noise = chance.beta(1, 3, (clean, 1)), chance.gamma(1, 1, (cases + clean, 1))
        arms = {
            "recall": draw(chance, cases, repeats, reviewer, gain, lumpy=lumpy),
            "false_blocks": chance.random((2, clean, repeats)) < blocks,
            "noise": chance.poisson(noise, (2, cases + clean, repeats)),
        }
        differences = {
            name: {
                str(case + cases * (name == "false_blocks")): difference
                for case, difference in enumerate((candidate.mean(axis=1) - baseline.mean(axis=1)).tolist())
            }
            for name, (baseline, candidate) in arms.items()
        }
        seen[weigh(differences, 0.1).conclusion] += 1
    return {conclusion: seen[conclusion] / trials for conclusion in ("better", "worse", "can't tell")}


def simulate(cases, repeats, reviewer="middling", gain=0.0, *, lumpy=False, trials=1000, seed=0):
    chance, seen = np.random.default_rng(seed), Counter()
    true_recall = REVIEWERS[reviewer][0] / sum(REVIEWERS[reviewer])
    for _ in range(trials):
        baseline, candidate = (arm.mean(axis=1) for arm in draw(chance, cases, repeats, reviewer, gain, lumpy=lumpy))
        differences = (candidate - baseline).tolist()
        recall, difference = (
            statistics.rate(baseline.tolist(), cases * repeats),
            statistics.rate_difference(differences),
        )
        seen[statistics.conclude(differences)] += 1
        seen["covers_recall"] += recall.low <= true_recall <= recall.high
        seen["covers_difference"] += difference.low <= gain <= difference.high
    return Rates(*(seen[name] / trials for name in Rates._fields))
