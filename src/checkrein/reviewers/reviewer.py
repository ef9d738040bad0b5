"""One reviewer of a panel, and the work that a change gives it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from checkrein.review.exclusions import matcher
from checkrein.review.findings.finding import Finding
from checkrein.review.findings.reader import read_findings
from checkrein.reviewers import prompts
from checkrein.reviewers.attempts import Attempt, Task, unusable
from checkrein.reviewers.command import PaidCommands, Shell
from checkrein.reviewers.config import Reviewer
from checkrein.reviewers.context.change import Change, ChangeView
from checkrein.reviewers.context.parts import Part
from checkrein.reviewers.linter import BaseCopy, Linter
from checkrein.reviewers.spending import Allowance


@dataclass
class Assignment:
    reviewer: str
    paths: Collection[str]
    tasks: list[Task] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    baseline: list[Finding] | None = None
    """What a linter reports on the base, once its task has run."""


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
        self._instructions = prompts.instructions(prompt)
        self._levels, self._commands, self._allowance = blocking_levels, commands, allowance
        matcher(config.paths)
        if config.pattern is not None:
            from checkrein.review.linters.pattern import compile_pattern

            compile_pattern(config.pattern)
        self._model = None
        if config.model:
            from checkrein.reviewers.model import Model

            self._model = Model(config, allowance)

    def assign(self, change: Change, shell: Shell, base: BaseCopy) -> Assignment:
        view = ChangeView(change, self.config.paths, self.config.part_characters)
        work = Assignment(self.name, view.diff.files)
        # A change to an excluded file, such as a lock file, can still break what a linter checks.
        if change.diff.files and not view.diff.files and (self.config.paths or not self.config.linter):
            return work
        if self._model:
            parts, too_wide = view.questions(self._can_afford)
            work.doubts += [
                f"{self.name} didn't see all of {one}: a line is too long for one part." for one in too_wide
            ]
            for number, part in enumerate(parts, 1):
                ask = partial(self._model.ask, self._instructions, part.text, prompts.FINDINGS_SCHEMA, view.tools)
                title = f"part {number} ({part.title})" if len(parts) > 1 else None
                work.tasks.append(Task(self.name, title, ask, self._read))
            return work
        given = (view.written, f"{self._instructions}\n\n{view.whole_question()}\n", shell)
        if not self.config.linter:
            work.tasks.append(Task(self.name, None, partial(self._commands.ask, self.config, *given), self._read))
            return work
        linter = Linter(self.config, self._levels)

        def read_and_lint_base(attempt: Attempt) -> Attempt:
            attempt = self._read(attempt)
            if base.ref and self.config.lint_base and any(one.from_linter for one in attempt.findings):
                findings, failure = linter.lint_base(base, *given)
                work.baseline = None if failure else findings
                if failure:
                    work.notes.append(
                        f"{self.name} couldn't lint the base, so only its findings on changed lines count: {failure}."
                    )
            return attempt

        work.tasks.append(Task(self.name, None, partial(linter.lint, *given), read_and_lint_base))
        return work

    def _can_afford(self, questions: list[Part]) -> bool:
        fixed = len(f"{self._instructions}{prompts.FINDINGS_SCHEMA}".encode())
        lengths = (fixed + len(question.text.encode()) for question in questions)
        return self._model is None or self._allowance.has_room(self._model.most_for(lengths))

    def _read(self, attempt: Attempt) -> Attempt:
        findings = read_findings(attempt.answer.text, self._levels, self.config.pattern)
        if not attempt.answer.failure and findings and all(finding.problem for finding in findings):
            return unusable(attempt, f"its answer can't be read: {findings[0].problem}")
        return attempt._replace(findings=findings)
