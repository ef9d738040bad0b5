"""Finds the command inside `sudo`, `timeout`, `xargs` and the like, and the text that `bash -c` or `eval` would run."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, takewhile

from checkrein.hooks.shell.command import Command, Word, joined, line_of
from checkrein.hooks.shell.programs import Wrapper, plain_name, programs, sort_arguments

_MOST_WRAPPERS = 30
_ASSIGNMENT = re.compile(r"\w+=")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_STANDARD_INPUT = ("-", "/dev/stdin")


def unwrap(command: Command) -> list[Word]:
    """Takes the wrappers off the command's words, and returns the scripts that it hands to a shell."""
    for _ in range(_MOST_WRAPPERS if command.words else 0):
        command.forms.append(line_of(command.words))
        name, wrapper = _wrapper_of(command)
        if wrapper is None:
            break
        own = sort_arguments(command.words[len(name.split()) :], wrapper.values, options_first=True)
        inner = own.operands[wrapper.operands :]
        if wrapper.operands:
            inner = sort_arguments(inner, wrapper.values, options_first=True).operands
        inner = list(dropwhile(lambda word: _ASSIGNMENT.match(word.text), inner))
        split = own.value("-S --split-string") if name == "env" else None
        if own.has(wrapper.unless) or not (inner or split):
            break
        if folder := own.value(wrapper.folder):
            command.folder = command.path(folder) if folder.known else None
        command.elsewhere |= wrapper.elsewhere
        if wrapper.script or split:
            return _runs(command, [_spaced(filter(None, [split, *inner]))])
        command.words = _with_piped_paths(command, inner, own.value("-I -J")) if name == "xargs" else inner
    if command.words and command.words[0].text != command.program:
        command.forms.append(line_of([Word(command.program), *command.words[1:]]))
    return _scripts(command)


def started_by_find(command: Command) -> Iterator[list[Word]]:
    """Each `-exec` of a `find`, with the places that it searches in place of `{}`."""
    rest = iter(command.words if command.program == "find" else ())
    for word in rest:
        if word.text in _FIND_ACTIONS:
            inner = takewhile(lambda word: word.text not in (";", "+"), rest)
            yield [path for word in inner for path in (found_by(command) if word.text == "{}" else [word])]


def found_by(find: Command) -> list[Word]:
    """Stand-ins for the paths that a `find` comes upon."""
    words = dropwhile(lambda word: word.text in ("-H", "-L", "-P"), find.words[1:])
    starts = list(takewhile(lambda word: not word.text.startswith(("-", "(", "!")), words)) or [Word(".")]
    return [joined([start, Word("/{}")]) for start in starts]


def _wrapper_of(command: Command) -> tuple[str, Wrapper | None]:
    words = [plain_name(command.program), *(word.text for word in command.words[1:3])]
    names = (" ".join(words[:length]) for length in range(1, len(words) + 1))
    return next(((name, programs().wrappers[name]) for name in names if name in programs().wrappers), ("", None))


def _with_piped_paths(xargs: Command, words: list[Word], placeholder: Word | None) -> list[Word]:
    paths = [path for source in xargs.piped_from if source.program == "find" for path in found_by(source)]
    if placeholder is None or not paths:
        return [*words, *paths]
    return [path for word in words for path in (paths if word.text == placeholder.text else [word])]


def _scripts(command: Command) -> list[Word]:
    name = plain_name(command.program)
    is_shell = name in programs().shells
    if not is_shell and name not in programs().interpreters:
        return []
    inline = "-c" if is_shell else programs().interpreters[name]
    values = "-c" if name == "su" else "-o -O --rcfile" if is_shell else inline
    own = sort_arguments(command.words[1:], values, options_first=name != "su")
    if own.has(inline):
        code = [given] if (given := own.value(inline)) else own.operands[:1]
        scripts = _runs(command, code)
        command.only_wraps &= is_shell
        return scripts if is_shell else []
    if own.operands and own.operands[0].text not in _STANDARD_INPUT and not (is_shell and own.has("-s")):
        command.runs_output_of = own.operands[0].made_by if own.operands[0].text.startswith("<(") else ()
        return []
    command.runs_output_of = [*command.piped_from, *(source for word in command.inputs for source in word.made_by)]
    if not is_shell:
        return []
    echoed = [_spaced(one.words[1:]) for one in command.piped_from if one.program == "echo"]
    return [*command.inputs, *echoed, *(word for source in command.piped_from for word in source.inputs)]


def _spaced(words: Iterable[Word]) -> Word:
    return joined(part for word in words for part in (word, Word(" ")))


def _runs(command: Command, scripts: list[Word]) -> list[Word]:
    command.only_wraps = bool(scripts) and not command.elsewhere
    command.runs_output_of = [source for word in scripts if word.unknown_from == 0 for source in word.made_by]
    return scripts
