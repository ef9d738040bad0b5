"""By seeded simulation. `make bench ARGS=evals` tries many more settings."""

import numpy as np
import pytest

from checkrein.evals.ab import statistics
from tests.support.simulation import draw, simulate


@pytest.mark.parametrize(
    ("cases", "repeats", "reviewer"),
    [(3, 10, "middling"), (6, 1, "middling"), (10, 10, "all or nothing"), (24, 3, "middling"), (24, 1, "strong")],
)
def test_identical_arms_are_seldom_called_different_and_intervals_cover_the_truth(cases, repeats, reviewer):
    rates = simulate(cases, repeats, reviewer)
    assert rates.better + rates.worse <= 0.05
    assert 0.93 <= rates.covers_recall <= (0.99 if cases >= 10 else 1)
    assert rates.covers_difference >= 0.935


@pytest.mark.parametrize("cases", [5, 10, 24])
def test_the_interval_covers_a_gain_that_comes_in_a_few_cases(cases):
    assert simulate(cases, 10, "all or nothing", 0.1, lumpy=True, trials=500).covers_difference >= 0.92


@pytest.mark.parametrize(("reviewer", "lumpy"), [("middling", False), ("all or nothing", True)])
def test_the_advised_size_detects_the_gain_about_four_times_in_five(reviewer, lumpy):
    pilot = draw(np.random.default_rng(1), 100, 3, reviewer, 0, lumpy=lumpy)
    spread = statistics.spread_of(list(zip(*(arm.tolist() for arm in pilot), strict=True)), 0.2)
    assert 0.7 <= simulate(spread.cases_needed(0.2, 3), 3, reviewer, 0.2, lumpy=lumpy, trials=300).better <= 0.97
    assert 0.7 <= simulate(40, spread.repeats_needed(0.2, 40), reviewer, 0.2, lumpy=lumpy, trials=300).better <= 0.99


@pytest.mark.parametrize("gain", [0.3, 0.7])
def test_the_advice_allows_for_a_gain_that_moves_whole_cases(gain):
    cases = statistics.spread_of([([1, 1], [1, 1]), ([0, 0], [0, 0])], gain).cases_needed(gain, 2)
    moved = np.random.default_rng(0).random((300, cases)) < gain
    assert np.mean([statistics.conclude(row.astype(float).tolist()) == "better" for row in moved]) >= 0.75
