"""Reads findings from parsed JSON, whether a linter or a model wrote it."""

import json
from collections.abc import Iterator
from typing import Any

from checkrein.review.findings.finding import Finding, unreadable
from checkrein.review.findings.from_models import (
    failure_in,
    findings_within,
    is_a_finding_too,
    located_by,
    only_groups_findings,
    read_finding,
)
from checkrein.review.linters.diagnostic import Entry
from checkrein.review.linters.json_reports import read_json_report
from checkrein.review.linters.rdjson import is_rdjson_diagnostic, read_rdjson, read_rdjson_diagnostic


def read_value(value: Any, *, in_list: bool = False) -> Iterator[Entry]:
    try:
        if isinstance(value, Finding):
            yield value
        elif isinstance(value, list) and not in_list:
            for item in value:
                yield from read_value(item, in_list=True)
        elif not isinstance(value, dict):
            yield unreadable("it isn't a JSON object", json.dumps(value))
        else:
            yield from _read_object(value)
    except (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError):
        yield unreadable("it isn't in a known form")


def _read_object(value: dict[str, Any]) -> Iterator[Entry]:
    if "findings" not in value and (linted := read_json_report(value)) is not None:
        yield from linted
    elif "path" in value and "findings" not in value and {dict, list}.isdisjoint(map(type, value.values())):
        yield read_finding(value)  # The usual case, which nothing can hide in.
    elif is_rdjson_diagnostic(value):
        yield read_rdjson_diagnostic(value)
    else:
        if failure := failure_in(value):
            yield unreadable("the reviewer reports that it failed", failure)
        yield from _read_wrapper(value)


def _read_wrapper(value: dict[str, Any]) -> Iterator[Entry]:
    if "findings" in value:
        yield from read_value(located_by(value, value["findings"]))
        beside = {name: field for name, field in value.items() if name != "findings"}
        if is_a_finding_too(beside):
            yield read_finding(beside)
        yield from map(read_finding, findings_within(beside))
    elif "runs" in value:
        from checkrein.review.linters.sarif import read_sarif

        yield from read_sarif(value)
    elif "diagnostics" in value and not (value["diagnostics"] and only_groups_findings(value)):
        yield from read_rdjson(value)
    else:
        own = value["finding"] if isinstance(value.get("finding"), dict) else value
        within = [inner for inner in findings_within(value) if inner is not own]
        if not (within and only_groups_findings(own)):
            yield read_finding(own)
        yield from map(read_finding, within)
