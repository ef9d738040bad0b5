"""One reviewer of a panel, and the work that a change gives it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from checkrein.review.exclusions import matcher
from checkrein.review.findings.earlier import FollowUp, read_follow_ups
from checkrein.review.findings.finding import Finding
from checkrein.review.findings.reader import read_findings
from checkrein.review.rereview.history import EarlierFinding
from checkrein.reviewers import prompts
from checkrein.reviewers.attempts import Attempt, Task, unusable
from checkrein.reviewers.commands.linter import BaseCopy, Linter
from checkrein.reviewers.commands.shell import PaidCommands, Shell
from checkrein.reviewers.config import Reviewer
from checkrein.reviewers.context.change import Change, ChangeView
from checkrein.reviewers.context.parts import Part
from checkrein.reviewers.spending import Allowance

if TYPE_CHECKING:
    from checkrein.reviewers.model import Model


@dataclass
class Assignment:
    reviewer: str
    paths: Collection[str]
    tasks: list[Task] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    baseline: list[Finding] | None = None
    """What a linter reports on the base, once its task has run."""
    follow_ups: list[tuple[str, FollowUp]] = field(default_factory=list)
    """What it says of earlier findings, once its tasks have run."""


class PanelMember:
    def __init__(
        self,
        name: str,
        config: Reviewer,
        prompt: str | None,
        blocking_levels: Collection[str],
        commands: PaidCommands,
        allowance: Allowance,
    ) -> None:
        """Whatever is wrong with its settings is refused here, before anything is spent."""
        self.name, self.config = name, config
        self._prompt = prompt
        self._levels, self._commands, self._allowance = blocking_levels, commands, allowance
        matcher(config.paths)
        if config.pattern is not None:
            from checkrein.review.linters.pattern import compile_pattern

            compile_pattern(config.pattern)
        self._model = None
        if config.model:
            from checkrein.reviewers.model import Model

            self._model = Model(config, allowance)

    def assign(
        self, change: Change, shell: Shell, base: BaseCopy, earlier: Sequence[EarlierFinding] = ()
    ) -> Assignment:
        config = self.config
        view = ChangeView(change, config.paths, config.part_characters, () if config.linter else earlier)
        work = Assignment(self.name, view.diff.files)
        # A change to an excluded file, such as a lock file, can still break what a linter checks.
        if change.diff.files and not view.diff.files and (config.paths or not config.linter):
            return work
        instructions = prompts.instructions(self._prompt, has_earlier=bool(view.earlier))
        if self._model:
            self._assign_to_model(self._model, work, view, instructions)
            return work
        given = (view.written, f"{instructions}\n\n{view.whole_question()}\n", shell)
        if config.linter:
            self._assign_to_linter(work, base, given)
        else:
            read = partial(self._read_with_follow_ups, work, view, view.diff.files)
            work.tasks.append(Task(self.name, None, partial(self._commands.ask, config, *given), read))
        return work

    def _assign_to_model(self, model: "Model", work: Assignment, view: ChangeView, instructions: str) -> None:
        schema = prompts.FOLLOW_UPS_SCHEMA if view.earlier else prompts.FINDINGS_SCHEMA
        fixed = len(f"{instructions}{schema}".encode())

        def is_affordable(questions: list[Part]) -> bool:
            return self._allowance.has_room(model.most_for(fixed + len(one.text.encode()) for one in questions))

        parts, too_wide = view.questions(is_affordable)
        work.doubts += [f"{self.name} didn't see all of {one}: a line is too long for one part." for one in too_wide]
        for number, part in enumerate(parts, 1):
            ask = partial(model.ask, instructions, part.text, schema, view.tools)
            title = f"part {number} ({part.title})" if len(parts) > 1 else None
            work.tasks.append(Task(self.name, title, ask, partial(self._read_with_follow_ups, work, view, part.paths)))

    def _assign_to_linter(self, work: Assignment, base: BaseCopy, given: tuple[bytes, str, Shell]) -> None:
        linter = Linter(self.config, self._levels)

        def read_and_lint_base(attempt: Attempt) -> Attempt:
            attempt = self._read(attempt)
            attempt = attempt._replace(findings=linter.from_root(attempt.findings, given[2].root))
            if base.ref and self.config.lint_base and any(one.from_linter for one in attempt.findings):
                findings, failure = linter.lint_base(base, *given)
                work.baseline = None if failure else findings
                if failure:
                    work.notes.append(
                        f"{self.name} couldn't lint the base, so only its findings on changed lines count: {failure}."
                    )
            return attempt

        work.tasks.append(Task(self.name, None, partial(linter.lint, *given), read_and_lint_base))

    def _read_with_follow_ups(
        self, work: Assignment, view: ChangeView, shown: Collection[str], attempt: Attempt
    ) -> Attempt:
        """Of a diff in parts, only a part that shows a finding's file can tell whether the finding stands."""
        attempt = self._read(attempt)
        asked = {one.id for one in view.earlier if one.path in shown or one.path not in view.diff.files}
        if asked and not attempt.answer.failure:
            work.follow_ups.extend(one for one in read_follow_ups(attempt.answer.text) if one[0] in asked)
        return attempt

    def _read(self, attempt: Attempt) -> Attempt:
        findings = read_findings(attempt.answer.text, self._levels, self.config.pattern)
        if not attempt.answer.failure and findings and all(finding.problem for finding in findings):
            return unusable(attempt, f"its answer can't be read: {findings[0].problem}")
        return attempt._replace(findings=findings)
