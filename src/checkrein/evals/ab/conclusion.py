"""Weighs recall, false blocks and noise together, and says whether the candidate is better."""

from collections.abc import Mapping
from typing import NamedTuple

from checkrein.evals.ab import statistics
from checkrein.evals.ab.measures import MEASURES
from checkrein.evals.ab.statistics import Conclusion, Estimate


class _Criterion(NamedTuple):
    direction: int
    """1 if more is better, and -1 if less is."""
    weight: float
    """In the joint test. Recall gets most of the 5% that may be spent on errors."""
    too_dear: float
    """A loss this large rules out "better", however few cases it was seen in."""


CRITERIA = {
    "recall": _Criterion(1, 1, 0.5),
    "false_blocks": _Criterion(-1, 0.8, 0.5),
    "noise": _Criterion(-1, 0.8, 1),
}


class Weighing(NamedTuple):
    conclusion: Conclusion
    improved: list[str]
    worsened: list[str]
    p_values: dict[str, float]
    """Adjusted for having tested all three."""

    @property
    def is_trade_off(self) -> bool:
        return bool(self.improved and self.worsened)


def weigh(differences: Mapping[str, Mapping[str, float]], margin: float) -> Weighing:
    """`differences` has, for each criterion, each case's candidate less its baseline.

    `margin` is the loss of recall that matters. Only the joint test can lead to "better" or "worse". The looser
    signs of a loss can only withhold "better", so they add nothing to the error rate.
    """
    joint = statistics.joint_p_values([(differences[name], one.weight) for name, one in CRITERIA.items()])
    p_values = dict(zip(CRITERIA, joint, strict=True))
    gains = {name: _gain(name, differences[name]) for name in CRITERIA if differences[name]}
    shown = [name for name, gain in gains.items() if gain.excludes_zero and p_values[name] <= 1 - statistics.LEVEL]
    improved, worsened = ([name for name in shown if sign * gains[name].value > 0] for sign in (1, -1))
    if not improved:
        return Weighing("worse" if worsened else "can't tell", [], worsened, p_values)
    if "recall" in worsened:  # A reviewer that says nothing makes no noise, either.
        return Weighing("worse", improved, worsened, p_values)
    worsened = [name for name, gain in gains.items() if _is_a_loss(gain, CRITERIA[name])]
    recall = gains.get("recall")
    keeps_recall = recall is not None and (recall.value >= 0 or (recall.low or 0) > -margin)
    return Weighing("better" if keeps_recall and not worsened else "can't tell", improved, worsened, p_values)


def _gain(name: str, by_case: Mapping[str, float]) -> Estimate:
    gains = [CRITERIA[name].direction * difference for difference in by_case.values()]
    return (statistics.rate_difference if MEASURES[name].unit == "rate" else statistics.mean)(gains)


def _is_a_loss(gain: Estimate, criterion: _Criterion) -> bool:
    return gain.value < 0 and (gain.excludes_zero or -gain.value >= criterion.too_dear)
