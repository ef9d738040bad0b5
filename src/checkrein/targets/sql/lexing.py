"""Splits SQL into tokens, by each engine's own rules for quotes and comments. Nothing here parses it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from checkrein.errors import BadInput, Refused
from checkrein.journal.masking import MASK

WRITES = ("insert", "update", "delete", "merge", "replace", "with")
READS = ("select", "values", "table", "with", "(")

_COMMON = r"(?P<number>\.?\d[\w.]*)|(?P<word>[A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]*)|(?P<mark>\S)"
_SHORTEST_HIDDEN_IN_PROSE = 4


class Token(NamedTuple):
    kind: str
    """`comment`, `text`, `quoted` (a name), `number`, `word` or `mark`."""
    source: str
    start: int

    @property
    def content(self) -> str:
        """Without its quotes."""
        if self.kind not in ("text", "quoted"):
            return self.source
        quote = self.source[-1]
        if quote == "$":
            return self.source.split("$", 2)[2].rsplit("$", 2)[0]
        return self.source.lstrip("eE")[1:-1].replace(quote * 2, quote)

    @property
    def keyword(self) -> str | None:
        return self.source.lower() if self.kind in ("word", "mark") else None


class Lexer:
    def __init__(self, pattern: str, *, literals: Sequence[str]) -> None:
        self._pattern = re.compile(f"{pattern}|{_COMMON}", re.DOTALL | re.ASCII)
        self._literals = literals

    def tokens(self, sql: str) -> list[Token]:
        return [token for token in self._scan(sql) if token.kind != "comment"]

    def one_statement(self, sql: str, allowed: Sequence[str]) -> str:
        """Without its closing semicolon. The database refuses the same things, less helpfully."""
        if "\0" in sql:
            raise BadInput("sql can't hold a NUL character.")
        tokens = self.tokens(sql)
        while tokens and tokens[-1].source == ";":
            tokens.pop()
        if not tokens:
            raise BadInput("sql holds no statement.")
        first = tokens[0].keyword
        if first not in allowed:
            advice = "Use execute_sql." if first in WRITES else "Use query_sql." if first in READS else "Ask a person."
            wanted = "INSERT, UPDATE, DELETE or MERGE" if allowed is WRITES else "SELECT"
            raise Refused("not_allowed", f"This tool runs only {wanted}, not {tokens[0].source[:20]}. {advice}")
        if any(token.source == ";" for token in tokens):
            raise Refused("not_allowed", "sql holds several statements. Send one at a time.")
        return sql[: tokens[-1].start + len(tokens[-1].source)]

    def concealer(self, sql: str, harmless: set[str]) -> Callable[[str], str]:
        """Hides the statement's literals and comments, in it and in any text that repeats them."""
        hidden = [one for one in self._scan(sql) if one.kind in self._literals and one.content not in harmless]
        pieces, end = [], 0
        for token in hidden:
            pieces += [sql[end : token.start], f"'{MASK}'" if token.kind == "text" else MASK]
            end = token.start + len(token.source)
        shown = "".join([*pieces, sql[end:]])
        contents = {token.content for token in hidden if len(token.content) >= _SHORTEST_HIDDEN_IN_PROSE}

        def conceal(text: str) -> str:
            if text == sql:
                return shown
            for content in sorted(contents, key=len, reverse=True):
                text = text.replace(content, MASK)
            return text

        return conceal

    def _scan(self, sql: str) -> Iterator[Token]:
        return (Token(match.lastgroup or "", match[0], match.start()) for match in self._pattern.finditer(sql))


POSTGRESQL = Lexer(
    r"""(?P<comment>--[^\n\r]*|/\*.*?(?:\*/|\Z))|(?P<quoted>"(?:[^"]|"")*+"?)"""
    r"""|(?P<text>[eE]'(?:[^'\\]|\\.|'')*+'?|'(?:[^']|'')*+'?|\$(?P<tag>(?:[A-Za-z_]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z))""",
    literals=("text", "number", "comment", "quoted"),  # A value may be put in double quotes by mistake.
)
SQLITE = Lexer(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))|(?P<text>'(?:[^']|'')*+'?)"""
    r"""|(?P<quoted>"(?:[^"]|"")*+"?|`(?:[^`]|``)*+`?|\[[^\]]*+\]?)""",
    literals=("text", "number", "comment", "quoted"),  # SQLite takes an unknown "name" for text.
)


def parenthesised(tokens: Sequence[Token]) -> list[list[Token]]:
    """The comma-separated items inside the first pair of parentheses."""
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth -= token.source == ")"
        if depth == 0 and token.source == ")":
            break
        if depth == 1 and token.source == ",":
            items.append([])
        elif depth:
            items[-1].append(token)
        depth += token.source == "("
    return items


def source_of(sql: str, tokens: Sequence[Token]) -> str:
    return sql[tokens[0].start : tokens[-1].start + len(tokens[-1].source)]
