"""A range of one agent's changes: a run, or everything since a time."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import sqlalchemy as sa

from checkrein.auth.tokens import check_name
from checkrein.changes.change import Change
from checkrein.changes.runs import checked_run
from checkrein.changes.switch import require_agent
from checkrein.changes.tables import changes
from checkrein.errors import BadInput, NotFound
from checkrein.store.engine import Transaction


@dataclass(frozen=True, slots=True)
class ChangeRange:
    run: str | None = None
    agent: str | None = None
    since: datetime | None = None

    def __post_init__(self) -> None:
        if (self.run is None) == (self.since is None) or (self.run is None and self.agent is None):
            raise BadInput("Give either a run, or an agent and a time since when.")
        if self.agent is not None:
            check_name(self.agent)

    def resolved(self, transaction: Transaction) -> Self:
        """With its agent, which a run needs only if several have used its name."""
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
        query = changes.select().where(changes.c.agent == self.agent).order_by(changes.c.id)
        if self.since is None:
            query = query.where(changes.c.run == self.run)
        else:
            query = query.where((changes.c.at >= self.since) | (changes.c.decided_at >= self.since))
        found = [Change(*row) for row in transaction.execute(query.with_for_update() if lock else query)]
        return sorted(found, key=lambda change: change.applied_seq or change.id, reverse=True)
