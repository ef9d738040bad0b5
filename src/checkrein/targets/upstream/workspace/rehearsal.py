"""Rehearses a rewind for all upstreams that have workspaces, since a file server and a git server can share one."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from checkrein.changes.target import Images, Keys, Restorer, Scope, Target
from checkrein.changes.undo.simulation import simulation
from checkrein.journal.records import Records
from checkrein.workspaces.shapes import is_workspace_shape

if TYPE_CHECKING:
    from checkrein.workspaces.restoring.records import WorkspaceRecords


def is_captured(keys: Keys | Images) -> bool:
    """A change's records are either all a workspace's or all a recipe's."""
    return any(map(is_workspace_shape, keys))


class _Joint:
    def __init__(self, workspaces: Restorer, upstreams: Mapping[str, Target], opened: ExitStack) -> None:
        self._workspaces, self._upstreams, self._opened = workspaces, upstreams, opened
        self._simulations: dict[str, Restorer] = {}

    def read(self, keys: Keys, scope: Scope) -> Images:
        return self._stand_in(keys, scope).read(keys, scope)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        return self._stand_in(expected, scope).restore(expected, wanted, scope)

    def _stand_in(self, keys: Keys | Images, scope: Scope) -> Restorer:
        if not keys or is_captured(keys):
            return self._workspaces
        if (label := dict(next(iter(keys)).scope)["upstream"]) not in self._simulations:
            self._simulations[label] = self._opened.enter_context(simulation(self._upstreams[label], scope))
        return self._simulations[label]


@contextmanager
def joint_rehearsal(records: "WorkspaceRecords", upstreams: Mapping[str, Target], scope: Scope) -> Iterator[Restorer]:
    with records.rehearsal(scope) as workspaces, ExitStack() as opened:
        yield _Joint(workspaces, upstreams, opened)
