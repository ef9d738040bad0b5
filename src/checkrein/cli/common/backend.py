"""Where a list or a decision is asked for: the store itself, or a server."""

import os
from typing import TYPE_CHECKING, Any

import click

from checkrein.cli.common.options import for_this_command, locations, open_app, person, server_address

if TYPE_CHECKING:
    from checkrein.app.installation import Installation
    from checkrein.app.open_store import OpenStore
    from checkrein.changes.history.change_range import ChangeRange
    from checkrein.changes.history.listing import Selection
    from checkrein.cli.common.remote import Remote

Json = dict[str, Any]


class LocalSwitch:
    """Acts as the account that runs the command. `Remote` has the same methods."""

    def __init__(self, app: "OpenStore") -> None:
        self.app, self._person = app, person(app)

    def switch_state(self, agent: str | None) -> Json:
        return self.app.switch.state(agent)

    def set_switch(self, *, enabled: bool, agent: str | None) -> Json:
        return self.app.switch.set(self._person, enabled=enabled, agent=agent)


class Local(LocalSwitch):
    app: "Installation"

    def changes(self, selection: "Selection") -> Json:
        return self.app.current().listing.overview(self._person, selection)

    def refusals(self, selection: "Selection") -> Json:
        return self.app.current().listing.refusals(self._person, selection)

    def listed(self, change_id: str) -> Json:
        return self.app.current().listing.one(change_id)

    def show(self, change_id: str, **options: Any) -> Json:
        return self.app.current().details.show(self._person, change_id, **options)

    def undo(self, change_id: str, **options: Any) -> Json:
        return self.app.current().undo.undo(self._person, change_id, **options)

    def redo(self, change_id: str, **options: Any) -> Json:
        return self.app.current().undo.redo(self._person, change_id, **options)

    def rewind(self, changes: "ChangeRange", **options: Any) -> Json:
        return self.app.current().rewind.rewind(self._person, changes, **options)

    def approve(self, change_id: str) -> Json:
        return self.app.current().approvals.approve(self._person, change_id)

    def deny(self, change_id: str, reason: str | None) -> Json:
        return self.app.current().approvals.deny(self._person, change_id, reason)

    def agents(self) -> Json:
        return self.app.current().agents.agents(self._person)


def open_backend(*, create: bool = True, configured: bool = True) -> "Local | Remote":
    """Closed when the command ends."""
    if (address := server_address()) is None:
        return Local(open_app(create=create, configured=configured))
    return _remote(address)


def open_switch(*, create: bool) -> "LocalSwitch | Remote":
    if (address := server_address()) is None:
        from checkrein.app.open_store import OpenStore

        return LocalSwitch(for_this_command(OpenStore(locations(), create=create)))
    return _remote(address)


def _remote(address: str) -> "Remote":
    from checkrein.cli.common.remote import Remote

    remote = Remote(address, os.environ.get("CHECKREIN_TOKEN", "").strip())
    click.get_current_context().call_on_close(remote.close)
    return remote
