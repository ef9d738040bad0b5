"""Finds the writes in a statement or a trigger: which table each is to, and what it assigns to which column.

It reads only as much of the grammar as that takes. The database decides what is valid, and what an agent may touch.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from checkrein.targets.sql.lexing import Token

Tokens = Sequence[Token]
Verb = Literal["insert", "update", "delete"]

_NESTING = {"(": 1, "[": 1, "case": 1, ")": -1, "]": -1, "end": -1}
_AFTER_A_LIST = frozenset(
    ("from", "where", "returning", "order", "group", "limit", "on", "when", "union", "except", "intersect")
)
_BEFORE_A_SOURCE = ("(", "values", "select", "default", "with", "table")


@dataclass(slots=True)
class Write:
    verb: Verb
    table: str
    """In lower case, without its schema."""
    schema: str | None = None
    rest: Tokens = ()
    """What follows the table's name, or the verb where the table was named earlier."""
    is_outermost: bool = False
    """The statement begins with it."""
    replaces: bool = False
    values: list[tuple[str | int, Tokens]] | None = field(default_factory=list)
    """Each column, by name or by position, with an expression for it. None if they can't be paired."""
    joins: bool = False
    """Its expressions can name the columns of other rows."""


def writes_in(tokens: Tokens) -> Iterator[Write]:
    """Also those in a CTE, the branches of a MERGE, and an upsert's update."""
    words = [token.keyword for token in tokens] + [None] * 4
    named: tuple[str | None, str] = None, ""
    merging = False
    for position, word in enumerate(words):
        if word not in ("insert", "replace", "update", "delete", "merge") or words[position - 1] in ("or", "for", "."):
            continue
        at = position + (3 if words[position + 1] == "or" else 1)
        is_branch = words[position - 1] in ("then", "do") and (
            words[at] == "set" if word == "update" else merging and words[at] not in ("into", "from")
        )
        if not is_branch:
            if word != "update" and words[at] != ("from" if word == "delete" else "into"):
                continue
            named, at = _name_at(tokens, at + (word != "update"))
            merging = word == "merge"
        if word != "merge":
            verb: Verb = "update" if word == "update" else "delete" if word == "delete" else "insert"
            write = Write(verb, named[1], named[0], _to_the_end(tokens[at:]), position == 0, joins=merging)
            write.replaces = word == "replace" or words[position + 1 : position + 3] == ["or", "replace"]
            if verb == "delete" or (_read_update(write) if verb == "update" else _read_insert(write)):
                yield write


def items_of(tokens: Tokens, stops: Collection[str] = ()) -> tuple[list[Tokens], Tokens]:
    """The comma-separated items up to a closing parenthesis or one of `stops`, and what is left."""
    items, start, depth, end = [], 0, 0, len(tokens)
    for position, token in enumerate(tokens):
        word = token.keyword or ""
        if depth == 0 and (word == ")" or (word in stops and tokens[position - 1].keyword != "distinct")):
            end = position
            break
        depth = max(depth + _NESTING.get(word, 0), 0)
        if depth == 0 and word == ",":
            items.append(tokens[start:position])
            start = position + 1
    return [*items, tokens[start:end]], tokens[end:]


def _first(tokens: Tokens) -> str | None:
    return tokens[0].keyword if tokens else None


def _name_at(tokens: Tokens, at: int) -> tuple[tuple[str | None, str], int]:
    at += _first(tokens[at : at + 1]) == "only"
    wrapped = _first(tokens[at : at + 1]) == "("
    parts = [token.content.lower() for token in tokens[at + wrapped : at + wrapped + 1]] or [""]
    at += wrapped + 1
    while _first(tokens[at : at + 1]) == "." and at + 1 < len(tokens):
        parts.append(tokens[at + 1].content.lower())
        at += 2
    return (parts[-2] if len(parts) > 1 else None, parts[-1]), at + wrapped


def _to_the_end(tokens: Tokens) -> Tokens:
    return tokens[: len(tokens) - len(items_of(tokens, (";",))[1])]


def _read_update(write: Write) -> bool:
    """False for the word in another use, such as FOR NO KEY UPDATE."""
    start = next((n for n, token in enumerate(write.rest[:8]) if token.keyword == "set"), None)
    if start is None:
        return False
    assignments, after = items_of(write.rest[start + 1 :], _AFTER_A_LIST)
    write.joins = write.joins or _first(after) == "from"
    write.values = []
    for assignment in filter(None, assignments):
        equals = next((n for n, token in enumerate(assignment) if token.source == "="), 0)
        names, expression = [assignment[:1]], assignment[equals + 1 :]
        expressions = [expression]
        if _first(assignment) == "(":
            names, expressions = items_of(assignment[1:])[0], items_of(expression[1:])[0]
            if _first(expression) != "(" or _first(expression[1:]) == "select" or len(names) != len(expressions):
                expressions = [expression] * len(names)
        write.values += [(name[0].content.lower(), one) for name, one in zip(names, expressions, strict=True) if name]
    return True


def _read_insert(write: Write) -> bool:
    rest = items_of(write.rest, _BEFORE_A_SOURCE)[1]
    names: list[str] = []
    if _first(rest) == "(" and _first(rest[1:]) not in _BEFORE_A_SOURCE:
        listed, rest = items_of(rest[1:])
        names, rest = [name[0].content.lower() for name in listed if name], items_of(rest[1:], _BEFORE_A_SOURCE)[1]
    if _first(rest) == "default":
        return True
    rows, after = items_of(rest[1:], _AFTER_A_LIST)
    if _first(rest) == "values":
        cells = [items_of(row[1:])[0] for row in rows]
    else:
        write.joins = write.joins or _first(after) == "from"
        is_plain = _first(rest) == "select" and _first(after) not in ("union", "except", "intersect")
        cells = [rows] if is_plain and not any(one and one[-1].source == "*" for one in rows) else []
    if cells and all(len(row) == len(names) or not names for row in cells):
        write.values = [(names[n] if names else n, cell) for row in cells for n, cell in enumerate(row)]
    else:
        write.values, write.joins = [(name, rest) for name in names] or None, True
    return True
