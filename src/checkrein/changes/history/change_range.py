"""A range of one agent's changes: a run, the rest of one, or everything since a time."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import sqlalchemy as sa

from checkrein.auth.tokens import check_name
from checkrein.changes.change import Change, find_change
from checkrein.changes.runs import checked_run
from checkrein.changes.switch import require_agent
from checkrein.changes.tables import changes, first_id_since
from checkrein.errors import BadInput, NotFound
from checkrein.store.engine import Transaction


@dataclass(frozen=True, slots=True)
class ChangeRange:
    run: str | None = None
    agent: str | None = None
    since: datetime | None = None
    first: str | None = None
    """A change's id, for that change and the rest of its run."""

    def __post_init__(self) -> None:
        is_one_way = (self.run is None) != (self.since is None) and (self.run or self.agent) is not None
        if not (is_one_way if self.first is None else self.since is None):
            raise BadInput("Give either a run, a change to start from, or an agent and a time since when.")
        if self.agent is not None:
            check_name(self.agent)

    def resolved(self, transaction: Transaction) -> Self:
        """With its agent, which a run needs only if several have used its name."""
        if self.first is not None:
            first = find_change(transaction, self.first)
            if self.run not in (None, first.run) or self.agent not in (None, first.agent):
                raise BadInput(f"Change {first.id} is in the run {first.run!r} of {first.agent}.")
            return replace(self, run=first.run, agent=first.agent)
        if self.run is None:
            require_agent(transaction, self.agent or "")
            return self
        run = checked_run(self.run)
        agents = sorted(
            transaction.execute(sa.select(changes.c.agent).where(changes.c.run == run).distinct()).scalars()
        )
        agents = [agent for agent in agents if self.agent in (None, agent)]
        if not agents:
            raise NotFound(f"No change{f' by {self.agent}' if self.agent else ''} is in a run named {run!r}.")
        if len(agents) > 1:
            raise BadInput(f"Several agents have a run named {run!r}: {', '.join(agents)}. Say which, with --agent.")
        return replace(self, run=run, agent=agents[0])

    def changes(self, transaction: Transaction, *, lock: bool = False) -> list[Change]:
        """Newest first, by when each took effect: an approval or a redo can come long after the call."""
        query, by_agent = changes.select().order_by(changes.c.id), changes.c.agent == self.agent
        if self.since is None:
            query = query.where(by_agent, changes.c.run == self.run)
        else:
            # Joined by OR, the two would be looked for among all of the agent's changes, however old.
            ids = sa.select(changes.c.id).where(by_agent).correlate(None)
            called = ids.where(changes.c.id >= first_id_since(changes, self.since))
            query = query.where(changes.c.id.in_(called.union_all(ids.where(changes.c.decided_at >= self.since))))
        if self.first is not None:
            first = find_change(transaction, self.first)
            query = query.where(sa.func.coalesce(changes.c.done_seq, changes.c.id) >= (first.done_seq or first.id))
        found = [Change(*row) for row in transaction.execute(query.with_for_update() if lock else query)]
        return sorted(found, key=lambda change: change.applied_seq or change.id, reverse=True)
