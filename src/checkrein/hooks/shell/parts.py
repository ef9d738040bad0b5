"""A command line as the parts that policy judges one by one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from checkrein.changes.target import Part
from checkrein.hooks.shell.places import Places
from checkrein.hooks.shell.rules import Decision, judge
from checkrein.hooks.shell.script import read_script
from checkrein.journal.records import Json


def shell_parts(arguments: Json, places: Places, overrides: Mapping[str, Decision]) -> Iterator[Part]:
    text, variables = arguments["command"], {"HOME": str(places.home), "TMPDIR": str(places.temporary[0])}
    script = read_script(text, arguments.get("cwd", str(places.workspace)), variables)

    def written(forms: list[str]) -> list[Json]:
        return [arguments | {"command": form} for form in forms]

    # An ask or a deny also sees what wraps the commands, and all of a text that can't be read.
    around = [form for command in script.commands if command.only_wraps for form in command.forms]
    around += [text, *script.doubtful] if script.doubtful else []
    parts = []
    for command in script.commands:
        # A rule that allows a command doesn't allow wherever its output is sent.
        if command.outputs and (found := judge(replace(command, words=[], runs_output_of=()), places, overrides)):
            parts.append(Part([], written([f"> {path}" for path in command.outputs]), found))
        found = judge(replace(command, outputs=[]), places, overrides)
        if found or (command.forms and not command.only_wraps):
            # Nor does it allow the same command in a container.
            sure = 0 if script.doubtful else 1 if command.elsewhere else len(command.forms)
            parts.append(Part(written(command.forms[:sure]), written(command.forms[sure:]), found))
    first, *others = parts or [Part([] if script.doubtful else [arguments])]
    yield replace(first, guesses=[*first.guesses, *written(around)])
    yield from others
