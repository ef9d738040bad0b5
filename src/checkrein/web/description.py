"""The OpenAPI description. Routes read their own bodies, so what FastAPI can't infer is added here."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from checkrein.api.answers import Problem
from checkrein.changes.arguments import input_schema
from checkrein.journal.records import Json

_EARLIER_NAMES = {
    "Overview": "ChangeList",
    "Refusals": "RefusalList",
    "Detail": "ChangeDetail",
    "Switch": "SwitchState",
}
_PROBLEM = "400 bad input, 401 no credential, 403 the wrong role, 404 an unknown id, 409 refused, 503 unavailable."


def described(answer: type[BaseModel] | None = None, body: type[BaseModel] | Json | None = None) -> dict[str, Any]:
    """A route's settings: the type of its answer, and its body."""
    settings: Json = {"responses": {"default": {"model": Problem}, **({"200": {"model": answer}} if answer else {})}}
    if body is not None:
        schema = body if isinstance(body, dict) else input_schema(body)
        described_body = {"required": bool(schema.get("required")), "content": _as_json(schema)}
        settings["openapi_extra"] = {"requestBody": described_body}
    return settings | {"response_model": None}


def describe(application: FastAPI) -> Json:
    about = "For people and their tools. Agents use MCP, at /mcp."
    document = get_openapi(
        title="Checkrein", version=version("checkrein"), description=about, routes=application.routes
    )
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"] = {
                "200": operation["responses"]["200"] | {"description": "Done."},
                "default": {"description": _PROBLEM, "content": _as_json(_named("Problem"))},
            }
            operation["security"] = [{"token": []}] if path.startswith("/api/") else []
    schemas = {name: one for name, one in document["components"]["schemas"].items() if "ValidationError" not in name}
    schemas |= {earlier: _named(name) for earlier, name in _EARLIER_NAMES.items()}
    token = {"type": "http", "scheme": "bearer", "description": "From: checkrein tokens add"}
    return document | {"components": {"schemas": schemas, "securitySchemes": {"token": token}}}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _as_json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
