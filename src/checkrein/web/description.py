"""The OpenAPI description. Routes read their own bodies, so what FastAPI can't infer is added here."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from checkrein.changes.arguments import input_schema
from checkrein.changes.change import RESULTS
from checkrein.journal.records import Json

_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_TEXT_OR_NULL = {"type": ["string", "null"]}
_TIME = {"type": "string", "format": "date-time"}


def _object(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields)}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _list_of(name: str) -> Json:
    return {"type": "array", "items": _named(name)}


_SCHEMAS = {
    "Problem": _object(status={"enum": ["refused", "error"]}, code=_TEXT, message=_TEXT),
    "Change": _object(
        **dict.fromkeys(("id", "agent", "run", "tool", "kind", "summary"), _TEXT),
        at=_TIME,
        evidence=_TEXT_OR_NULL,
        result={"enum": list(RESULTS)},
        undone_by=_TEXT_OR_NULL,
        can_undo=_FLAG,
        muted_alerts={"type": ["integer", "null"]},
    ),
    "Record": _object(
        kind=_TEXT, key={"type": "object"}, **{name: {"type": ["object", "null"]} for name in ("before", "after")}
    ),
    "Refusal": _object(
        **dict.fromkeys(("id", "agent", "tool", "code", "message"), _TEXT), at=_TIME, calls={"type": "integer"}
    ),
    "Overview": _object(
        enabled=_FLAG,
        can_decide=_FLAG,
        changes=_list_of("Change"),
        refusals=_list_of("Refusal"),
        next_cursor=_TEXT_OR_NULL,
    ),
    "Refusals": _object(refusals=_list_of("Refusal"), next_cursor=_TEXT_OR_NULL),
    "Detail": {"allOf": [_named("Change"), _object(records=_list_of("Record"), next_cursor=_TEXT_OR_NULL)]},
    "Decision": _object(status=_TEXT, change_id=_TEXT, summary=_TEXT),
    "Switch": _object(enabled=_FLAG, running={"type": "array", "items": _TEXT}),
}
_PROBLEM = "400 bad input, 401 no credential, 403 the wrong role, 404 an unknown id, 409 refused, 503 unavailable."


def described(answer: str | None = None, body: type[BaseModel] | Json | None = None) -> dict[str, Any]:
    """A route's settings: the name of its answer's schema, and its body."""
    extra: Json = {}
    if body is not None:
        schema = body if isinstance(body, dict) else input_schema(body)
        extra["requestBody"] = {"required": bool(schema.get("required")), "content": _as_json(schema)}
    if answer is not None:
        extra["x-answer"] = answer
    return {"openapi_extra": extra}


def describe(application: FastAPI) -> Json:
    about = "For people and their tools. Agents use MCP, at /mcp."
    document = get_openapi(
        title="Checkrein", version=version("checkrein"), description=about, routes=application.routes
    )
    for path, operations in document["paths"].items():
        for operation in operations.values():
            answer = operation.pop("x-answer", None)
            operation["responses"] = {
                "200": {"description": "Done.", "content": _as_json(_named(answer) if answer else {"type": "object"})},
                "default": {"description": _PROBLEM, "content": _as_json(_named("Problem"))},
            }
            operation["security"] = [{"token": []}] if path.startswith("/api/") else []
    token = {"type": "http", "scheme": "bearer", "description": "From: checkrein tokens add"}
    return document | {"components": {"schemas": _SCHEMAS, "securitySchemes": {"token": token}}}


def _as_json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
