"""A person's side of the gate."""

from datetime import datetime

from checkrein.api.answers import ChangeDetail, ChangeList, Decision, RecordHistory, RefusalList, Rewind, SwitchState
from checkrein.app.installation import Installation
from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.history.listing import Selection
from checkrein.store.paging import DEFAULT_LIMIT
from checkrein.times import parse_since


class Operator:
    """What can't be done raises `Refused`, with nothing touched. A list's `next_cursor` leads to its next page."""

    def __init__(self, installation: Installation, person: Principal) -> None:
        self._installation, self._person = installation, person

    def changes(
        self,
        *,
        agent: str | None = None,
        run: str | None = None,
        kind: str | None = None,
        result: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        search: str | None = None,
        acts_for: str | None = None,
        limit: int = DEFAULT_LIMIT,
        cursor: str | None = None,
    ) -> ChangeList:
        """Newest first."""
        selection = Selection(
            agent,
            run,
            kind,
            result,
            _time(since),
            limit,
            cursor,
            acts_for=acts_for,
            until=_time(until, "until"),
            search=search,
        )
        return ChangeList(**self._installation.current().listing.overview(self._person, selection))

    def refusals(
        self,
        *,
        agent: str | None = None,
        until: datetime | str | None = None,
        search: str | None = None,
        limit: int = DEFAULT_LIMIT,
        cursor: str | None = None,
    ) -> RefusalList:
        selection = Selection(agent, limit=limit, cursor=cursor, until=_time(until, "until"), search=search)
        return RefusalList(**self._installation.current().listing.refusals(self._person, selection))

    def record_history(self, record_id: str, *, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> RecordHistory:
        """All that touched one record, people's edits included, newest first."""
        return RecordHistory(**self._installation.current().histories.page(self._person, record_id, limit, cursor))

    def show(self, change_id: str, *, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> ChangeDetail:
        """One change with a page of its records: before, after, and as they are now."""
        return ChangeDetail(**self._installation.current().details.show(self._person, change_id, limit, cursor))

    def undo(
        self,
        change_id: str,
        *,
        dry_run: bool = False,
        merge: bool = False,
        skip_conflicts: bool = False,
        values: dict[str, str] | None = None,
    ) -> Decision:
        """Refuses if someone has changed the records since, unless `merge` or `skip_conflicts` can keep their work.

        `values` gives deleted rows a value, by `TABLE.COLUMN`, for a column that was added since.
        """
        undo = self._installation.current().undo.undo
        options = {"dry_run": dry_run, "merge": merge, "skip_conflicts": skip_conflicts}
        return Decision(**undo(self._person, change_id, values=values, **options))

    def redo(self, change_id: str, *, dry_run: bool = False, merge: bool = False) -> Decision:
        return Decision(**self._installation.current().undo.redo(self._person, change_id, dry_run=dry_run, merge=merge))

    def rewind(
        self,
        *,
        run: str | None = None,
        agent: str | None = None,
        since: datetime | str | None = None,
        first: str | None = None,
        dry_run: bool = False,
        merge: bool = False,
        skip_conflicts: bool = False,
        plan: str | None = None,
    ) -> Rewind:
        """Undoes a run, an agent's changes since a time, or the change `first` and the rest of its run.

        A conflict isn't raised: the answer's status is `refused`, and its steps say which changes stand in the way.
        """
        rewind, changes = self._installation.current().rewind.rewind, ChangeRange(run, agent, _time(since), first)
        return Rewind(
            **rewind(self._person, changes, dry_run=dry_run, merge=merge, skip_conflicts=skip_conflicts, plan=plan)
        )

    def approve(self, change_id: str) -> Decision:
        """Runs a held call, if it would still do what its preview showed."""
        return Decision(**self._installation.current().approvals.approve(self._person, change_id))

    def deny(self, change_id: str, reason: str | None = None) -> Decision:
        return Decision(**self._installation.current().approvals.deny(self._person, change_id, reason))

    def switch(self, *, agent: str | None = None) -> SwitchState:
        authorize(self._person, "view")
        return SwitchState(**self._installation.switch.state(agent))

    def switch_off(self, *, agent: str | None = None) -> SwitchState:
        """Once this has returned, no change by that agent, or by any, starts in any process."""
        return SwitchState(**self._installation.switch.set(self._person, enabled=False, agent=agent))

    def switch_on(self, *, agent: str | None = None) -> SwitchState:
        return SwitchState(**self._installation.switch.set(self._person, enabled=True, agent=agent))


def _time(given: datetime | str | None, name: str = "since") -> datetime | None:
    """As on the command line: a time with a zone, or an age such as 12h."""
    return None if given is None else parse_since(str(given), name)
