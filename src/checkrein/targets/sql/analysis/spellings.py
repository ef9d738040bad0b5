"""The ways to write a statement that policy must take as the same."""

from collections.abc import Iterator

from checkrein.targets.sql.analysis.clauses import Tokens, Write, writes_in
from checkrein.targets.sql.lexing import Lexer

_HEADS = {"insert": "insert into", "update": "update", "delete": "delete from"}
_DEFAULT_SCHEMAS = ("public", "main")


def spellings_of(sql: str, lexer: Lexer) -> Iterator[tuple[str, ...]]:
    """The statement without its comments, and each write in it by itself. The texts in one tuple are synonyms."""
    tokens = lexer.tokens(sql)
    whole = _plain(tokens), *([sql] if _plain(tokens).split() == sql.split() else [])
    yield whole
    for write in writes_in(tokens):
        rest = _plain(write.rest)
        as_sent = whole if write.is_outermost else ()
        yield *as_sent, *(f"{_HEADS[write.verb]} {name} {rest}" for name in _names(write))
        if write.replaces:
            yield tuple(f"{_HEADS['delete']} {name}" for name in _names(write))


def _names(write: Write) -> list[str]:
    is_default = write.schema is None or write.schema in _DEFAULT_SCHEMAS
    schemas = _DEFAULT_SCHEMAS if is_default else [write.schema]
    paths = [[write.table]] * is_default + [[schema, write.table] for schema in schemas]
    return [".".join(f"{quote}{part}{quote}" for part in path) for path in paths for quote in ("", '"')]


def _plain(tokens: Tokens) -> str:
    """One space wherever there was any space or comment."""
    pieces, end = [], None
    for token in tokens:
        pieces.append(token.source if end in (None, token.start) else f" {token.source}")
        end = token.start + len(token.source)
    return "".join(pieces)
