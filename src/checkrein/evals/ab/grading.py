"""Measures one review against its case."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec

from checkrein.errors import Unavailable
from checkrein.evals import matching
from checkrein.evals.ab.referees import Arbiter, Judge
from checkrein.evals.ab.results import Catch, FindingOutcome, Graded, Role, Ruler, Run
from checkrein.evals.case import Case, Defect, Live
from checkrein.evals.later_review import repeats_an_open_thread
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
        # A defect with no mechanism is matched by its place alone, unless there is an arbiter to do better.
        by_matcher = [defect for defect in case.defects if defect.mechanism or not referees.arbiter]
        self._claimed = matching.assign(self._posted, by_matcher, self._diff)
        self._taken_as_reworded: set[int] = set()
        self._ruled_out: set[tuple[str, int]] = set()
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
        seconds = round(sum(attempt.seconds for attempt in (*review.attempts, *review.validations)), 4)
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

    def _in_place_of(self, defect: Defect) -> list[tuple[int, Decision]]:
        return [
            (index, one)
            for index, one in self._unclaimed()
            if matching.is_at(one, defect, self._diff) and matching.is_grave_enough(one, defect)
        ]

    def _arbitrate(self, defect: Defect) -> bool:
        """It rules on the wording alone. A comment in the wrong place is the gate's miss, and must stay one."""
        if (arbiter := self._referees.arbiter) is None:
            return False
        for index, decision in self._in_place_of(defect)[:MOST_QUESTIONS]:
            with self._noting_failure("arbiter"):
                if arbiter.is_same(decision, defect, self._case.diff or "", self._spent):
                    self._claimed[defect.key] = index
                    return True
                self._ruled_out.add((defect.key, index))
        return False

    def _miss(self, defect: Defect) -> Catch:
        def is_about_it(decision: Decision) -> bool:
            is_near = matching.is_near(decision, defect) or decision.rule == "unknown_path"
            if not defect.mechanism:
                return not decision.is_posted and matching.matches(decision, defect, self._diff)
            return is_near and matching.names_mechanism(decision, defect)

        if dropped := next(filter(is_about_it, self._set_aside), None):
            return Catch("found_but_dropped", dropped.rule)
        if elsewhere := next((one for _, one in self._unclaimed() if is_about_it(one)), None):
            return Catch("misplaced", elsewhere.rule)
        there = [index for index, _ in self._in_place_of(defect) if self._standing(index) == "noise"]
        for index in there:
            if (defect.key, index) not in self._ruled_out and index not in self._taken_as_reworded:
                self._taken_as_reworded.add(index)
                return Catch("never_found", "other_words")
        return Catch("never_found", "arbiter" if any((defect.key, one) in self._ruled_out for one in there) else None)

    def _standing(self, index: int) -> FindingOutcome:
        live, decision = self._case.live or Live(), self._posted[index]
        if index in self._claimed.values():
            return "catch"
        if any(matching.matches(decision, trap, self._diff) for trap in live.must_not_flag_specs):
            return "trap"
        is_known = any(matching.matches(decision, one, self._diff) for one in live.may_flag_specs)
        return "allowed" if is_known or repeats_an_open_thread(self._case, decision) else "noise"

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


def _graded(decision: Decision, standing: FindingOutcome, score: int | None) -> Graded:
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
