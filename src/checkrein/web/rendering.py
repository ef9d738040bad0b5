"""Templates, and the filters that they use."""

import json
from datetime import UTC, datetime
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from checkrein.presentation.grids import lay_out, verb_of
from checkrein.presentation.text_diff import table_fields, text_diffs
from checkrein.text import counted
from checkrein.times import describe_age, parse_time


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("checkrein.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "age": lambda time: describe_age(parse_time(time), datetime.now(UTC)),
    "is_past": lambda time: parse_time(time) <= datetime.now(UTC),
    "as_text": _as_text,
    "counted": counted,
    "lay_out": lay_out,
    "table_fields": table_fields,
    "text_diffs": text_diffs,
    "verb": verb_of,
}


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    def with_query(**changed: str) -> str:
        return f"?{request.url.include_query_params(**changed).query}"

    defaults = {"path": request.url.path, "query": request.query_params, "with_query": with_query, "person": None}
    return HTMLResponse(_templates.get_template(template).render(defaults | context), status)
