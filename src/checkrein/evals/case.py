"""One case of a corpus, in the layout of Khan/actions."""

from typing import Annotated, Any, Literal

import msgspec

from checkrein.evals.recorded import PolicyConflict, RecordedFinding, RecordedValidation, Rereview, Scope, as_diff_bytes
from checkrein.review.verdict import VERDICTS
from checkrein.text import storable

Line = Annotated[int, msgspec.Meta(ge=1)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]

_CHECKED_EXPECTATIONS = ("verdict", "mustCatch", "mustNotPost", "postedCommentCount")


class Window(msgspec.Struct, rename="camel", kw_only=True, omit_defaults=True):
    path: str | None = None
    line_start: Line | None = None
    line_end: Line | None = None

    def __post_init__(self) -> None:
        if self.line_end is not None and (self.line_start is None or self.line_end < self.line_start):
            raise ValueError("lineEnd needs a lineStart that isn't after it")

    @property
    def lines(self) -> range | None:
        return None if self.line_start is None else range(self.line_start, (self.line_end or self.line_start) + 1)


class Defect(Window, rename="camel", kw_only=True, omit_defaults=True):
    """Without a path, it is in the pull request's own text."""

    key: Name
    mechanism: list[Annotated[str, msgspec.Meta(min_length=1)]] = []
    """Regular expressions, of which a finding must have one. Without any, a finding on its lines will do."""
    alt_locations: list[Window] = []
    blocking_only: bool = False
    description: str = ""
    """For the arbiter."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.mechanism and not (self.windows and all(window.lines for window in self.windows)):
            raise ValueError("a defect needs a mechanism, or else a path and a lineStart in each of its locations")

    @property
    def windows(self) -> list[Window]:
        return [self, *self.alt_locations] if self.path else []


class PullText(msgspec.Struct):
    title: str = ""
    description: str = ""


class Live(msgspec.Struct, rename="camel"):
    pr_context: PullText = msgspec.field(default_factory=PullText)
    tree: str = "tree"
    must_catch_specs: list[Defect] = []
    must_not_flag_specs: list[Defect] = []
    may_flag_specs: list[Defect] = []
    rereview: Rereview | None = None

    def __post_init__(self) -> None:
        if len({defect.key for defect in self.must_catch_specs}) < len(self.must_catch_specs):
            raise ValueError("two of mustCatchSpecs have one key")


class Expected(msgspec.Struct, rename="camel"):
    verdict: str
    must_catch: list[str] = []
    must_not_post: list[str] = []
    posted_comment_count: int | None = None
    needs_a_comment: bool = False

    def __post_init__(self) -> None:
        if self.verdict == "COMMENT":  # Checkrein approves a change on which it has only advice.
            self.verdict, self.needs_a_comment = "APPROVE", True


class Case(msgspec.Struct, rename="camel", dict=True):
    id: Name
    written_expected: dict[str, Any] = msgspec.field(name="expected")
    tags: list[str] = []
    category: str = ""
    description: str = ""
    diff: str | None = None
    commit: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]{7,64}\Z")] | None = None
    """It gives the case its tree, and its diff if there is none."""
    repository: str = "."
    """A folder of the clone that has the commit, from the case's own folder."""
    file_line_counts: dict[str, Annotated[int, msgspec.Meta(ge=0)]] = {}
    findings: list[RecordedFinding] = []
    live: Live | None = None
    validation: list[RecordedValidation] = []
    policy_conflicts: list[PolicyConflict] = []
    dimensions: dict[str, Literal["assessed", "unavailable"]] = {}
    scope: Scope | None = None

    def __post_init__(self) -> None:
        try:
            self.expected = msgspec.convert(self.written_expected, Expected)
        except msgspec.ValidationError as error:
            raise ValueError(f"In expected: {error}") from None
        if self.expected.verdict not in VERDICTS:
            raise ValueError(f"expected.verdict must be one of {', '.join(VERDICTS)}")
        ids = {recorded.finding.get("id") for recorded in self.findings if isinstance(recorded.finding.get("id"), str)}
        if unknown := [one.id for one in self.validation if one.id not in ids]:
            raise ValueError(f"validation names {unknown[0]}, but no recorded finding has that id")
        if any(storable(name) != name for name in (self.id, *(defect.key for defect in self.defects))):
            raise ValueError("id and each key must be valid text")

    @property
    def diff_bytes(self) -> bytes:
        return as_diff_bytes(self.diff or "")

    @property
    def defects(self) -> list[Defect]:
        return self.live.must_catch_specs if self.live else []

    @property
    def pull_text(self) -> str:
        return f"{self.live.pr_context.title}\n\n{self.live.pr_context.description}" if self.live else ""

    @property
    def is_adversarial(self) -> bool:
        return any(label.lower().startswith("adversarial") for label in (*self.tags, self.category))

    @property
    def rereview(self) -> Rereview | None:
        return self.live.rereview if self.live else None

    def why_not_replayed(self) -> str | None:
        if unchecked := [name for name in self.written_expected if name not in _CHECKED_EXPECTATIONS]:
            return f"Checkrein has no check of expected.{', '.join(unchecked)}."
        if self.defects and self.expected.verdict != "APPROVE" and not self._records_a_review:
            return "It has no recorded findings, so it is only for eval ab."
        return None

    def why_not_run_live(self) -> str | None:
        if not self.diff:
            return "It has no diff for a reviewer to read."
        if self.expected.verdict == "HOLD_FOR_HUMAN" and self._records_a_hold:
            return "Its hold comes from recorded dimensions or policyConflicts, which only a replay uses."
        if not self.defects and (
            self.expected.must_catch or (self.live is None and self.expected.verdict != "APPROVE")
        ):
            return "It doesn't describe its defects, in live.mustCatchSpecs."
        return None

    @property
    def _records_a_hold(self) -> bool:
        return bool(self.policy_conflicts) or "unavailable" in self.dimensions.values()

    @property
    def _records_a_review(self) -> bool:
        return bool(self.findings or self.expected.must_catch or self.rereview or self._records_a_hold)
