"""The value of a word in the syntax tree, as far as it can be known without running anything."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from tree_sitter import Node

from checkrein.hooks.shell.command import Command, Word, joined
from checkrein.hooks.shell.syntax import text_of

_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-?=][^}]*)?\}")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_SEPARATORS = re.compile(r"[;&|\n(){}`]+|\b(?:then|do|else|if|while)\s")
_TILDE = re.compile(r"~[\w.-]*(?=/|$)")

Substitute = Callable[[Node], Sequence[Command]]
"""Takes note of the commands inside an expansion, and returns them."""


def value_of(node: Node, variables: Mapping[str, str], substitute: Substitute) -> Word:
    word = _unquoted(node, variables, substitute)
    if tilde := _TILDE.match(text_of(node)):
        home = variables.get("HOME") if tilde[0] == "~" else os.path.expanduser(tilde[0])
        return joined([Word(home) if home else Word("~", 0), word.after(tilde.end())])
    return word


def fields_of(node: Node, word: Word) -> list[Word]:
    """An unquoted variable splits at its spaces, and `{a,b}` makes a word of each."""
    if word.known and _VARIABLE.fullmatch(text_of(node)):
        return [Word(field) for field in word.text.split()]
    has_braces = word.known and any(child.text == b"{" for child in node.children)
    if has_braces and (braces := _BRACES.search(word.text)):
        return [Word(word.text[: braces.start()] + one + word.text[braces.end() :]) for one in braces[1].split(",")]
    return [word]


def guessed_commands(text: str, home: str) -> Iterator[list[Word]]:
    """For text that the grammar can't read: it is cut at everything that might separate commands."""
    for piece in _SEPARATORS.split(re.sub(r"(?<=\s)~(?=[/\s]|$)|\$HOME\b", lambda _: home, text)):
        if words := [Word(word.strip("'\""), 0 if "$" in word else None) for word in piece.split()]:
            yield words


def _unquoted(node: Node, variables: Mapping[str, str], substitute: Substitute) -> Word:
    text = text_of(node)
    match node.type:
        case "raw_string":
            return Word(text[1:-1])
        case "ansi_c_string":
            return Word(text[2:-1].encode("ascii", "backslashreplace").decode("unicode_escape", "replace"))
        case "string":
            return _double_quoted(node, variables, substitute)
        case "concatenation" | "command_name" | "translated_string" | "variable_assignment":
            return joined(_unquoted(child, variables, substitute) for child in node.children)
        case _ if not node.children:
            return Word(re.sub(r"\\(.)", r"\1", text.lstrip("\n")))
    made_by = tuple(substitute(node))
    name = "PWD" if text in ("$(pwd)", "`pwd`") else (found := _VARIABLE.fullmatch(text)) and (found[1] or found[2])
    return Word(variables[name]) if name and name in variables else Word(text, 0, made_by)


def _double_quoted(node: Node, variables: Mapping[str, str], substitute: Substitute) -> Word:
    source, parts, position = node.text or b"", list[Word](), 1

    def literal(end: int) -> Word:
        return Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", source[position:end].decode(errors="replace")))

    for child in node.named_children:
        if child.type != "string_content":
            parts += [literal(child.start_byte - node.start_byte), _unquoted(child, variables, substitute)]
            position = child.end_byte - node.start_byte
    return joined([*parts, literal(-1)])
