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
        return not self.approvers or any(_is_or_is_in(person, one) for one in self.approvers)

    def bars(self, person: Principal, acts_for: str | None) -> bool:
        return not self.self_approval and acts_for is not None and same_name(acts_for, person.name)

    def missing(self, approved_by: Sequence[Principal], acts_for: str | None) -> int:
        counted = sum(self.names(person) and not self.bars(person, acts_for) for person in approved_by)
        return max(0, self.approvals - counted)

    def describe(self, acts_for: str | None) -> str:
        who = " or ".join(map(_in_words, self.approvers)) or "any approver"
        who += f", but not from {acts_for}" if acts_for and not self.self_approval else ""
        return f"approval from {who}" if self.approvals == 1 else f"{self.approvals} people's approvals, from {who}"


ANY_APPROVER = Requirement()


def _is_or_is_in(person: Principal, approver: str) -> bool:
    if approver.startswith("person:"):
        return same_name(approver.removeprefix("person:"), person.name)
    if approver.startswith("group:"):
        return approver.removeprefix("group:") in person.groups
    return approver in person.groups or same_name(approver, person.name)


def _in_words(approver: str) -> str:
    is_group = approver.startswith("group:")
    return f"the group {approver.removeprefix('group:')}" if is_group else approver.removeprefix("person:")
