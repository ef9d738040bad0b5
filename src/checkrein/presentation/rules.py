"""A policy rule's conditions, in words."""

from collections.abc import Iterator

from checkrein.journal.records import Json
from checkrein.presentation.cells import as_text
from checkrein.text import counted

_LISTS = {"operation": "the operation is", "field": "it changes the field", "approvers": "the approver is"}


def rule_conditions(rule: Json) -> Iterator[tuple[str, list[str]]]:
    """Each as its words, and the values of which one must fit."""
    for name, value in rule["arguments"].items():
        yield f"the argument {name} is", [as_text(value)]
    for name, value in rule.get("records", {}).items():
        yield f"a record's {name} is", [as_text(value)]
    yield from ((words, rule[name]) for name, words in _LISTS.items() if rule.get(name))
    for name, words in (("min_records", "at least"), ("max_records", "at most")):
        if name in rule:
            yield f"it changes {words} {counted(rule[name], 'record')}", []
