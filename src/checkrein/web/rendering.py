"""Templates, and the filters that they use."""

from datetime import UTC, datetime
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from checkrein.presentation.activity import chart_of
from checkrein.presentation.calls import call_arguments, largest_totals, total_heading, total_of_field
from checkrein.presentation.cells import as_text, cells
from checkrein.presentation.grids import lay_out, verb_of
from checkrein.presentation.prose import event_in_words, for_page, undone_edits, who, without_advice
from checkrein.presentation.rules import rule_approval, rule_conditions
from checkrein.presentation.text_diff import table_fields, text_diffs
from checkrein.text import counted
from checkrein.times import describe_age, parse_time


class _Templates(jinja2.Environment):
    def join_path(self, template: str, parent: str) -> str:
        """In a plug-in's template, `./name.html` is another of its own."""
        return f"{parent.partition(':')[0]}:{template[2:]}" if template.startswith("./") else template


def _source(name: str) -> str:
    package, _, file = name.rpartition(":")
    return files(package or "checkrein.web").joinpath("templates", file).read_text(encoding="utf-8")


_templates = _Templates(
    loader=jinja2.FunctionLoader(_source),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "age": lambda time: describe_age(parse_time(time), datetime.now(UTC)),
    "is_past": lambda time: parse_time(time) <= datetime.now(UTC),
    "moment": lambda time, pattern="%Y-%m-%d %H:%M UTC": parse_time(time).strftime(pattern),
    "number": "{:,}".format,
    "as_text": as_text,
    "chart": chart_of,
    "event_in_words": event_in_words,
    "largest_totals": largest_totals,
    "prose": for_page,
    "undone_edits": undone_edits,
    "who": who,
    "without_advice": without_advice,
    "call_arguments": call_arguments,
    "cells": cells,
    "counted": counted,
    "lay_out": lay_out,
    "rule_approval": rule_approval,
    "rule_conditions": rule_conditions,
    "table_fields": table_fields,
    "text_diffs": text_diffs,
    "total_heading": total_heading,
    "total_of_field": total_of_field,
    "verb": verb_of,
}


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    def with_query(**changed: str | None) -> str:
        """The present address, with these parameters set or, by None, removed."""
        merged = dict(request.query_params) | changed
        return f"?{urlencode({name: value for name, value in merged.items() if value})}"

    defaults = {"path": request.url.path, "query": request.query_params, "with_query": with_query, "person": None}
    return HTMLResponse(_templates.get_template(template).render(defaults | context), status)
