"""An upstream whose changes may be a workspace's. Each record goes to whichever of the two its shape is from."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from checkrein.changes.change import Change
from checkrein.changes.target import Call, Images, Keys, Label, Outcome, Plan, Restorer, Scope, Sides
from checkrein.journal.records import Json, Key, Records, Shape, Values
from checkrein.store.engine import Store
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.target import Upstream
from checkrein.targets.upstream.workspace.capture import Captures
from checkrein.targets.upstream.workspace.rehearsal import is_captured, joint_rehearsal
from checkrein.targets.upstream.workspace.writes import Capturing, apply_captured, with_capture
from checkrein.workspaces.shapes import is_workspace_shape

if TYPE_CHECKING:
    from checkrein.workspaces.restoring.records import WorkspaceRecords


class UpstreamWithWorkspace(Upstream):
    """Every configured upstream is one, since its old changes may be a workspace's even if it has none now."""

    def __init__(
        self,
        label: str,
        config: UpstreamConfig,
        pool: ConnectionPool,
        store: Store,
        captures: Captures,
        siblings: Mapping[str, Upstream],
    ) -> None:
        super().__init__(label, config, pool, store)
        self._captures, self._siblings = captures, siblings
        self.rehearsal_group = "upstreams with workspaces" if config.workspace else None

    @cached_property
    def _records(self) -> "WorkspaceRecords":
        return self._captures.records()

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        with super().plan(call, scope) as plan, with_capture(self._access, self._captures, self._folder, plan) as plan:
            yield plan

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        if isinstance(plan.state, Capturing) and scope.change_id is not None:
            return apply_captured(self._access, plan, scope.change_id)
        return super().apply(plan, scope)

    def settle(self, change: Change) -> Outcome | None:
        return self._records.settle(change)

    def read(self, keys: Keys, scope: Scope) -> Images:
        return self._records.read(keys, scope) if is_captured(keys) else super().read(keys, scope)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        restore = self._records.restore if is_captured(expected) else super().restore
        return restore(expected, wanted, scope)

    def rehearsal(self, scope: Scope) -> AbstractContextManager[Restorer] | None:
        return joint_rehearsal(self._records, self._siblings, scope) if self.rehearsal_group else None

    def may_overlap(self, shape: Shape, key: Key, other: Key) -> bool:
        return not is_workspace_shape(shape) and super().may_overlap(shape, key, other)

    def merge_record(self, shape: Shape, key: Key, sides: Sides, scope: Scope) -> Values | None:
        return self._records.merge_record(shape, key, sides, scope) if is_workspace_shape(shape) else None

    def also_skipped(self, skipped: Keys, expected: Images, wanted: Images, scope: Scope) -> Keys:
        return self._records.also_skipped(skipped, expected, wanted, scope) if is_captured(expected) else {}

    def layout(self, shape: Shape) -> Literal["fields", "grid", "tree"]:
        return self._records.layout(shape) if is_workspace_shape(shape) else super().layout(shape)

    def record_label(self, shape: Shape, key: Key, image: Json) -> Label:
        label = self._records.record_label if is_workspace_shape(shape) else super().record_label
        return label(shape, key, image)

    def readable(self, shape: Shape, values: Values) -> Values:
        if not is_workspace_shape(shape):
            return values
        return self._access.credentials.hidden(self._records.readable(shape, values))
