"""Intervals, the test and the size of the next run. The case is the unit throughout, never the repeat."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean, variance
from typing import Any, Literal, NamedTuple

from checkrein.errors import MissingExtra

try:
    import numpy as np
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

_MOST_ENUMERATED = 13
"""Cases that moved. With more, some of the swaps are drawn, always the same ones."""
_SWAPS_DRAWN = 9999
_UNSEEN = 0.25
"""Added to the squared deviations of a difference of rates, as one more case that moved by a half would.

A few cases that agree would otherwise give an interval of no width, though the next case may well differ.
"""


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return not (self.low or 0) <= 0 <= (self.high or 0)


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


def joint_p_values(measures: Sequence[tuple[Mapping[str, float], float]]) -> list[float]:
    """Westfall and Young's test, for measures that each have their differences by case and a weight.

    The arms are swapped within cases at random. A measure's p-value is how often any measure then moves as far as it
    did, so for identical arms the chance that any is under 5% is at most 5%, at any number of cases.
    """
    moved = sorted({case for by_case, _ in measures for case, value in by_case.items() if abs(value) > 1e-12})
    if not moved:
        return [1] * len(measures)
    table = np.array([[by_case.get(case, 0) for by_case, _ in measures] for case in moved], dtype=float)
    table *= [weight for _, weight in measures] / np.maximum(np.linalg.norm(table, axis=0), 1e-9)
    by_chance = np.abs(np.einsum("cm,cs->ms", table, _swaps(len(moved)))).max(axis=0)
    return [float(np.mean(by_chance >= abs(total) - 1e-9)) for total in table.sum(axis=0)]


def _swaps(cases: int) -> Any:
    """A column of signs for each way to swap. The first swaps nothing."""
    return _all_swaps(cases) if cases <= _MOST_ENUMERATED else _drawn_swaps(1 << cases.bit_length())[:cases]


@cache
def _all_swaps(cases: int) -> Any:
    return 1.0 - 2 * (np.arange(2**cases) >> np.arange(cases)[:, None] & 1)


@cache
def _drawn_swaps(cases: int) -> Any:
    signs = 1 - 2 * np.random.default_rng(0).integers(2, size=(cases, 1 + _SWAPS_DRAWN), dtype=np.int8)
    signs[:, 0] = 1
    return signs


def p_value(differences: Sequence[float]) -> float:
    """For one measure alone."""
    return joint_p_values([({str(case): value for case, value in enumerate(differences)}, 1)])[0]


def conclude(differences: Sequence[float]) -> Conclusion:
    """For one rate alone. A difference counts only if the interval and the test both show it."""
    difference = rate_difference(differences) if differences else Estimate(0)
    if not difference.excludes_zero or p_value(differences) > 1 - LEVEL:
        return "can't tell"
    return "better" if difference.value > 0 else "worse"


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
