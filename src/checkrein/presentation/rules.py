"""A policy rule, in words."""

from collections.abc import Iterator

from checkrein.journal.records import Json
from checkrein.presentation.cells import as_text
from checkrein.text import counted

_LISTS = {"operation": "the operation is", "field": "it changes the field"}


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


def rule_approval(rule: Json) -> str:
    """Whose approval it asks for. Empty if anyone's will do."""
    count, approvers = rule.get("approvals", 1), " or ".join(rule.get("approvers", ()))
    needs = f"It needs {counted(count, 'approval')}{f', from {approvers}' if approvers else ''}."
    own = {
        True: "The person for whom the agent acts may approve.",
        False: "The person for whom the agent acts can't approve.",
        None: "",
    }[rule.get("self_approval")]
    return f"{needs} {own}".strip() if approvers or count > 1 else own
