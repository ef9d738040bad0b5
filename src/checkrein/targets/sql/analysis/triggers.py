"""What a trigger of the application's writes, as far as its text shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from checkrein.targets.sql.analysis.clauses import Tokens, Write, items_of, writes_in
from checkrein.targets.sql.analysis.expressions import is_volatile, reads_other_rows
from checkrein.targets.sql.lexing import Lexer, Token

_BEFORE_A_STATEMENT = (";", "declare", "begin", "then", "else", "loop")
_CALLS = ("perform", "execute", "call")
_COMPARISONS = ("=", "<", ">", "is")
_LOGINS = ("current_user", "session_user")
_ROWS = ("new", "old")
_AROUND_A_VERSION = (*_ROWS, "coalesce", "ifnull", "(", ")", ",", ".")


@dataclass(frozen=True, slots=True)
class Trigger:
    events: frozenset[str]
    writes: tuple[Write, ...]
    fills: frozenset[str]
    """The columns of its own table to which it gives a volatile value, in lower case."""
    stamps: frozenset[str]
    """Those that it fills or counts up on any update. One that it fills once or for some value is data."""
    hides_writes: bool
    """It calls a procedure or builds a statement, so it may write more than `writes`."""
    tokens: Tokens


@lru_cache(maxsize=1024)
def read_trigger(lexer: Lexer, table: str, definition: str, body: str = "") -> Trigger:
    """`definition` is the CREATE TRIGGER statement, and `body` the source of its function, if it has one."""
    head, after = items_of(lexer.tokens(definition), ("on",))
    events = {token.keyword for item in head for token in item} & {"insert", "update", "delete"}
    tokens = [*after, *lexer.tokens(body)]
    is_stamping = "update" in events and not _tests_a_value(tokens)
    on_update = list(_on_update(tokens)) if is_stamping else []
    return Trigger(
        frozenset(map(str, events)),
        tuple(writes_in(tokens)),
        _filled(table, tokens),
        _filled(table, on_update).difference(_kept_if_set(tokens)).union(_versions(table, on_update)),
        any(one.keyword in _CALLS and called.keyword != "pg_notify" for one, called in pairwise(tokens[len(after) :])),
        tuple(tokens),
    )


def _filled(table: str, tokens: Tokens) -> frozenset[str]:
    updated = (
        str(name)
        for write in writes_in(tokens)
        if write.verb == "update" and write.table == table.lower()
        for name, value in write.values or ()
        if is_volatile(value) and not reads_other_rows(value, joins=write.joins)
    )
    return frozenset((*updated, *_assigned_to_new(tokens)))


def is_to_its_own_row(write: Write) -> bool:
    """Of a write to the trigger's own table: it has a condition such as `id = NEW.id`."""
    words = [token.content.lower() for token in items_of(write.rest, ("where",))[1]]
    return any(words[n + 1 : n + 5] in (["=", row, ".", name] for row in _ROWS) for n, name in enumerate(words))


def _versions(table: str, tokens: Tokens) -> Iterator[str]:
    """As in `NEW.version := OLD.version + 1`."""
    assigned = [
        (str(name), value)
        for write in writes_in(tokens)
        if write.verb == "update" and write.table == table.lower() and is_to_its_own_row(write)
        for name, value in write.values or ()
    ]
    assigned += [(to[2].content.lower(), value) for to, value in assignments_in(tokens) if _is_of_new(to)]
    for name, value in assigned:
        words = [one.content.lower() for one in value if one.keyword not in _AROUND_A_VERSION]
        if words in ([name, "+", "1"], [name, "0", "+", "1"]):
            yield name


def assignments_in(tokens: Tokens) -> Iterator[tuple[Tokens, Tokens]]:
    """What stands before and after the first `=` of each statement."""
    for position, token in enumerate(tokens):
        if token.keyword in _BEFORE_A_STATEMENT:
            statement = items_of(tokens[position + 1 :], _BEFORE_A_STATEMENT)[0][0]
            if equals := next((n for n, one in enumerate(statement) if one.source == "="), None):
                yield statement[:equals], statement[equals + 1 :]


def _is_of_new(to: Tokens) -> bool:
    return to[0].keyword == "new" and len(to) > 2


def _on_update(tokens: Tokens) -> Iterator[Token]:
    """Without the branches for `TG_OP = 'INSERT'`."""
    is_for_inserts = False
    for position, token in enumerate(tokens):
        if token.keyword in ("if", "elsif") and not is_for_inserts:
            condition = [one.content.lower() for one in _condition_at(tokens, position) if one.source not in "()"]
            is_for_inserts = condition == ["tg_op", "=", "insert"]
        elif token.keyword in ("elsif", "else", "end"):
            is_for_inserts = False
        if not is_for_inserts:
            yield token


def _kept_if_set(tokens: Tokens) -> Iterator[str]:
    """As in `NEW.token := coalesce(NEW.token, gen_random_uuid())`."""
    for position, token in enumerate(tokens):
        if token.keyword in ("coalesce", "ifnull"):
            first = items_of(tokens[position + 2 :])[0][0]
            yield from (name.content.lower() for name in first[-1:] if name.kind in ("word", "quoted"))


def _assigned_to_new(tokens: Tokens) -> Iterator[str]:
    """PL/pgSQL's `NEW.updated_at := now()`, also by way of a variable, and the extension moddatetime."""
    variables = set(_LOGINS)
    for position, token in enumerate(tokens):
        if token.keyword == "moddatetime":
            yield from (
                argument.content.lower() for argument in tokens[position : position + 3] if argument.kind == "text"
            )
    for to, value in assignments_in(tokens):
        is_fresh = is_volatile(value) or any(one.keyword in variables for one in value)
        if is_fresh and not reads_other_rows(value, joins=False):
            if _is_of_new(to):
                yield to[2].content.lower()
            elif to[-1].source == ":":
                variables.add(to[0].content.lower())


def _tests_a_value(tokens: Tokens) -> bool:
    """A condition asks more of the new row than whether it differs from the old."""
    for position, token in enumerate(tokens):
        condition = _condition_at(tokens, position) if token.keyword in ("if", "elsif", "when") else ()
        words = [one.keyword for one in condition if one.keyword != "not"]
        has_value = any(one.kind in ("text", "number") or one.keyword in ("true", "false") for one in condition)
        compares = "old" in words and any(word in _COMPARISONS and after != "null" for word, after in pairwise(words))
        if "new" in words and (has_value or not compares):
            return True
    return False


def _condition_at(tokens: Tokens, position: int) -> Tokens:
    items, _ = items_of(tokens[position + 1 :], (";", "then", "begin", "execute"))
    return [one for item in items for one in item]
