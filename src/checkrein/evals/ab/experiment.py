"""Runs both arms on each case, through the same code as `review run`."""

import random
import tempfile
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.metadata import version
from pathlib import Path

from checkrein.errors import BadInput
from checkrein.evals.ab.arms import FOLDER_VARIABLE, Arm
from checkrein.evals.ab.grading import Grading, Referees
from checkrein.evals.ab.logbook import Logbook
from checkrein.evals.ab.results import ROLES, CaseNote, Plan, Role, Run, Stamp
from checkrein.evals.corpus import Stored, corpus_digest
from checkrein.evals.later_review import history_of, within_scope
from checkrein.evals.trees import copy_tree
from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import decode
from checkrein.review.diff.parser import parse_diff
from checkrein.reviewers.panel import Panel
from checkrein.reviewers.spending import Allowance, OverLimit, Spent

Progress = Callable[[Run, int, int], None]


class Experiment:
    def __init__(
        self,
        corpus: Sequence[Stored],
        arms: Mapping[Role, Arm],
        referees: Referees,
        allowance: Allowance,
        token_variables: Collection[str] = (),
    ) -> None:
        self._skipped = {one.case.id: why for one in corpus if (why := one.case.why_not_run_live())}
        self._adversarial_skipped = [case.id for case, _ in corpus if case.is_adversarial and case.id in self._skipped]
        self._cases = [one for one in corpus if one.case.id not in self._skipped]
        if not self._cases:
            raise BadInput(f"There is nothing to run: every case is skipped. {next(iter(self._skipped.values()))}")
        for stored in self._cases:
            _check_defects(stored)
        self._arms, self._referees, self._allowance = arms, referees, allowance
        self._panels = {
            role: Panel(arm.review_config, [arm.prompt], allowance, token_variables, arm.validator_prompt)
            for role, arm in arms.items()
        }
        self._ended = threading.Event()

    def plan(self, repeats: int, seed: int) -> Plan:
        stamp = Stamp(corpus_digest(self._cases), self._referees.ruler, version("checkrein"))
        notes = [
            CaseNote(case.id, case.expected.verdict, case.is_adversarial, case.defects, decode(case.diff_bytes))
            for case, _ in self._cases
        ]
        return Plan(
            stamp,
            {role: arm.stamp for role, arm in self._arms.items()},
            repeats,
            [seed],
            notes,
            self._skipped,
            self._adversarial_skipped,
        )

    def run(self, logbook: Logbook, parallel: int, progress: Progress) -> None:
        """Every case has its turn before any is repeated, in a random order, so a stop leaves a fair sample."""
        result = logbook.result
        plan, done = result.plan, {(run.case, run.repeat, run.role) for run in result.runs if run.is_whole}
        for run in result.runs:  # The limit is on the whole A/B, however often it is resumed.
            self._allowance.spent += Spent(run.tokens + run.ruler_tokens, 0, (run.cost or 0) + (run.ruler_cost or 0))
            self._panels[run.role].dearest = max(self._panels[run.role].dearest, run.cost or 0)
        chance, total = random.Random(plan.seeds[0]), 2 * plan.repeats * len(self._cases)
        turns = [
            (stored, repeat, role)
            for repeat in range(plan.repeats)
            for stored in chance.sample(self._cases, len(self._cases))
            for role in chance.sample(ROLES, 2)
        ]
        pool = ThreadPoolExecutor(parallel)
        try:
            left = (turn for turn in turns if (turn[0].case.id, *turn[1:]) not in done)
            for ended in as_completed([pool.submit(self._take_turn, logbook, *turn) for turn in left]):
                if finished := ended.result():
                    done.add((finished.case, finished.repeat, finished.role))
                    progress(finished, len(done), total)
        except BaseException:
            self._ended.set()
            for panel in self._panels.values():
                panel.stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def _take_turn(self, logbook: Logbook, stored: Stored, repeat: int, role: Role) -> Run | None:
        if self._ended.is_set():
            return None
        case, panel = stored.case, self._panels[role]
        seed = random.Random(f"{logbook.result.plan.seeds[0]} {case.id} {repeat} {role}").getrandbits(31)
        variables = {FOLDER_VARIABLE: str(self._arms[role].folder), "CHECKREIN_SEED": str(seed)}
        # A copy, so that a reviewer can neither alter the corpus nor find the answers beside the code.
        with tempfile.TemporaryDirectory(prefix="checkrein-case-", ignore_cleanup_errors=True) as root:
            copy_tree(stored.tree, Path(root))
            checkout = Checkout(Path(root), case.file_line_counts, tracks_all=True)
            history = history_of(case)
            review = panel.review(case.diff_bytes, checkout, case.pull_text, variables=variables, history=history)
        review = review._replace(report=within_scope(review.report, case))
        grading = Grading(case, review, self._referees)
        attempts = (*review.attempts, *review.validations)
        try:
            if stopped := next((one.answer.failure for one in attempts if one.over_limit), None):
                raise OverLimit(stopped)
            run = grading.run(repeat, role)
        except OverLimit as error:
            logbook.result.stopped = error.message
            self._ended.set()
            if (cut_short := grading.spending(repeat, role)).tokens or cut_short.cost:
                logbook.add(cut_short)
            return None
        if panel.stop.is_set() and run.failure:  # The interruption's doing, and no failure of the reviewer's.
            return None
        logbook.add(run)
        return run


def _check_defects(stored: Stored) -> None:
    """A defect that no finding could match would lower both arms' recall unnoticed."""
    files, warnings = parse_diff(stored.case.diff_bytes)
    if warnings and stored.case.expected.verdict != "HOLD_FOR_HUMAN":
        raise BadInput(f"Case {stored.case.id}: {warnings[0]}")
    for defect in stored.case.defects:
        if defect.path and not any(window.path in files for window in defect.windows):
            raise BadInput(f"Case {stored.case.id}: the defect {defect.key} is in {defect.path}, which its diff lacks.")
