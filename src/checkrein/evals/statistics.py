"""Intervals, the test and the size of the next run. The case is the unit throughout, never the repeat."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from statistics import fmean, variance
from typing import Any, Literal, NamedTuple

from checkrein.errors import MissingExtra

try:
    from scipy import stats
except ImportError:
    raise MissingExtra("Comparing reviewers", "stats") from None

Conclusion = Literal["better", "worse", "can't tell"]

LEVEL = 0.95
POWER = 0.8
FEWEST_CASES = 6
"""With fewer, even all of them moving one way happens by chance more than one time in twenty."""
MOST_REPEATS = 50
MOST_CASES = 100_000

_MOST_ENUMERATED = 10
"""Cases that moved. With more, 9,999 of the swaps are drawn, always the same ones."""
_UNSEEN = 0.25
"""Added to the squared deviations of a difference of rates, as one more case that moved by a half would.

A few cases that agree would otherwise give an interval of no width, though the next case may well differ.
"""


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


def rate(by_case: Sequence[float], trials: int) -> Estimate:
    """Jeffreys' interval at Korn and Graubard's effective sample size, which allows for trials that come in cases."""
    cases, value = len(by_case), fmean(by_case)
    if cases < 2:
        return Estimate(value, 0, 1)
    spread = variance(by_case) / cases
    size = value * (1 - value) / spread if spread > 1e-12 else cases
    size = min(trials, size * (_t(10**9) / _t(cases)) ** 2)
    low, high = stats.beta.interval(LEVEL, value * size + 0.5, (1 - value) * size + 0.5)
    return Estimate(value, min(value, float(low)), max(value, float(high)))


def mean(by_case: Sequence[float], unseen: float = 0) -> Estimate:
    """Student's interval."""
    cases, value = len(by_case), fmean(by_case)
    if cases < 2:
        return Estimate(value)
    margin = _t(cases) * ((variance(by_case) + unseen / (cases - 1)) / cases) ** 0.5
    return Estimate(value, value - margin, value + margin)


def rate_difference(by_case: Sequence[float]) -> Estimate:
    value, low, high = mean(by_case, _UNSEEN)
    return Estimate(value, -1 if low is None else max(-1, low), 1 if high is None else min(1, high))


def p_value(differences: Sequence[float]) -> float:
    """Of swapping the arms within cases at random, which is exact for identical arms at any number of cases."""
    return _p_value(tuple(sorted(round(difference, 12) for difference in differences if abs(difference) > 1e-12)))


@lru_cache(maxsize=4096)
def _p_value(moved: tuple[float, ...]) -> float:
    def swapped(size: tuple[int, ...]) -> Any:
        return stats.bernoulli.rvs(0.5, size=size, random_state=0) * 2.0 * moved - moved

    def total(sample: Any, axis: int) -> Any:
        return sample.sum(axis)

    if len(moved) < 2:
        return 1
    if len(moved) <= _MOST_ENUMERATED:
        return float(stats.permutation_test((moved,), total, permutation_type="samples", vectorized=True).pvalue)
    return float(stats.monte_carlo_test(list(moved), swapped, total, vectorized=True).pvalue)


def conclude(differences: Sequence[float]) -> Conclusion:
    """A difference counts only if the interval and the test both show it."""
    value, low, high = rate_difference(differences) if differences else Estimate(0)
    if (low or 0) <= 0 <= (high or 0) or p_value(differences) > 1 - LEVEL:
        return "can't tell"
    return "better" if value > 0 else "worse"


def noise_floor(differences: Sequence[float]) -> float:
    """From identical arms: how far from zero their difference stays, nineteen times in twenty."""
    cases = len(differences)
    return _t(cases + 1) * math.sqrt(fmean(difference**2 for difference in differences) / cases)


class Spread(NamedTuple):
    """The variance of one case's difference in recall, in the part that repeats can't shrink and the part they can."""

    between_cases: float
    between_repeats: float

    def power(self, gain: float, cases: int, repeats: int) -> float:
        variance_ = self.between_cases + self.between_repeats / repeats
        if cases < FEWEST_CASES:
            return 0
        error, widened = ((value / cases) ** 0.5 for value in (variance_, variance_ + _UNSEEN / (cases - 1)))
        by_interval = stats.norm.sf((_t(cases) * widened - gain) / max(error, 1e-9))
        # The test needs enough cases to move at all, which a gain that comes in a few of them may not give.
        by_test = stats.binom.sf(FEWEST_CASES - 1, cases, gain**2 / (gain**2 + self.between_cases))
        return float(min(by_interval, by_test))

    def repeats_needed(self, gain: float, cases: int) -> int | None:
        return next((count for count in range(1, MOST_REPEATS + 1) if self.power(gain, cases, count) >= POWER), None)

    def cases_needed(self, gain: float, repeats: int) -> int:
        return bisect_left(range(MOST_CASES), True, key=lambda cases: self.power(gain, cases, repeats) >= POWER)


def spread_of(by_case: Sequence[tuple[Sequence[float], Sequence[float]]], gain: float) -> Spread:
    """From each case's recalls, repeat by repeat, in both arms.

    A gain that isn't there yet has no spread to measure. It is taken to come in whole cases as far as recall does.
    """
    arms = [recalls for both in by_case for recalls in both]
    repeated = [variance(recalls) for recalls in arms if len(recalls) > 1]
    total = variance([recall for recalls in arms for recall in recalls])
    differences = [fmean(candidate) - fmean(baseline) for baseline, candidate in by_case]
    observed = variance(differences) if len(differences) > 1 else 0
    lumpy = gain * (1 - gain)
    if not repeated:  # The two parts can't be told apart, so nothing is promised of repeats.
        return Spread(observed + lumpy, 0)
    within = fmean(repeated)
    of_cases = max(0, 1 - within / total) if total else 1
    beyond_chance = observed - 2 * within * fmean(1 / len(recalls) for recalls in arms)
    return Spread(max(beyond_chance, lumpy * of_cases), 2 * within)


@cache
def _t(cases: int) -> float:
    return float(stats.t.interval(LEVEL, cases - 1)[1])
