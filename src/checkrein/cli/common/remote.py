"""The command line as a client of a server's HTTP API."""

import dataclasses
import re
from typing import TYPE_CHECKING, Any

import msgspec

from checkrein.errors import BadInput, CheckreinError, Forbidden, NotFound, Refused, ResultUnknown, Unavailable
from checkrein.http_client import HttpClient

if TYPE_CHECKING:
    from checkrein.changes.history.change_range import ChangeRange
    from checkrein.changes.history.listing import Selection

Json = dict[str, Any]

_TIMEOUT_SECONDS = 600  # A large rewind takes minutes.
_ERRORS = {400: BadInput, 401: Forbidden, 403: Forbidden, 404: NotFound, 413: BadInput}


class _RefusedThere(Refused):
    def __init__(self, answer: Json) -> None:
        super().__init__(answer["code"], answer["message"])
        self._answer = answer

    def as_json(self, status: str) -> dict[str, object]:
        return self._answer | {"status": status}


class Remote:
    """Acts as the token's owner, and answers and raises as `Local` does."""

    def __init__(self, address: str, token: str) -> None:
        if not re.fullmatch(r"(?i:https?)://[^\s/?#@]+/?", address):
            raise BadInput("The server must be an address with no path, such as https://checkrein.example.com.")
        if not token:
            raise BadInput(f"To use {address}, put your token in CHECKREIN_TOKEN. An administrator can make you one.")
        self._http = HttpClient(address, address, timeout=_TIMEOUT_SECONDS, token=token, trust_env=True)

    def close(self) -> None:
        self._http.close()

    def changes(self, selection: "Selection") -> Json:
        return self._get("agent-changes", **dataclasses.asdict(selection))

    def refusals(self, selection: "Selection") -> Json:
        return self._get("agent-changes/refusals", **dataclasses.asdict(selection))

    def listed(self, change_id: str) -> Json:
        return self.show(change_id, limit=1)

    def show(self, change_id: str, **options: Any) -> Json:
        return self._get(_change(change_id), **options)

    def undo(self, change_id: str, **options: Any) -> Json:
        return self._put(f"{_change(change_id)}/undo", **options)

    def redo(self, change_id: str, **options: Any) -> Json:
        return self._put(f"{_change(change_id)}/redo", **options)

    def rewind(self, changes: "ChangeRange", **options: Any) -> Json:
        return self._put("agent-changes/rewind", **dataclasses.asdict(changes), **options)

    def approve(self, change_id: str) -> Json:
        return self._put(f"{_change(change_id)}/approve")

    def deny(self, change_id: str, reason: str | None) -> Json:
        return self._put(f"{_change(change_id)}/deny", reason=reason)

    def switch_state(self, agent: str | None) -> Json:
        return self._get("agent-changes/switch", agent=agent)

    def set_switch(self, *, enabled: bool, agent: str | None) -> Json:
        return self._put("agent-changes/switch", enabled=enabled, agent=agent)

    def agents(self) -> Json:
        return self._get("agents")

    def _get(self, path: str, **query: Any) -> Json:
        return self._ask("GET", path, params=_given(query))

    def _put(self, path: str, **body: Any) -> Json:
        return self._ask("PUT", path, json=_given(body))

    def _ask(self, method: str, path: str, **request: Any) -> Json:
        reply = self._http.exchange(method, f"api/{path}", **request)
        status = reply.response.status_code
        try:
            answer = msgspec.json.decode(reply.content, type=Json)
        except msgspec.DecodeError:
            answer = {}
        # A rewind that is refused or stops still answers with its steps.
        if answer and (reply.response.is_success or (status == 409 and "changes" in answer)):
            return answer
        if answer.keys() >= {"code", "message"}:
            raise _error(status, answer)
        if method == "PUT" and status >= 500:  # A proxy may have given up on a server that went on.
            raise ResultUnknown(f"{self._http.service} answered {status}. Look at the list before trying again.")
        raise Unavailable(f"{self._http.service} answered {status}, and not as Checkrein does. Check the address.")


def _error(status: int, answer: Json) -> CheckreinError:
    if status == 409:
        return _RefusedThere(answer)
    otherwise = ResultUnknown if answer["code"] == ResultUnknown.code else Unavailable
    error = _ERRORS.get(status, otherwise)(answer["message"])
    error.code = answer["code"]
    return error


def _change(change_id: str) -> str:
    if not (change_id.isascii() and change_id.isdigit()):  # It could name another route.
        raise NotFound(f"There is no change with the id {change_id[:40]!r}.")
    return f"agent-changes/{change_id}"


def _given(values: Json) -> Json:
    return {name: msgspec.to_builtins(value) for name, value in values.items() if value is not None}
