"""A tool's signature: the part of its schemas that decides what a call means, as a line of a recipe's `[schemas]`.

One version of a server words its schemas differently from one install to the next, so a recipe can't pin their text.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import quote, unquote

from checkrein.journal.records import Json
from checkrein.targets.upstream.recipes.schema_fields import (
    DEEPEST,
    TYPE_NAMES,
    Field,
    Fields,
    fields_of,
    last_part,
    named_values,
    parent_of,
)

_FORM = re.compile(r"\(([^()]*)\)(?:\s*->\s*\(([^()]*)\))?")


@dataclass(frozen=True, slots=True)
class Signature:
    arguments: Fields
    answer: Fields

    @classmethod
    def of(cls, tool: Json) -> Self:
        return cls(fields_of(tool.get("inputSchema")), fields_of(tool.get("outputSchema")))

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _FORM.fullmatch(text.strip())):
            raise ValueError("a signature looks like (name: string, count: number = 10)")
        return cls(_parsed(match[1]), _parsed(match[2] or ""))

    def text(self, *, with_answer: bool) -> str:
        return _printed(self.arguments) + (f" -> {_printed(self.answer)}" if with_answer and self.answer else "")

    def changed_arguments(self, now: "Signature") -> Iterator[str]:
        """Clauses for each way in which a call that was right for this signature could mean something else now."""
        for name, field in now.arguments.items():
            if known := self.arguments.get(name):
                if not field.covers(known):
                    yield f"its argument {name} has another type"
                elif field.default != known.default:
                    yield f"its argument {name} has another default"
            elif not name.endswith("[]") and parent_of(name) in ("", *self.arguments):
                if field.required:
                    yield f"it requires a new argument, {name}"
                elif field.default:
                    yield f"it has a new argument, {name}, which is {field.default} unless it is given"

    def changed_answer(self, now: "Signature", record_fields: Collection[str]) -> Iterator[str]:
        """A server that describes no answer is judged by what it does answer."""
        if not (self.answer and now.answer):
            return
        for name, known in self.answer.items():
            if name not in now.answer or not known.covers(now.answer[name]):
                yield f"its answer no longer has {name} in the same form"
        records = {parent_of(name) for name in self.answer if last_part(name) in record_fields}
        for name in sorted(now.answer.keys() - self.answer.keys()):
            if parent_of(name) in records and last_part(name) not in record_fields:
                yield f"its records have a new field, {name}, which an undo would lose"

    def unfamiliar(self, now: "Signature", arguments: Json, *, writes: bool) -> Iterator[str]:
        """Clauses for the arguments of one call that don't mean to the server what they mean to the recipe."""
        for name, value in named_values(arguments, ""):
            known, field = self.arguments.get(name), now.arguments.get(name)
            if field and not known:
                yield f"{name}, which the recipe doesn't know"
            elif field and known and field.takes(value) and not known.takes(value):
                yield f"a value of {name} that the recipe doesn't know"
            elif known and not field and writes:
                yield f"{name}, which this server doesn't take"


def _implied(name: str) -> Field:
    """What a field's parent must be."""
    return Field(frozenset(["array" if name.endswith("[]") else "object"]))


def _printed(fields: Fields) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[%,()|=]", lambda match: quote(match[0], safe=""), text)

    implied = {parent_of(name): _implied(name) for name in fields}
    entries = [
        f"{name}: {' | '.join(map(escaped, sorted(field.types))) or 'any'}"
        + (f" = {escaped(field.default)}" if field.default else "")
        for name, field in fields.items()
        if implied.get(name) != replace(field, required=False)
    ]
    return f"({', '.join(entries)})"


def _parsed(text: str) -> Fields:
    fields: dict[str, Field] = {}
    for entry in filter(None, map(str.strip, text.split(","))):
        name, _, rest = map(str.strip, entry.partition(":"))
        listed, _, default = map(str.strip, rest.partition("="))
        types = {unquote(one.strip()) for one in listed.split("|")} - {"any"}
        try:
            for value in types - set(TYPE_NAMES.values()):
                json.loads(value)
        except (ValueError, RecursionError):
            known = ", ".join(dict.fromkeys(TYPE_NAMES.values()))
            raise ValueError(f"the type of {name[:80]} must be {known}, any, or a value in JSON") from None
        fields[name] = Field(frozenset(types), unquote(default) or None)
        for _ in range(DEEPEST):
            if parent_of(name):
                fields.setdefault(parent_of(name), _implied(name))
                name = parent_of(name)
    return fields
