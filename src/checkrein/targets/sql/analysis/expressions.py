"""Whether an expression gives another value each time, and whether it depends on other rows."""

from itertools import pairwise

from checkrein.targets.sql.analysis.clauses import Tokens

_CLOCK_WORDS = frozenset(("current_timestamp", "current_date", "current_time", "localtime", "localtimestamp"))
_FUNCTIONS = frozenset(
    (
        *("now", "clock_timestamp", "statement_timestamp", "transaction_timestamp", "timeofday"),
        *("random", "random_normal", "randomblob", "gen_random_uuid", "gen_random_bytes", "gen_salt"),
        *("uuidv4", "uuidv7", "uuid_generate_v1", "uuid_generate_v1mc", "uuid_generate_v4", "uuid_generate_v7"),
        *("nextval", "currval", "lastval", "last_insert_rowid", "txid_current", "pg_current_xact_id"),
    )
)
_CLOCKS_WITHOUT_ARGUMENTS = frozenset(("date", "time", "datetime", "julianday", "unixepoch"))
_NO_MOMENT = ("()", "('subsec'", "('subsecond'")
_SYNTAX = _CLOCK_WORDS | {
    *("interval", "date", "time", "timestamp", "timestamptz", "at", "zone", "with", "without", "precision", "varying"),
    *("as", "from", "epoch", "year", "month", "day", "days", "hour", "minute", "second"),
    *("case", "when", "then", "else", "end", "and", "or", "not", "is", "null", "true", "false", "default", "array"),
}


def is_volatile(expression: Tokens) -> bool:
    """It reads a clock, a sequence or a random source."""
    words, sources = [token.keyword for token in expression], [token.source.lower() for token in expression]
    return any(
        token.keyword in _CLOCK_WORDS
        or (token.keyword in _FUNCTIONS and words[n + 1 : n + 2] == ["("])
        or (token.keyword in _CLOCKS_WITHOUT_ARGUMENTS and "".join(sources[n + 1 : n + 3]) in _NO_MOMENT)
        or (token.keyword == "strftime" and words[n + 3 : n + 4] == [")"])
        or (token.kind in ("text", "quoted") and token.content.lower() == "now" and len(expression) > 1)
        for n, token in enumerate(expression)
    )


def reads_other_rows(expression: Tokens, *, joins: bool) -> bool:
    """With `joins`, any name may be another row's column."""
    words = [None, *(token.keyword for token in expression), None]
    return any(
        word in ("select", "table")
        or (joins and token.kind in ("word", "quoted") and word not in _SYNTAX and _is_a_column(before, after))
        for token, before, word, after in zip(expression, words, words[1:], words[2:], strict=False)
    )


def other_calls(expression: Tokens) -> set[str]:
    """The functions that it calls, apart from the clocks, sequences and random sources."""
    return {token.content.lower() for token, following in pairwise(expression) if following.source == "("} - _FUNCTIONS


def is_constant(default: Tokens) -> bool:
    """It calls nothing. The parentheses of a type, as in `::numeric(9, 2)`, aren't a call."""
    words = [None, *(token.keyword for token in default)]
    return not is_volatile(default) and not any(
        token.kind in ("word", "quoted") and following.source == "(" and before not in (":", "character", "bit")
        for before, (token, following) in zip(words, pairwise(default), strict=False)
    )


def _is_a_column(before: str | None, after: str | None) -> bool:
    return before not in (":", "as") and after != "("
