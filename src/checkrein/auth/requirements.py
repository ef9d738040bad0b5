"""What a policy rule asks of the people who approve a call."""

from collections.abc import Sequence

import msgspec

from checkrein.auth.principals import Principal, same_name


class Requirement(msgspec.Struct, frozen=True):
    approvers: tuple[str, ...] = ()
    """People or groups. With none, any approver will do."""
    approvals: int = 1
    self_approval: bool = True
    """Whether the person for whom the agent acts may approve."""

    def names(self, person: Principal) -> bool:
        groups = {form for group in person.groups for form in (group, f"group:{group}")}
        return not self.approvers or any(
            one in groups or same_name(one.removeprefix("person:"), person.name) for one in self.approvers
        )

    def bars(self, person: Principal, acts_for: str | None) -> bool:
        return not self.self_approval and acts_for is not None and same_name(acts_for, person.name)

    def missing(self, approved_by: Sequence[Principal], acts_for: str | None) -> int:
        counted = sum(self.names(person) and not self.bars(person, acts_for) for person in approved_by)
        return max(0, self.approvals - counted)

    def describe(self) -> str:
        who = " or ".join(self.approvers) or "any approver"
        return f"approval from {who}" if self.approvals == 1 else f"{self.approvals} people's approvals, from {who}"


ANY_APPROVER = Requirement()
