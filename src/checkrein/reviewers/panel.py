"""Runs reviewers side by side on one change, and sends what they find through the gate and the validator."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from checkrein.errors import BadInput
from checkrein.review.base import BaseVersion
from checkrein.review.checkout import Checkout
from checkrein.review.diff.parser import parse_diff
from checkrein.review.exclusions import Exclusions
from checkrein.review.findings.earlier import FollowUp, combined
from checkrein.review.findings.finding import Finding
from checkrein.review.gate import gate_findings
from checkrein.review.linters.levels import levels_down_to
from checkrein.review.rereview.history import EarlierFinding, ReviewHistory
from checkrein.review.rereview.reports import CARRIED, apply_history
from checkrein.review.verdict import Report, judge_again
from checkrein.reviewers.attempts import Attempt, Progress, attempt_all
from checkrein.reviewers.commands.linter import BaseCopy
from checkrein.reviewers.commands.shell import PaidCommands, Shell
from checkrein.reviewers.config import ReviewConfig
from checkrein.reviewers.context.change import Change
from checkrein.reviewers.context.parts import hidden_text
from checkrein.reviewers.reviewer import Assignment, PanelMember
from checkrein.reviewers.secrets import reviewers_environment
from checkrein.reviewers.spending import Allowance, Spent
from checkrein.reviewers.validator import Validator
from checkrein.text import listed


class Review(NamedTuple):
    report: Report
    attempts: list[Attempt]
    gaps: list[str]
    """What went unreviewed, and why."""
    validations: Sequence[Attempt] = ()

    @property
    def spent(self) -> Spent:
        return sum((attempt.answer.spent for attempt in (*self.attempts, *self.validations)), Spent())


class Panel:
    def __init__(
        self,
        config: ReviewConfig,
        prompt_texts: Sequence[str | None],
        allowance: Allowance | None = None,
        token_variables: Collection[str] = (),
        validator_prompt: str | None = None,
    ) -> None:
        """`prompt_texts` has each reviewer's prompt, or None for the shipped one."""
        if not config.reviewers:
            raise BadInput("Name a reviewer, with --command, --linter or --model, or in .checkrein/review.toml.")
        self._config = config
        self._environment = reviewers_environment(token_variables)
        allowance = allowance or Allowance(config.max_cost, config.max_tokens)
        self._commands = PaidCommands(allowance)
        names = _numbered_apart([reviewer.title for reviewer in config.reviewers])
        self._members = [
            PanelMember(name, reviewer, prompt, levels_down_to(config.block_on), self._commands, allowance)
            for name, reviewer, prompt in zip(names, config.reviewers, prompt_texts, strict=True)
        ]
        self._validator = Validator(config.validator, validator_prompt, allowance) if config.validator else None
        self.stop = threading.Event()

    @property
    def dearest(self) -> float:
        """The most that a command has said that one run cost."""
        return self._commands.dearest

    @dearest.setter
    def dearest(self, cost: float) -> None:
        self._commands.dearest = cost

    def review(
        self,
        diff: bytes,
        checkout: Checkout,
        description: str = "",
        progress: Progress = lambda *_: None,
        variables: Mapping[str, str] | None = None,
        *,
        base: str | None = None,
        settings_ref: str | None = None,
        exclude: Sequence[str] = (),
        history: ReviewHistory | None = None,
    ) -> Review:
        """`variables` are added to a command's environment.

        Linters are also run where the change left `base`. Exclusions and guidance are read at `settings_ref`.
        """
        parsed = parse_diff(diff, checkout)
        before = BaseVersion(checkout, parsed, settings_ref or base)
        exclusions = Exclusions(exclude, before)
        change = Change(diff, parsed, checkout, before, exclusions.among(parsed), description)
        shell = Shell(checkout.root or Path.cwd(), {**self._environment, **(variables or {})}, self.stop)
        run = partial(attempt_all, parallel=self._config.parallel, stop=self.stop, progress=progress)
        with BaseCopy(checkout, base) as base_copy:
            assignments = [one.assign(change, shell, base_copy, self._earlier(one, history)) for one in self._members]
            attempts = run([task for one in assignments for task in one.tasks])
        report = self._gate(change, exclusions, assignments, attempts)
        exempt = [member.name for member in self._members if member.config.skip_validation]
        validations: list[Attempt] = []

        def validated(report: Report, prefix: str = "") -> Report:
            def is_wanted(finding: Finding) -> bool:
                return finding.id.startswith(prefix) and finding.reviewer not in exempt

            if self._validator:
                report, more = self._validator.validate(report, change, shell, is_wanted, run, len(validations))
                validations.extend(more)
            return report

        report = validated(report)
        if history is not None:
            report, _ = apply_history(report, history, answers=report.earlier_answers, finished=report.finished)
            report = _with_validators_follow_ups(validated(report, CARRIED))
        return Review(report, attempts, list(report.gaps), validations)

    def _earlier(self, member: PanelMember, history: ReviewHistory | None) -> list[EarlierFinding]:
        """Its own findings, and those of a reviewer that has since left the panel. Linters speak for theirs."""
        others = {one.name for one in self._members if one is not member}
        findings = history.findings if history else []
        return [one for one in findings if not (one.is_closed or one.from_linter or one.reviewer in others)]

    def _gate(
        self, change: Change, exclusions: Exclusions, assignments: Sequence[Assignment], attempts: Sequence[Attempt]
    ) -> Report:
        covered = {path for one in assignments for path in one.paths}
        hidden = [path for path in hidden_text(change.diff, change.checkout) if path in covered]
        doubts = [f"{path} went unreviewed: it is text, but the diff calls it binary." for path in hidden]
        doubts += [doubt for one in assignments for doubt in one.doubts]
        doubts += filter(None, (attempt.doubt for attempt in attempts))
        notes = [note for one in assignments for note in one.notes]
        if unseen := [path for path in change.diff.files if path not in covered and path not in change.excluded]:
            notes.append(f"No reviewer's paths cover {listed(unseen, 20)}.")
        report = gate_findings(
            change.diff,
            self._findings_of(attempts),
            change.checkout,
            anchoring=self._config.anchoring,
            exclusions=exclusions,
            baselines={one.reviewer: one.baseline for one in assignments if one.baseline is not None},
            doubts=doubts,
            notes=notes,
        )
        unfinished = {one.reviewer for one in attempts if one.doubt or any(found.problem for found in one.findings)}
        return judge_again(report, gaps=list(_about_no_real_file(attempts, report)))._replace(
            finished=[one.reviewer for one in assignments if not (one.doubts or one.reviewer in unfinished)],
            earlier_answers=combined(said for one in assignments for said in one.follow_ups),
        )

    def _findings_of(self, attempts: Sequence[Attempt]) -> list[Finding]:
        findings = [one._replace(reviewer=attempt.reviewer) for attempt in attempts for one in attempt.findings]
        names = (f"{one.reviewer}/{one.id}" if len(self._members) > 1 else one.id for one in findings)
        # A reviewer chooses its ids, and mustn't be able to pass a finding off as an earlier review's.
        ids = _numbered_apart([f"new/{name}" if name.startswith(CARRIED) else name for name in names])
        return [finding._replace(id=id_) for finding, id_ in zip(findings, ids, strict=True)]


def _with_validators_follow_ups(report: Report) -> Report:
    lifted: dict[str, FollowUp] = {
        name.removeprefix(CARRIED): validation.conclusion
        for name, validation in report.validations.items()
        if name.startswith(CARRIED) and validation.conclusion != "confirmed"
    }
    return report._replace(earlier_answers={**report.earlier_answers, **lifted})


def _about_no_real_file(attempts: Sequence[Attempt], report: Report) -> Iterator[str]:
    """A weak model may only echo the form of the answer, which is then no sign that it read anything."""
    decisions = iter(report.decisions)
    for attempt in attempts:
        own = list(islice(decisions, len(attempt.findings)))
        if own and all(one.rule == "unknown_path" and not one.finding.from_linter for one in own):
            yield f"{attempt.reviewer} named only files that don't exist, so it may not have read the change."


def _numbered_apart(names: Sequence[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}"
