"""Linters' text in which a finding's place isn't at the start of its own line."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from checkrein.review.linters.diagnostic import Diagnostic, diagnostic
from checkrein.review.linters.levels import as_stated_by, of_grade

_SIGNS = {"x": "error", "×": "error", "✖": "error", "!": "warning", "⚠": "warning", "i": "note", "ℹ": "note"}
_SEMGREP_LEVELS = ("note", "warning", "error", "error")
_ROW = re.compile(r" +(\d{1,9}):\d+ +(?:(error|warning|✖|⚠)  +)?(\S.*)")


def read_layouts(text: str) -> tuple[list[Diagnostic], str]:
    """Also gives the text that is left."""
    found: list[Diagnostic] = []
    for sign, pattern, read in _LAYOUTS:
        if sign in text:
            rest, position = [], 0
            for block in re.finditer(pattern, text, re.MULTILINE):
                found += read(block)
                rest.append(text[position : block.start()])
                position = block.end()
            text = "".join(rest) + text[position:]
    grouped, text = _grouped_by_file(text)
    return found + grouped, text


def _grouped_by_file(text: str) -> tuple[list[Diagnostic], str]:
    """A file's name and then a row for each finding, as ESLint writes by default."""
    found, rest, path = [], [""], None
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if path and (row := _ROW.match(line)):
            # The spaces that align the columns depend on the file's other findings.
            found.append(Diagnostic(path, int(row[1]), None, _SIGNS.get(row[2], row[2]), " ".join(row[3].split())))
        elif line[:1].strip() and _ROW.match(following) and (" " not in line or not rest[-1].strip()):
            path = line.removesuffix(":")
            rest.append(path if " " not in path else "file")
        else:
            rest.append(line)
    return found, "\n".join(rest[1:]) if found else text


def _shellcheck(block: re.Match[str]) -> Iterator[Diagnostic]:
    for rule, level, message in re.findall(r"\^ ?(?:-- )?(SC\d+)(?: \((\w+)\))?: (.*)", block["remarks"]):
        yield diagnostic(block["path"], int(block["line"]), None, level, rule, message)


def _annotation(block: re.Match[str]) -> Iterator[Diagnostic]:
    pairs = (pair.partition("=") for pair in (block["properties"] or "").split(","))
    said = {name.strip(): unquote(value) for name, _, value in pairs}
    title, message = said.get("title", ""), re.sub(r"^\S+:\d+(?::\d+)?: ", "", unquote(block["message"]))
    tool = title.lower().partition(" ")[0]
    line = int(said["line"]) if re.fullmatch("[0-9]{1,9}", said.get("line", "")) else None
    rule = None if tool == "ruff" else title
    yield diagnostic(said.get("file"), line, None, as_stated_by(tool, block["level"]), rule, message)


def _with_sign(block: re.Match[str]) -> Iterator[Diagnostic]:
    line = int(block["line"] or 0)
    yield diagnostic(block["path"], line, None, _SIGNS[block["sign"]], block["rule"], block["message"])


def _bandit(report: re.Match[str]) -> Iterator[Diagnostic]:
    issue = r">> Issue: \[(\w+):\S*\] (.*)\n +Severity: (\w+).*\n(?: .*\n){0,4}? +Location: (.+?):(\d{1,9})(?::\d+)?$"
    for rule, message, grade, path, line in re.findall(issue, report[0], re.MULTILINE):
        yield diagnostic(path, int(line), None, of_grade(grade), rule, message)
    for path, why in re.findall(r"\t(.+?) \((.*)\)", report["skipped"]):
        yield diagnostic(path, None, None, "error", None, why)


def _semgrep(file: re.Match[str]) -> Iterator[Diagnostic]:
    rules = re.split(r"(?m)^ +(❯{0,3})❱ (.*)", file["rules"])[1:]
    for arrows, rule, rest in zip(rules[::3], rules[1::3], rules[2::3], strict=True):
        message = " ".join(re.sub(r"❰❰.*❱❱", "", re.split(r"\d*[┆▶⋮]", rest)[0]).split())
        for match in rest.split("⋮┆"):
            if line := re.search(r"\b(\d{1,9})┆", match):
                yield diagnostic(file["path"], int(line[1]), None, _SEMGREP_LEVELS[len(arrows)], rule, message)


# A sign that the layout may be there, which is quicker to find than the pattern is to compile.
_LAYOUTS: list[tuple[str, str, Callable[[re.Match[str]], Iterator[Diagnostic]]]] = [
    (
        " SC",
        r"^In (?P<path>.{1,1000}) line (?P<line>\d{1,9}):\n.*\n(?P<remarks>(?:\s*+\^.*SC\d.*\n?)+)"
        r"(?:\nDid you mean: ?\n(?:.+\n?)*)?",
        _shellcheck,
    ),
    ("::", r"^::(?P<level>error|warning|notice)(?: (?P<properties>.*?))?::(?P<message>.*)", _annotation),
    (  # Oxlint
        "[",
        r"^  (?P<sign>[x×!⚠]) (?:(?P<rule>\S+\)): )?(?P<message>.*)\n(?: +[|│].*\n){0,20}"
        r" +(?:,-|╭─)\[(?P<path>.+?):(?P<line>\d{1,9}):\d+\]",
        _with_sign,
    ),
    (  # Biome
        "━",
        r"^(?P<path>\S.{0,1000}?)(?::(?P<line>\d{1,9}):\d+)? (?P<rule>[a-z][\w/]*) +(?:FIXABLE +)?━+\n\s*+"
        r"(?P<sign>[×✖!⚠iℹ]) (?P<message>.*)",
        _with_sign,
    ),
    ("Run started:", r"^Run started:.*\n(?s:.*)^Files skipped \(\d+\):(?P<skipped>(?:\n\t.*)*)", _bandit),
    ("❱", r"^    (?P<path>\S.*)\n(?P<rules> +❯{0,3}❱ .*(?:\n(?: {5}.*| +❯{0,3}❱ .*| *$))*)", _semgrep),
    # golangci-lint's heading for a package that doesn't compile. The errors themselves follow it.
    (": : # ", r"^\S+\.go:1: : # \S+.*", lambda _: iter(())),
]
