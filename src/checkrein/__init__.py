"""A gate between AI agents and what they touch: checked, journaled and undoable.

The names in `__all__` are the public Python API. Each is imported when it is first used, so commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from checkrein.compat.forwarding import forward_old_paths

if TYPE_CHECKING:
    from checkrein.api.agent import Agent
    from checkrein.api.answers import (
        CallAnswer,
        Change,
        ChangeDetail,
        ChangeList,
        Decision,
        Record,
        RecordHistory,
        Refusal,
        RefusalList,
        Rewind,
        SwitchState,
    )
    from checkrein.api.client import Client, open
    from checkrein.api.operator import Operator
    from checkrein.app.plugin import Job, Plugin
    from checkrein.changes.compare import require_unchanged
    from checkrein.changes.target import Call, Outcome, Plan, Scope, Target, Tool
    from checkrein.errors import BadInput, CheckreinError, Forbidden, NotFound, Refused, ResultUnknown, Unavailable
    from checkrein.functions.target import FunctionTarget
    from checkrein.journal.records import Shape

__all__ = [
    "Agent",
    "BadInput",
    "Call",
    "CallAnswer",
    "Change",
    "ChangeDetail",
    "ChangeList",
    "CheckreinError",
    "Client",
    "Decision",
    "Forbidden",
    "FunctionTarget",
    "Job",
    "NotFound",
    "Operator",
    "Outcome",
    "Plan",
    "Plugin",
    "Record",
    "RecordHistory",
    "Refusal",
    "RefusalList",
    "Refused",
    "ResultUnknown",
    "Rewind",
    "Scope",
    "Shape",
    "SwitchState",
    "Target",
    "Tool",
    "Unavailable",
    "open",
    "require_unchanged",
]

_HOMES = {
    "api.agent": "Agent",
    "api.answers": (
        "CallAnswer Change ChangeDetail ChangeList Decision Record RecordHistory Refusal RefusalList Rewind SwitchState"
    ),
    "api.client": "Client open",
    "api.operator": "Operator",
    "app.plugin": "Job Plugin",
    "changes.compare": "require_unchanged",
    "changes.target": "Call Outcome Plan Scope Target Tool",
    "errors": "BadInput CheckreinError Forbidden NotFound Refused ResultUnknown Unavailable",
    "functions.target": "FunctionTarget",
    "journal.records": "Shape",
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"checkrein.{module}"), name)
    raise AttributeError(f"module 'checkrein' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


forward_old_paths()
