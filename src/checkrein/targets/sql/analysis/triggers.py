"""What a trigger of the application's writes, as far as its text shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from checkrein.targets.sql.analysis.clauses import Tokens, Write, items_of, writes_in
from checkrein.targets.sql.analysis.expressions import is_volatile, reads_other_rows
from checkrein.targets.sql.lexing import Lexer

_BEFORE_A_STATEMENT = (";", "declare", "begin", "then", "else", "loop")
_CALLS = ("perform", "execute", "call")
_LOGINS = ("current_user", "session_user")


@dataclass(frozen=True, slots=True)
class Trigger:
    events: frozenset[str]
    writes: tuple[Write, ...]
    fills: frozenset[str]
    """The columns of its own table to which it gives a volatile value, in lower case."""
    is_selective: bool
    """It tests a column for some value, so a column that it fills, such as `shipped_at`, is data and no mere stamp."""
    hides_writes: bool
    """It calls a procedure or builds a statement, so it may write more than `writes`."""


@lru_cache(maxsize=1024)
def read_trigger(lexer: Lexer, table: str, definition: str, body: str = "") -> Trigger:
    """`definition` is the CREATE TRIGGER statement, and `body` the source of its function, if it has one."""
    head, after = items_of(lexer.tokens(definition), ("on",))
    events = {token.keyword for item in head for token in item} & {"insert", "update", "delete"}
    tokens = [*after, *lexer.tokens(body)]
    writes = tuple(writes_in(tokens))
    fills = {
        name
        for write in writes
        if write.verb == "update" and write.table == table.lower()
        for name, value in write.values or ()
        if is_volatile(value) and not reads_other_rows(value, joins=write.joins)
    }
    return Trigger(
        frozenset(map(str, events)),
        writes,
        frozenset(map(str, fills.union(_assigned_to_new(tokens)))),
        _tests_a_value(tokens),
        any(one.keyword in _CALLS and called.keyword != "pg_notify" for one, called in pairwise(tokens[len(after) :])),
    )


def _assigned_to_new(tokens: Tokens) -> Iterator[str]:
    """PL/pgSQL's `NEW.updated_at := now()`, also by way of a variable, and the extension moddatetime."""
    variables = set(_LOGINS)
    for position, token in enumerate(tokens):
        if token.keyword == "moddatetime":
            yield from (
                argument.content.lower() for argument in tokens[position : position + 3] if argument.kind == "text"
            )
        if token.keyword not in _BEFORE_A_STATEMENT:
            continue
        statement = items_of(tokens[position + 1 :], _BEFORE_A_STATEMENT)[0][0]
        equals = next((n for n, one in enumerate(statement) if one.source == "="), None)
        if not equals:
            continue
        value = statement[equals + 1 :]
        is_new = statement[0].keyword == "new" and equals > 2
        is_fresh = is_volatile(value) or any(one.keyword in variables for one in value)
        if is_fresh and not reads_other_rows(value, joins=False):
            if is_new:
                yield statement[2].content.lower()
            elif statement[equals - 1].source == ":":
                variables.add(statement[0].content.lower())


def _tests_a_value(tokens: Tokens) -> bool:
    for position, token in enumerate(tokens):
        if token.keyword in ("if", "elsif", "when"):
            items, _ = items_of(tokens[position + 1 :], (";", "then", "begin", "execute"))
            condition = [one for item in items for one in item]
            has_value = any(one.kind in ("text", "number") or one.keyword in ("true", "false") for one in condition)
            if has_value and any(one.keyword == "new" for one in condition):
                return True
    return False
