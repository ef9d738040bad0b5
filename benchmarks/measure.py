"""Timing that is fair on a noisy machine: the contenders take turns, and medians are compared."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    name: str
    measured: float
    baseline: float
    target: float | None = None
    unit: str = "s"
    at_least: bool = False
    """The target is a floor, as for a rate, rather than a ceiling."""

    def __str__(self) -> str:
        ratio = self.measured / self.baseline
        verdict = ""
        if self.target is not None:
            is_met = ratio >= self.target if self.at_least else ratio <= self.target
            verdict = f"target {'at least ' * self.at_least}{self.target:g}×: {'met' if is_met else 'MISSED'}"
        return f"{self.name:<62}{ratio:6.2f}×  {self._shown(self.measured)} / {self._shown(self.baseline)}  {verdict}"

    def _shown(self, value: float) -> str:
        return f"{value * 1000:9.3f} ms" if self.unit == "s" else f"{value:9.1f} {self.unit}"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def take_turns(*contenders: Callable[[], object], rounds: int, batch: int = 1) -> list[float]:
    """Each contender's median, over rounds, of its mean time in a batch. The first round only warms up."""
    means: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, found in zip(contenders, means, strict=True):
            found.append(statistics.fmean(seconds(contender) for _ in range(batch)))
    return [statistics.median(found[1:]) for found in means]
