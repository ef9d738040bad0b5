"""Applies the shipped rules of `rules.toml` to a simple command."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from checkrein.hooks.shell.command import Command, Word
from checkrein.hooks.shell.places import Places, resolved, written_by
from checkrein.hooks.shell.programs import arguments_of, matches

Decision = Literal["allow", "ask", "deny"]
_Test = Literal["command", "writes outside", "names own file", "cleans hooks", "statements", "runs output"]

_MOST_OF_A_SQL_FILE = 1_000_000
_SQL_THAT_IS_NOT_RUN = re.compile(r"'[^']*'|--\s[^\n]*|/\*.*?\*/", re.DOTALL)


class ShippedRule(msgspec.Struct, forbid_unknown_fields=True):
    decision: Literal["ask", "deny"]
    reason: str
    commands: list[str] = []
    unless: list[str] = []
    test: Literal["command", "writes outside", "names own file", "cleans hooks", "statements", "runs output"] = (
        "command"
    )
    statements: str = ""
    readers: list[str] = []


class Finding(NamedTuple):
    decision: Literal["ask", "deny"]
    reason: str


@cache
def shipped_rules() -> dict[str, ShippedRule]:
    document = tomllib.loads(files(__package__).joinpath("rules.toml").read_text())
    return msgspec.convert(document, dict[str, ShippedRule])


def judge(command: Command, places: Places, overrides: Mapping[str, Decision]) -> Finding | None:
    """The strictest of the rules that it meets."""
    findings = (
        finding(name, overrides, subject)
        for name, rule in shipped_rules().items()
        if (subject := next(_subjects(rule, command, places), None))
    )
    return max(filter(None, findings), key=lambda found: found.decision == "deny", default=None)


def finding(name: str, overrides: Mapping[str, Decision], subject: object) -> Finding | None:
    rule = shipped_rules()[name]
    decision = overrides.get(name, rule.decision)
    reason = f"{rule.reason.format(subject=str(subject)[:200])} (the shipped rule {name})."
    return None if decision == "allow" else Finding(decision, reason)


def _subjects(rule: ShippedRule, command: Command, places: Places) -> Iterator[object]:
    """What to name in the rule's reason, if the command meets it."""
    match rule.test:
        case "writes outside":
            outside = (path for path, _ in written_by(command) if places.is_outside(path))
            yield from (f"files under {path.parent}" if path.name in ("**", "{}") else path for path in outside)
        case "names own file":
            yield from filter(None, _own_files(command, places, rule.readers))
        case "cleans hooks" if _is_named(rule, command):
            yield from _cleaned_hooks(command, places)
        case "runs output":
            yield from (source.program for source in command.runs_output_of if _is_named(rule, source))
        case "statements" if _is_named(rule, command) and not _opens_a_kept_file(command, places):
            texts = (_SQL_THAT_IS_NOT_RUN.sub(" ", text) for text in _statements(command))
            if any(re.search(rule.statements, text, re.IGNORECASE | re.VERBOSE) for text in texts):
                yield command.program
        case "command" if _is_named(rule, command):
            yield command.program


def _is_named(rule: ShippedRule, command: Command) -> bool:
    return _is_any(rule.commands, command) and not _is_any(rule.unless, command)


def _is_any(patterns: list[str], command: Command) -> bool:
    return any(matches(pattern, command) for pattern in patterns)


def _own_files(command: Command, places: Places, readers: list[str]) -> Iterator[Path | None]:
    for path, removed in written_by(command):
        yield places.own_file_at(path) or (places.own_file_under(path) if removed else None)
    only_reads = _is_any(readers, command)
    for word in (*command.words[1:], *command.inputs):
        if word.known and len(word.text) < 1024 and (named := command.path(word)):
            file = places.own_file_at(resolved(named))
            # Settings may be looked at. The key and the store may not.
            if file and not (only_reads and (file in places.hooks or file.suffix == ".toml")):
                yield file


def _cleaned_hooks(command: Command, places: Places) -> Iterator[Path]:
    """`git clean` reaches the paths that it names, or else its folder. A stash may reach the whole repository."""
    arguments = arguments_of(command)
    action, *named = arguments.operands
    folder = command.path(arguments.value("-C") or Word("."))
    reached = [places.workspace]
    # The value of `-e` is sorted among the operands, and isn't a path to clean.
    are_paths = not arguments.has("-e") and all(word.known and word.text[:1] != ":" for word in named)
    if action.text == "clean" and folder and are_paths:
        reached = [resolved(str(Path(folder, word.text))) for word in named or [Word(".")]]
    return (file for path in reached if not command.elsewhere for file in places.installed_hooks_under(path))


def _opens_a_kept_file(command: Command, places: Places) -> bool:
    """A database that is a file in the workspace is undone like any other."""
    if command.program not in ("sqlite3", "duckdb") or command.elsewhere:
        return False
    path = command.path(next(iter(arguments_of(command).operands), Word("")))
    return path is None or not places.is_outside(resolved(path))


def _statements(command: Command) -> Iterator[str]:
    for source in (command, *command.piped_from):
        for word in (*source.words[1:], *source.inputs):
            yield re.sub(r"^(--\w+=|-[ce])", "", word.text)
            path = source.path(word.after(word.text.find("=") + 1)) if word.text.endswith(".sql") else None
            with suppress(OSError):
                if path and Path(path).is_file():
                    with Path(path).open(errors="replace") as file:
                        yield file.read(_MOST_OF_A_SQL_FILE)
