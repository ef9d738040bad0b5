"""An agent's side of the gate."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json

from checkrein.api.answers import CallAnswer
from checkrein.app.installation import Installation
from checkrein.changes.gate.request import Caller
from checkrein.changes.target import Outcome, Tool
from checkrein.errors import BadInput


class Agent:
    """A call that is turned down raises `Refused` or `BadInput`, whose message is meant for the model."""

    def __init__(self, installation: Installation, name: str, run: str | None = None) -> None:
        self._installation, self._caller = installation, Caller(name, run)

    def tools(self) -> list[Tool]:
        """Each has a name, a description and a JSON Schema, to hand to a model."""
        return self._installation.current().gate.tools()

    def call(self, tool: str, arguments: Mapping[str, Any] | str | None = None) -> dict[str, Any]:
        """Passes on a model's call of any tool, and returns the JSON to give back to the model.

        The arguments may be JSON text, which is how some models send them.
        """
        return self._installation.current().gate.call(self._caller, tool, _as_object(arguments or {}))

    def write(self, tool: str, arguments: Mapping[str, Any], *, evidence: str) -> CallAnswer:
        """Makes a change, unless policy holds it for a person. `evidence` says what justifies it."""
        gate = self._installation.current().gate
        if any(one.name == tool and not one.writes for one in gate.tools()):
            raise BadInput(f"{tool} only reads. Use call.")
        return CallAnswer(**gate.call(self._caller, tool, {**arguments, "evidence": evidence}))

    def begin(self, tool: str, arguments: Mapping[str, Any], *, evidence: str) -> CallAnswer:
        """Checks and journals a change that the caller makes itself. Act only if the status is `running`."""
        arguments = {**arguments, "evidence": evidence}
        return CallAnswer(**self._installation.current().gate.begin(self._caller, tool, arguments))

    def finish(self, change_id: str, outcome: Outcome | Exception) -> CallAnswer:
        """Says what became of a change that `begin` let through. It may be called from another process."""
        return CallAnswer(**self._installation.current().gate.finish(self._caller, change_id, outcome))


def _as_object(arguments: object) -> dict[str, Any]:
    try:
        parsed = from_json(arguments, allow_inf_nan=False) if isinstance(arguments, str) else arguments
    except ValueError as error:
        raise BadInput(f"The arguments aren't valid JSON: {error}.") from None
    if not isinstance(parsed, Mapping):
        raise BadInput("The arguments must be a JSON object.")
    return dict(parsed)
