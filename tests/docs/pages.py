"""The manual's pages, and the blocks, commands and links in them."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


class Snippet(NamedTuple):
    page: Path
    line: int
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


class Invocation(NamedTuple):
    """One `checkrein` command of a shell line."""

    line: Snippet
    arguments: list[str]
    piped_from: list[str]

    def __str__(self):
        return str(self.line)


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(*languages):
    return [
        Snippet(page, token.map[0] + 1, token.content)
        for page in PAGES
        for token in _tokens(page)
        if token.type == "fence" and token.info in languages
    ]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [address for token in _inline(page) if (address := token.attrGet("href") or token.attrGet("src"))]


def anchors(page):
    """As GitHub makes them."""
    tokens = _tokens(page)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def invocations(language="sh", prompt=""):
    return [
        invocation
        for block in blocks(language)
        for number, text in enumerate(block.text.replace("\\\n", "").splitlines(), block.line + 1)
        if text.startswith(prompt)
        for invocation in _invocations_in(Snippet(block.page, number, text.removeprefix(prompt)))
    ]


def _invocations_in(line):
    lexer = shlex.shlex(line.text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words, piped_from = [], []
    for word in [*lexer, ";"]:
        if word.strip("();<>|&"):
            words.append(word)
            continue
        while words and re.match(r"\w+=", words[0]):
            words.pop(0)
        if words[:1] == ["checkrein"]:
            yield Invocation(line, words[1:], piped_from)
        words, piped_from = [], words if word == "|" else []
