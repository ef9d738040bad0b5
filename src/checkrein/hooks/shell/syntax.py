"""A syntax tree of shell text, from tree-sitter's Bash grammar.

That grammar misreads heredocs and some line ends, often with no error. So those are rewritten to plainer text that
means the same, and the text is parsed again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_MOST_REWRITES = 200
_QUOTED = rb"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""
_HEREDOC_START = re.compile(rb"<<(-?)[ \t]*((?:%s|[^ \t\n;&|<>()'\"\\])+)" % _QUOTED, re.DOTALL)
_REST_OF_LINE = re.compile(rb"(?:[ \t]#[^\n]*|%s|[^\n])*+\n?" % _QUOTED, re.DOTALL)
_SUBSTITUTION_START = re.compile(r"\\.|`((?:\\.|[^`\\])*)`|\$\((?!\()", re.DOTALL)
_ENDS_AT_A_LINE_END = ("command", "declaration_command", "unset_command", "file_redirect", "redirected_statement")


@dataclass(frozen=True, slots=True)
class Heredoc:
    text: str
    expands: bool


@dataclass(frozen=True, slots=True)
class Tree:
    root: Node
    heredocs: dict[str, Heredoc]
    """Each stands in the tree as a redirection from a file of this name."""
    doubtful: bool


def parse(text: str) -> Tree:
    source, heredocs = text.encode(errors="replace"), dict[str, Heredoc]()
    for _ in range(_MOST_REWRITES):
        root = Parser(_BASH).parse(source).root_node
        rewritten = _without_a_heredoc(root, source, heredocs) or _with_plain_line_ends(root, source)
        if rewritten is None:
            return Tree(root, heredocs, root.has_error)
        source = rewritten
    return Tree(root, heredocs, True)


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def substitutions(text: str) -> Iterator[str | None]:
    """The scripts in the `$(…)` and backquotes of text that the grammar leaves whole. None for one with no end."""
    position = 0
    while found := _SUBSTITUTION_START.search(text, position):
        position = found.end()
        if found[1] is not None:
            yield re.sub(r"\\([`\\$])", r"\1", found[1])
        elif found[0] == "$(":
            ends = (position + end.start() for end in re.finditer(r"\)", text[position:]))
            end = next((end for end in islice(ends, 20) if not parse(text[position:end]).doubtful), None)
            yield None if end is None else text[position:end]
            if end is None:
                return
            position = end


def _nodes(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def _without_a_heredoc(root: Node, source: bytes, heredocs: dict[str, Heredoc]) -> bytes | None:
    operators = (node for node in _nodes(root) if node.type in ("<<", "<<-")) if b"<<" in source else ()
    starts = (node for node in operators if node.parent and node.parent.type in ("heredoc_redirect", "ERROR"))
    start = next(filter(None, (_HEREDOC_START.match(source, node.start_byte) for node in starts)), None)
    if start is None or (line := _REST_OF_LINE.match(source, start.end())) is None:
        return None
    delimiter = re.sub(rb"""\\(.)|["']""", rb"\1", start[2])
    last_line = rb"^%s%s" % (b"\t*" if start[1] else b"", re.escape(delimiter))
    rest = source[line.end() :]
    # Bash also lets the `)` of a substitution follow the delimiter.
    end = re.search(last_line + rb"$\n?", rest, re.MULTILINE) or re.search(last_line + rb"(?=\))", rest, re.MULTILINE)
    body, after = (rest[: end.start()], rest[end.end() :]) if end else (rest, b"")
    name = f"/dev/heredoc/{len(heredocs)}"
    heredocs[name] = Heredoc(body.decode(errors="replace"), expands=delimiter == start[2])
    return b"%s<%s %s%s" % (source[: start.start()], name.encode(), line[0], after)


def _with_plain_line_ends(root: Node, source: bytes) -> bytes | None:
    """Ends each command that has swallowed the next line, and joins each word that a backslash splits."""
    edits = {}
    for node in _nodes(root) if b"\n" in source else ():
        if node.type in _ENDS_AT_A_LINE_END:
            parts = [child for child in node.children if child.type != "comment"]
            for left, right in pairwise(parts):
                gap = source[left.end_byte : right.start_byte + 1]
                if gap[:-1] == b"\\\n":
                    edits[left.end_byte] = (2, b"")
                elif b"\n" in gap.replace(b"\\\n", b""):
                    edits[left.end_byte] = (0, b";")
                    break
    for position, (length, replacement) in sorted(edits.items(), reverse=True):
        source = source[:position] + replacement + source[position + length :]
    return source if edits else None
