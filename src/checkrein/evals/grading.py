"""Measures one review against its case."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from checkrein.errors import Unavailable
from checkrein.evals import matching
from checkrein.evals.case import Case, Defect, Live
from checkrein.evals.referees import Arbiter, Judge
from checkrein.evals.results import Catch, Graded, Role, Ruler, Run, Standing
from checkrein.review.anchoring.decision import Decision
from checkrein.reviewers.panel import Review
from checkrein.reviewers.spending import Spent
from checkrein.text import shortened, storable

MOST_QUESTIONS = 10
"""To the arbiter about one defect, and to the judge about one review."""
_LONGEST_KEPT = 2000


class Referees(NamedTuple):
    arbiter: Arbiter | None = None
    judge: Judge | None = None

    @property
    def ruler(self) -> Ruler:
        return Ruler(matching.MATCHER, *(referee.stamp if referee else None for referee in self))


class Grading:
    def __init__(self, case: Case, review: Review, referees: Referees) -> None:
        self._case, self._review, self._referees = case, review, referees
        self._diff, self._posted = review.report.diff, review.report.posted
        self._set_aside = [one for one in review.report.decisions if not one.is_posted]
        self._claimed = matching.assign(self._posted, case.defects, self._diff)
        self._spent: list[Spent] = []
        self._failures: list[str] = []

    def run(self, repeat: int, role: Role) -> Run:
        catches = {key: Catch("caught") for key in self._claimed}
        left = [defect for defect in self._case.defects if defect.key not in catches]
        catches |= {defect.key: Catch("caught", "arbiter") for defect in left if self._arbitrate(defect)}
        catches |= {defect.key: self._miss(defect) for defect in left if defect.key not in catches}
        findings = [_graded(one, self._standing(index), self._score(index)) for index, one in enumerate(self._posted)]
        return msgspec.structs.replace(
            self.spending(repeat, role),
            catches=catches,
            findings=findings + [_graded(one, "set_aside", None) for one in self._set_aside],
            failure=storable(" ".join(self._review.gaps)) or None,
            ruler_failures=self._failures,
            is_whole=True,
        )

    def spending(self, repeat: int, role: Role) -> Run:
        """The run as far as it has cost something."""
        review, ruler = self._review, sum(self._spent, Spent())
        seconds = round(sum(attempt.seconds for attempt in review.attempts), 4)
        used = seconds, review.spent.tokens, review.spent.cost
        return Run(
            self._case.id,
            repeat,
            role,
            review.report.verdict,
            {},
            [],
            *used,
            ruler_tokens=ruler.tokens,
            ruler_cost=ruler.cost,
            is_whole=False,
        )

    def _unclaimed(self) -> list[tuple[int, Decision]]:
        return [(index, one) for index, one in enumerate(self._posted) if index not in self._claimed.values()]

    def _arbitrate(self, defect: Defect) -> bool:
        """It rules on the wording alone. A comment in the wrong place is the gate's miss, and must stay one."""
        if (arbiter := self._referees.arbiter) is None:
            return False
        there = [
            (index, one)
            for index, one in self._unclaimed()
            if matching.is_at(one, defect, self._diff) and matching.is_grave_enough(one, defect)
        ]
        for index, decision in there[:MOST_QUESTIONS]:
            with self._noting_failure("arbiter"):
                if arbiter.is_same(decision, defect, self._case.diff or "", self._spent):
                    self._claimed[defect.key] = index
                    return True
        return False

    def _miss(self, defect: Defect) -> Catch:
        def is_about_it(decision: Decision) -> bool:
            is_near = matching.is_near(decision, defect) or decision.rule == "unknown_path"
            return is_near and matching.names_mechanism(decision, defect)

        if dropped := next(filter(is_about_it, self._set_aside), None):
            return Catch("found_but_dropped", dropped.rule)
        if elsewhere := next((one for _, one in self._unclaimed() if is_about_it(one)), None):
            return Catch("misplaced", elsewhere.rule)
        is_remarked_on = any(matching.is_at(one, defect, self._diff) for _, one in self._unclaimed())
        return Catch("never_found", "other_words" if is_remarked_on else None)

    def _standing(self, index: int) -> Standing:
        live, decision = self._case.live or Live(), self._posted[index]
        if index in self._claimed.values():
            return "catch"
        if any(matching.matches(decision, trap, self._diff) for trap in live.must_not_flag_specs):
            return "trap"
        return "allowed" if any(matching.matches(decision, one, self._diff) for one in live.may_flag_specs) else "noise"

    def _score(self, index: int) -> int | None:
        if self._referees.judge and index < MOST_QUESTIONS:
            with self._noting_failure("judge"):
                return self._referees.judge.score(self._posted[index], self._case.diff or "", self._spent)
        return None

    @contextmanager
    def _noting_failure(self, who: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            self._failures.append(storable(f"The {who} gave no ruling: {error.message}."))


def _graded(decision: Decision, standing: Standing, score: int | None) -> Graded:
    finding = decision.finding
    path, message = finding.path and storable(finding.path), storable(shortened(finding.message, _LONGEST_KEPT))
    return Graded(
        path,
        decision.line,
        decision.side,
        finding.severity,
        message,
        decision.outcome,
        decision.rule,
        finding.line,
        standing,
        score,
    )
