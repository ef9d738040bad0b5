"""One `[[policy]]` rule, and one `[agents.GLOB]` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checkrein.auth.requirements import ANY_APPROVER, Requirement
from checkrein.changes.policy.matching import Attempt, records_fit
from checkrein.changes.target import Plan, Tool
from checkrein.journal.records import Json
from checkrein.validation import ONE_OR_MORE, StrictModel

Decision = Literal["allow", "ask", "deny"]


class Rule(StrictModel):
    agent: str = "*"
    tool: str = "*"
    decision: Decision
    arguments: dict[str, Any] = Field(default_factory=dict)
    """By dotted name: a glob for text, or a value that must be equal."""
    min_records: int | None = Field(default=None, ge=0)
    max_records: int | None = Field(default=None, ge=0)
    records: dict[str, Any] | None = None
    """By a field of the record's key, as for `arguments`. This and the next two must all fit the same record."""
    field: Annotated[list[str], ONE_OR_MORE, Field(min_length=1)] | None = None
    """Globs for a field that the call changes."""
    operation: Annotated[list[Literal["create", "update", "delete"]], ONE_OR_MORE, Field(min_length=1)] | None = None
    reason: str | None = None
    approvers: Annotated[list[Annotated[str, Field(min_length=1)]], ONE_OR_MORE, Field(min_length=1)] | None = None
    """The people or groups who may approve what this rule holds."""
    approvals: int = Field(default=1, ge=1, le=10)
    self_approval: bool | None = None

    @field_validator("arguments", "records")
    @classmethod
    def _flattened(cls, arguments: Json) -> Json:
        flat: Json = {}
        for name, value in arguments.items():
            if isinstance(value, dict):
                flat |= {f"{name}.{inner}": item for inner, item in cls._flattened(value).items()}
            elif isinstance(value, str | int | float):
                flat[name] = value
            else:
                raise ValueError(f"{name} must be text, a number, true or false")
        return flat

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.max_records is not None and (self.min_records or 0) > self.max_records:
            raise ValueError("min_records is above max_records")
        return self

    @model_validator(mode="after")
    def _has_approvers_only_if_it_asks(self) -> Self:
        if self.decision != "ask" and self.requirement(self_approval=True) != ANY_APPROVER:
            raise ValueError('approvers, approvals and self_approval are only for a rule with decision = "ask"')
        return self

    def requirement(self, *, self_approval: bool) -> Requirement:
        """`self_approval` holds if the rule doesn't say."""
        allowed = self_approval if self.self_approval is None else self.self_approval
        return Requirement(tuple(self.approvers or ()), self.approvals, allowed)

    @property
    def counts_records(self) -> bool:
        return self.min_records is not None or self.max_records is not None

    @property
    def names_records(self) -> bool:
        return bool(self.records or self.field or self.operation)

    @property
    def needs_plan(self) -> bool:
        return self.counts_records or self.names_records

    def applies_to(self, tool: Tool) -> bool:
        """A rule on a key's field is only for the tools whose records can have that field."""
        known = ("*",) if tool.key_fields is None else tool.key_fields
        return "*" in known or all(name in known for name in self.records or ())

    def fits(self, attempt: Attempt, plan: Plan | None, count: int | None, *, wholly: bool = False) -> bool:
        """What isn't known may be anything, so it can restrict a call but never let one through.

        `wholly` asks of any rule what is asked of an allow: that it fits all of the call.
        """
        allows = wholly or self.decision == "allow"
        if self.counts_records and (allows if count is None else not self._is_in_range(count)):
            return False
        if not self.names_records:
            return True
        if plan is None or plan.preview is None:
            return not allows
        wanted = self.records or {}, self.field or (), self.operation or ()
        return records_fit(attempt, plan.preview, plan.volatile or {}, wanted, allows=allows)

    def _is_in_range(self, count: int) -> bool:
        return count >= (self.min_records or 0) and (self.max_records is None or count <= self.max_records)


class Limits(StrictModel):
    read_only: bool | None = None
    changes_per_hour: int | None = Field(default=None, ge=0)
    records_per_hour: int | None = Field(default=None, ge=0)
    changes_per_run: int | None = Field(default=None, ge=0)
    records_per_run: int | None = Field(default=None, ge=0)
    switch_off_after_refusals: int | None = Field(default=None, ge=1)
