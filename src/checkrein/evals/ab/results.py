"""What an A/B stores: enough to make every report again, and to pool it with others."""

from typing import Literal

import msgspec

from checkrein.evals.case import Defect
from checkrein.review.findings.finding import Severity, Side

FORMAT = 1

Role = Literal["baseline", "candidate"]
ROLES: tuple[Role, Role] = ("baseline", "candidate")
Bucket = Literal["caught", "never_found", "found_but_dropped", "misplaced"]
FindingOutcome = Literal["catch", "allowed", "trap", "noise", "set_aside"]


class ArmStamp(msgspec.Struct, frozen=True):
    name: str
    reviewer: str
    anchoring: str
    digest: str


class Ruler(msgspec.Struct, frozen=True):
    matcher: str
    arbiter: str | None = None
    judge: str | None = None


class Stamp(msgspec.Struct, frozen=True):
    corpus: str
    ruler: Ruler
    version: str
    """Checkrein's, since its gate is part of each arm."""


class CaseNote(msgspec.Struct):
    id: str
    verdict: str
    adversarial: bool
    defects: list[Defect]
    diff: str


class Plan(msgspec.Struct):
    stamp: Stamp
    arms: dict[Role, ArmStamp]
    repeats: int
    seeds: list[int]
    """One for each A/B that is pooled here."""
    cases: list[CaseNote]
    skipped: dict[str, str]
    adversarial_skipped: list[str]
    format: int = FORMAT

    @property
    def has_identical_arms(self) -> bool:
        return self.arms["baseline"].digest == self.arms["candidate"].digest

    def differences_from(self, other: "Plan") -> list[str]:
        compared = {
            "corpus": self.stamp.corpus == other.stamp.corpus,
            "ruler (matcher, arbiter or judge)": self.stamp.ruler == other.stamp.ruler,
            "version of Checkrein": self.stamp.version == other.stamp.version,
        } | {f"{role} arm": self.arms[role].digest == other.arms[role].digest for role in ROLES}
        return [name for name, is_same in compared.items() if not is_same]


class Graded(msgspec.Struct):
    """A finding, and what it counted as."""

    path: str | None
    line: int | None
    side: Side
    severity: Severity
    message: str
    outcome: str
    rule: str
    given_line: int | None
    standing: FindingOutcome
    score: int | None = None


class Catch(msgspec.Struct, frozen=True):
    """What became of one defect in one run."""

    bucket: Bucket
    rule: str | None = None
    """The gate's rule that dropped or misplaced it, `arbiter` if that decided, or `other_words`."""


class Run(msgspec.Struct):
    case: str
    repeat: int
    role: Role
    verdict: str
    catches: dict[str, Catch]
    findings: list[Graded]
    seconds: float
    tokens: int
    cost: float | None
    failure: str | None = None
    ruler_failures: list[str] = []
    ruler_tokens: int = 0
    ruler_cost: float | None = 0
    is_whole: bool = True
    """False if the spending limit cut it short. Then only what it spent counts."""


class Result(msgspec.Struct):
    plan: Plan
    runs: list[Run]
    stopped: str | None = None
    """Why not all that was planned was run."""

    def pairs(self) -> dict[str, list[tuple[Run, Run]]]:
        """By case, the repeats that both arms finished. Nothing else is compared."""
        by_key = {(run.case, run.repeat, run.role): run for run in self.runs if run.is_whole}
        found: dict[str, list[tuple[Run, Run]]] = {}
        for (case, repeat, role), run in sorted(by_key.items()):
            if role == "baseline" and (other := by_key.get((case, repeat, "candidate"))):
                found.setdefault(case, []).append((run, other))
        return found
