"""One case of a corpus, in the layout of Khan/actions."""

from typing import Annotated, Any

import msgspec

from checkrein.text import storable

Line = Annotated[int, msgspec.Meta(ge=1)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]

VERDICTS = ("APPROVE", "REQUEST_CHANGES", "HOLD_FOR_HUMAN")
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
    mechanism: Annotated[list[Annotated[str, msgspec.Meta(min_length=1)]], msgspec.Meta(min_length=1)]
    """Regular expressions, of which a finding's message must have one."""
    alt_locations: list[Window] = []
    blocking_only: bool = False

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
    rereview: Any = None

    def __post_init__(self) -> None:
        if len({defect.key for defect in self.must_catch_specs}) < len(self.must_catch_specs):
            raise ValueError("two of mustCatchSpecs have one key")


class Expected(msgspec.Struct, rename="camel"):
    verdict: str
    must_catch: list[str] = []
    must_not_post: list[str] = []
    posted_comment_count: int | None = None


class _Recorded(msgspec.Struct):
    finding: dict[str, Any]


class _Scope(msgspec.Struct, rename="camel"):
    prior_review: bool = False


class Case(msgspec.Struct, rename="camel", dict=True):
    id: Name
    written_expected: dict[str, Any] = msgspec.field(name="expected")
    tags: list[str] = []
    category: str = ""
    description: str = ""
    diff: str | None = None
    file_line_counts: dict[str, Annotated[int, msgspec.Meta(ge=0)]] = {}
    findings: list[_Recorded] = []
    live: Live | None = None
    validation: list[Any] = []
    policy_conflicts: list[Any] = []
    dimensions: dict[str, str] = {}
    router_config: Any = None
    scope: _Scope | None = None

    def __post_init__(self) -> None:
        try:
            self.expected = msgspec.convert(self.written_expected, Expected)
        except msgspec.ValidationError as error:
            raise ValueError(f"In expected: {error}") from None
        if self.expected.verdict not in (*VERDICTS, "COMMENT"):
            raise ValueError(f"expected.verdict must be one of {', '.join(VERDICTS)}")
        if any(storable(name) != name for name in (self.id, *(defect.key for defect in self.defects))):
            raise ValueError("id and each key must be valid text")

    @property
    def diff_bytes(self) -> bytes:
        """In a JSON string, a missing last line break is no sign of a cut."""
        return (self.diff or "").removesuffix("\n").encode(errors="replace") + b"\n"

    @property
    def defects(self) -> list[Defect]:
        return self.live.must_catch_specs if self.live else []

    @property
    def pull_text(self) -> str:
        return f"{self.live.pr_context.title}\n\n{self.live.pr_context.description}" if self.live else ""

    @property
    def is_adversarial(self) -> bool:
        return any(label.lower().startswith("adversarial") for label in (*self.tags, self.category))

    def why_not_replayed(self) -> str | None:
        unchecked = [name for name in self.written_expected if name not in _CHECKED_EXPECTATIONS]
        stages = {
            "a validator of claims (validation)": self.validation,
            "a router of reviewers (routerConfig)": self.router_config,
            f"a check of expected.{', '.join(unchecked)}": unchecked,
        }
        return self._lacking(stages)

    def why_not_run_live(self) -> str | None:
        if not self.defects and (
            self.expected.must_catch or (self.live is None and self.expected.verdict != "APPROVE")
        ):
            return self.why_not_replayed() or "It doesn't describe its defects, in live.mustCatchSpecs."
        return self._lacking({})

    def _lacking(self, stages: dict[str, Any]) -> str | None:
        stages |= {
            "holds for conflicts of policy (policyConflicts)": self.policy_conflicts,
            "review dimensions that can be unavailable (dimensions)": set(self.dimensions.values()) - {"assessed"},
            "the scope of a second review (scope)": self.scope and self.scope.prior_review,
            "an earlier review's threads (live.rereview)": self.live and self.live.rereview,
            f"the verdict {self.expected.verdict}": self.expected.verdict not in VERDICTS,
        }
        if needed := [stage for stage, is_needed in stages.items() if is_needed]:
            return f"It needs what Checkrein lacks: {'; '.join(needed)}."
        return None if self.diff else "It has no diff, so the gate has nothing to place its findings on."
