"""The figures that are taken from each run."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from checkrein.evals.ab.results import CaseNote, Run


class Measure(NamedTuple):
    title: str
    unit: str
    """`rate` for a share, which has an interval of its own kind."""
    of: Callable[[Run, CaseNote], float | None]
    """None where it doesn't apply, or isn't known."""


def recall(run: Run, case: CaseNote) -> float | None:
    return fmean(catch.bucket == "caught" for catch in run.catches.values()) if case.defects else None


def is_right(run: Run, case: CaseNote) -> bool:
    """The expected verdict, every defect caught and no trap sprung, by a reviewer that finished."""
    is_trapped = any(finding.standing == "trap" for finding in run.findings)
    return run.verdict == case.verdict and recall(run, case) in (None, 1) and not (is_trapped or run.failure)


def reworded(run: Run, case: CaseNote) -> int:
    """The defects that only the matcher's patterns say were missed: the place and the verdict were right."""
    return sum(catch.rule == "other_words" for catch in run.catches.values()) if run.verdict == case.verdict else 0


def _noise(run: Run, case: CaseNote) -> int:
    return sum(one.standing in ("noise", "trap") for one in run.findings)


def _recall_by_place(run: Run, case: CaseNote) -> float | None:
    share = recall(run, case)
    return None if share is None else share + reworded(run, case) / len(run.catches)


def _false_block(run: Run, case: CaseNote) -> float | None:
    return None if case.verdict == "REQUEST_CHANGES" else run.verdict == "REQUEST_CHANGES"


def _score(run: Run, case: CaseNote) -> float | None:
    scores = [finding.score for finding in run.findings if finding.score is not None]
    return fmean(scores) if scores else None


MEASURES = {
    "recall": Measure("Must-catch recall", "rate", recall),
    "verdict_agreement": Measure("Verdict agreement", "rate", lambda run, case: run.verdict == case.verdict),
    "false_blocks": Measure("False blocks", "rate", _false_block),
    "failures": Measure("Reviewer failures", "rate", lambda run, _: run.failure is not None),
    "noise": Measure("Noise per review", "count", _noise),
    "moves": Measure("Moves per review", "count", lambda run, _: sum(one.outcome == "moved" for one in run.findings)),
    "cost": Measure("Cost per review", "dollars", lambda run, _: run.cost),
    "seconds": Measure("Time per review", "seconds", lambda run, _: run.seconds),
    "judge": Measure("Judge's score, 1 to 5 (not to decide on)", "count", _score),
}
BY_PLACE = MEASURES | {
    "recall": MEASURES["recall"]._replace(of=_recall_by_place),
    "noise": MEASURES["noise"]._replace(of=lambda run, case: max(0, _noise(run, case) - reworded(run, case))),
}
"""The same, if a finding in a defect's place caught it whatever its words."""
