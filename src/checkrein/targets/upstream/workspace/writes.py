"""Plans and makes a write whose records are what the workspace shows afterwards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from checkrein.changes.target import Outcome, Plan
from checkrein.errors import CheckreinError, ResultUnknown, Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream import folders
from checkrein.targets.upstream.changing.access import UpstreamAccess
from checkrein.targets.upstream.changing.applying import apply_write
from checkrein.targets.upstream.changing.planning import PlanState
from checkrein.targets.upstream.config import matches
from checkrein.targets.upstream.workspace.capture import Captures
from checkrein.targets.upstream.workspace.confinement import Confined, NotConfined, by_arguments, by_files

if TYPE_CHECKING:
    from checkrein.workspaces.workspace import Workspace


class Capturing(NamedTuple):
    workspace: "Workspace"
    confined: Confined


@contextmanager
def with_capture(upstream: UpstreamAccess, captures: Captures, folder: Path, plan: Plan) -> Iterator[Plan]:
    """The recipe's plan keeps its preview. It stands alone where the workspace couldn't take the call back."""
    with ExitStack() as turn:
        try:
            if confined := _confined(upstream, captures, folder, plan):
                workspace = turn.enter_context(captures.turn(confined.root, upstream.config.timeout_seconds))
                plan = replace(plan, cannot_undo=None, state=Capturing(workspace, confined))
        except NotConfined as why:
            if plan.cannot_undo:
                reason = f"{plan.cannot_undo} {why}" if plan.state else str(why)
                plan = replace(plan, cannot_undo=upstream.credentials.hidden(reason))
        yield plan


def apply_captured(upstream: UpstreamAccess, plan: Plan, change_id: int) -> Outcome:
    capturing: Capturing = plan.state
    workspace, confined = capturing

    def observe(_answer: Json) -> Outcome:
        try:
            return workspace.finish(change_id).outcome(plan.summary)
        except Unavailable as error:
            raise ResultUnknown(f"{upstream.label} answered, but what it did can't be told. {error.message}") from None

    workspace.begin(change_id, confined.paths)
    try:
        return apply_write(upstream, replace(plan, state=None), observe)
    except ResultUnknown:
        # What it has done so far is stored, and `settle` makes that the change.
        with suppress(CheckreinError, KeyError):
            workspace.finish(change_id, seen=False)
        raise
    finally:
        if change_id in workspace.open_calls():
            with suppress(CheckreinError):
                workspace.cancel(change_id)


def _confined(upstream: UpstreamAccess, captures: Captures, folder: Path, plan: Plan) -> Confined | None:
    name, config = plan.call.tool.removeprefix(upstream.prefix), upstream.config
    state: PlanState | None = plan.state
    if not config.confines(name) or (state and state.forecast.refusal):
        return None
    if not (roots := folders.workspaces(config, folder)):
        return None
    files = [upstream.shapes.file_of(record_id) for record_id in state.forecast.before] if state else []
    if files and all(files):
        return by_files(roots, list(filter(None, files)), captures.config)
    if name in config.recipes.tools and not matches(name, config.workspace_tools):
        return None  # A recipe vouches for a tool only while it can follow the call.
    start = folders.working_folder(config, folder)
    return by_arguments(roots, plan.call.arguments, config.recipes.workspace_arguments, start, captures.config)
