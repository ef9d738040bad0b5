"""Splits SQL into tokens, by each engine's own rules for quotes and comments. Nothing here parses it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from checkrein.errors import BadInput, Refused
from checkrein.redaction import MASK

WRITES = ("insert", "update", "delete", "merge", "replace", "with")
READS = ("select", "values", "table", "with", "(")

_COMMON = r"(?P<number>\.?\d[\w.]*)|(?P<word>[A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]*)|(?P<mark>\S)"
_SHORTEST_HIDDEN_IN_PROSE = 4
_COMMENT_MARKS = re.compile(r"/\*|\*/")
_ADVICE = {
    **dict.fromkeys((*READS, "explain"), "Use query_sql."),
    **dict.fromkeys(WRITES, "Use execute_sql."),
    **dict.fromkeys(
        ("begin", "start", "commit", "end", "rollback", "savepoint", "release"),
        "For a transaction, give execute_sql a list in statements, with no BEGIN or COMMIT.",
    ),
    "truncate": "Use DELETE, which can be undone.",
}
_EXPLAIN_OPTIONS = frozenset(
    ("query", "plan", "verbose", "costs", "format", "text", "json", "yaml", "xml", "on", "off", "true", "false")
)
_NO_WAY = (
    "Nobody can approve it through Checkrein. If it is needed, put the statement in your answer, "
    "for whoever maintains the database to run as a migration."
)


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
    def __init__(self, pattern: str, *, literals: Sequence[str], nests_comments: bool = False) -> None:
        self._pattern = re.compile(f"{pattern}|{_COMMON}", re.DOTALL | re.ASCII)
        self._literals = literals
        self._nests_comments = nests_comments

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
            advice = _ADVICE.get(first or "", _NO_WAY)
            wanted = "INSERT, UPDATE, DELETE or MERGE" if allowed is WRITES else "SELECT"
            raise Refused("not_allowed", f"This tool runs only {wanted}, not {tokens[0].source[:20]}. {advice}")
        if any(token.source == ";" for token in tokens):
            raise Refused(
                "not_allowed", "sql holds several statements. execute_sql takes them as a list, in statements."
            )
        return sql[: tokens[-1].start + len(tokens[-1].source)]

    def explained(self, sql: str) -> tuple[list[str], str] | None:
        """The options and the statement of an EXPLAIN. None if `sql` is something else."""
        tokens = self.tokens(sql)
        if not tokens or tokens[0].keyword != "explain":
            return None
        start = next((n for n, one in enumerate(tokens) if one.keyword in (*WRITES, *READS) and one.source != "("), 0)
        while tokens[start - 1].source == "(":
            start -= 1
        options = [token.source.lower() for token in tokens[1:start] if token.source not in "(),"]
        if start == 0 or not _EXPLAIN_OPTIONS.issuperset(options):
            raise Refused(
                "not_allowed",
                "EXPLAIN takes one SELECT, INSERT, UPDATE, DELETE or MERGE, and only the options VERBOSE, COSTS and "
                "FORMAT. ANALYZE would run the statement: use execute_sql with dry_run to see what a write would do.",
            )
        return options, self.one_statement(sql[tokens[start].start :], (*WRITES, *READS))

    def redactor(self, statements: Sequence[str], harmless: set[str]) -> Callable[[str], str]:
        """Hides the statements' literals and comments, in them and in any text that repeats them."""
        shown, contents = {}, set()
        for sql in statements:
            hidden = [one for one in self._scan(sql) if one.kind in self._literals and one.content not in harmless]
            pieces, end = [], 0
            for token in hidden:
                pieces += [sql[end : token.start], f"'{MASK}'" if token.kind == "text" else MASK]
                end = token.start + len(token.source)
            shown[sql] = "".join([*pieces, sql[end:]])
            contents |= {token.content for token in hidden if len(token.content) >= _SHORTEST_HIDDEN_IN_PROSE}

        def conceal(text: str) -> str:
            if text in shown:
                return shown[text]
            for content in sorted(contents, key=len, reverse=True):
                text = text.replace(content, MASK)
            return text

        return conceal

    def _scan(self, sql: str) -> Iterator[Token]:
        end = 0
        while match := self._pattern.search(sql, end):
            start, end = match.span()
            if self._nests_comments and match.lastgroup == "comment" and sql.startswith("/*", start):
                end = _end_of_nested_comment(sql, start)
            yield Token(match.lastgroup or "", sql[start:end], start)


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARKS.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(sql)


POSTGRESQL = Lexer(
    r"""(?P<comment>--[^\n\r]*|/\*.*?(?:\*/|\Z))|(?P<quoted>"(?:[^"]|"")*+"?)"""
    r"""|(?P<text>[eE]'(?:[^'\\]|\\.|'')*+'?|'(?:[^']|'')*+'?|\$(?P<tag>(?:[A-Za-z_]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z))""",
    literals=("text", "number", "comment", "quoted"),  # A value may be put in double quotes by mistake.
    nests_comments=True,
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
