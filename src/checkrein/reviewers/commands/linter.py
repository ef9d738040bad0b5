"""Runs a linter on the change and, to tell which of its findings are new, on the base."""

import os
import re
import threading
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from checkrein.errors import CheckreinError
from checkrein.review.checkout import Checkout
from checkrein.review.findings.finding import Finding
from checkrein.review.findings.reader import read_findings
from checkrein.review.linters.exit_statuses import means_findings, stopped_early
from checkrein.reviewers.answer import Answer, failed
from checkrein.reviewers.commands.base_copy import copy_of_base
from checkrein.reviewers.commands.shell import Output, Shell, run_command
from checkrein.reviewers.config import Reviewer
from checkrein.reviewers.secrets import without_secrets

_ASKS_GIT_WHAT_CHANGED = re.compile(r"\bgit\b[^|;&]* (?:diff|status)\b")


class Baseline(NamedTuple):
    findings: list[Finding]
    failure: str | None = None


class BaseCopy(ExitStack):
    """One for all the linters, made when the first of them needs it."""

    def __init__(self, checkout: Checkout, ref: str | None) -> None:
        super().__init__()
        self._checkout, self.ref = checkout, ref
        self._lock = threading.Lock()
        self._root: Path | None = None

    @property
    def root(self) -> Path:
        with self._lock:
            self._root = self._root or self.enter_context(copy_of_base(self._checkout, str(self.ref)))
            return self._root


class Linter:
    def __init__(self, config: Reviewer, blocking_levels: Collection[str]) -> None:
        self._config, self._levels = config, blocking_levels

    def lint(self, diff: bytes, prompt: str, shell: Shell) -> Answer:
        output = run_command(self._config, diff, prompt, shell)
        if output.status is None:
            return failed(output.ending)
        text, findings = self._report_in(output)
        if stopped_early(findings):
            return Answer(text, "it stopped at a syntax error")
        if output.status == 0:
            is_clean = not text.strip() or (self._config.pattern and all(one.problem for one in findings))
            return Answer("[]" if is_clean else text)
        if output.status in (1, *self._config.exit_statuses):
            return Answer(text) if findings else failed(f"{output.ending}, and reported nothing", text)
        return Answer(text) if means_findings(output.status, findings) else failed(output.ending, text)

    def lint_base(self, base: BaseCopy, diff: bytes, prompt: str, shell: Shell) -> Baseline:
        command = self._config.command or ""
        if _ASKS_GIT_WHAT_CHANGED.search(command if isinstance(command, str) else " ".join(command)):
            return Baseline([], "its command asks git what has changed, and in the base nothing has")
        try:
            answer = self.lint(diff, prompt, shell._replace(root=base.root))
            findings = [] if answer.failure else self._read(without_secrets(answer.text))
            findings = self.from_root(findings, base.root)
        except (CheckreinError, OSError) as error:
            return Baseline([], str(error).rstrip("."))
        if failure := answer.failure or next((one.problem for one in findings if one.problem), None):
            return Baseline([], without_secrets(failure))
        paths = [Path(os.path.normpath(base.root / (one.path or ""))) for one in findings]
        if any(path.is_relative_to(shell.root) and not path.is_relative_to(base.root) for path in paths):
            return Baseline([], "it read the working tree's files. Give its command relative paths")
        inside = (os.path.relpath(path, base.root) for path in paths)
        return Baseline([one._replace(path=one.path and path) for one, path in zip(findings, inside, strict=True)])

    def from_root(self, findings: list[Finding], root: Path) -> list[Finding]:
        """A linter that runs in a subfolder names files from there."""
        if not (folder := self._config.folder):
            return findings
        paths = (one.path and os.path.normpath(Path(folder, one.path)) for one in findings)
        return [
            one._replace(path=path) if path and os.path.lexists(root / path) else one
            for one, path in zip(findings, paths, strict=True)
        ]

    def _report_in(self, output: Output) -> tuple[str, list[Finding]]:
        """Cargo, go vet and Biome report on standard error, where other linters only show their progress."""
        findings = self._read(output.text)
        if all(one.problem for one in findings):
            others = self._read(output.errors)
            is_whole = all(one.from_linter for one in others) or output.status != 0
            if is_whole and any(one.from_linter and one.path for one in others):
                return output.errors, others
        return output.text, findings

    def _read(self, text: str) -> list[Finding]:
        return read_findings(text, self._levels, self._config.pattern) if text.strip() else []
