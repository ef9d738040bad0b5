"""Lists the simple commands of a command line, following `cd` and plain variables from one to the next."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tree_sitter import Node

from checkrein.errors import BadInput
from checkrein.hooks.shell.command import Command, Word
from checkrein.hooks.shell.syntax import Heredoc, parse, substitutions, text_of
from checkrein.hooks.shell.variables import Variables
from checkrein.hooks.shell.words import fields_of, guessed_commands, value_of
from checkrein.hooks.shell.wrappers import started_by_find, unwrap

MOST_WORDS = 20_000
_MOST_SCRIPTS = 500
_MOST_TURNS = 8


@dataclass(frozen=True, slots=True)
class Script:
    commands: Sequence[Command]
    doubtful: Sequence[str]
    """Text that the grammar couldn't read. `commands` then also has guesses, made by cutting it at every separator."""


def read_script(text: str, folder: str, variables: Mapping[str, str]) -> Script:
    reader = _Reader(Variables(variables, PWD=folder))
    reader.read(text)
    return Script(reader.commands, reader.doubtful)


class _Reader:
    def __init__(self, variables: Variables) -> None:
        self.commands: list[Command] = []
        self.doubtful: list[str] = []
        self._variables = variables
        self._heredocs: Mapping[str, Heredoc] = {}
        self._piped_from: Sequence[Command] = ()
        self._elsewhere = False
        self._scripts = self._words_read = 0

    def read(self, text: str) -> None:
        self._scripts += 1
        outer, tree = self._heredocs, parse(text) if self._scripts <= _MOST_SCRIPTS else None
        try:
            if tree:
                self._heredocs = {**outer, **tree.heredocs}
                self._visit(tree.root)
        except RecursionError:
            tree = None
        self._heredocs = outer
        if tree is None or tree.doubtful:
            self._guess(text_of(tree.root) if tree else text)

    def _guess(self, text: str) -> None:
        self.doubtful.append(text)
        for words in guessed_commands(text, self._variables.get("HOME", "~")):
            self._add(Command(words, self._variables.get("PWD"), self._elsewhere))

    def _add(self, command: Command) -> list[Word]:
        """Returns the scripts that it hands to a shell."""
        self._words_read += len(command.words) or 1
        if self._words_read > MOST_WORDS:
            raise BadInput(f"The command line has more than {MOST_WORDS:,} words. Send it in several calls.")
        self.commands.append(command)
        return unwrap(command)

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        before = Variables(self._variables), self._piped_from, self._elsewhere
        yield
        self._variables, self._piped_from, self._elsewhere = before

    def _visit(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        """The grammar hangs a last command's redirections on its whole list or pipeline, so they are handed down."""
        children = [child for child in node.named_children if child.type != "comment"]
        own = [*(child for child in children if child.type.endswith("_redirect")), *redirects]
        others = [child for child in children if not child.type.endswith("_redirect")]
        match node.type:
            case "command":
                self._simple(others, own)
            case "declaration_command" | "unset_command":
                self._simple([node.children[0], *others], own)
            case "variable_assignment":
                self._assign(node)
            case "pipeline":
                self._pipeline(others, own)
            case "redirected_statement" | "list" | "negated_command" if others:
                for child in others:
                    self._visit(child, own if child == others[-1] else ())
            case "command_substitution" | "process_substitution" | "expansion":
                self._substitute(node)
            case "subshell":
                with self._subshell():
                    self._compound(node, others, own)
            case _:
                self._compound(node, others, own)

    def _compound(self, node: Node, children: Sequence[Node], redirects: Sequence[Node]) -> None:
        if redirects:
            self._simple([], redirects)
        if node.type == "for_statement":
            self._loop(node)
        else:
            for child in children:
                self._visit(child)

    def _loop(self, node: Node) -> None:
        """Its body is read once for each value, if they are few. Loops within loops would multiply that."""
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        words = [word for value in node.children_by_field_name("value") for word in fields_of(value, self._word(value))]
        is_followed = 0 < len(words) <= _MOST_TURNS and self._words_read < MOST_WORDS / 100
        for value in dict.fromkeys(word.text if word.known else None for word in words) if is_followed else [None]:
            if variable and body:
                self._variables.set(text_of(variable), value)
                self._visit(body)

    def _pipeline(self, stages: Sequence[Node], redirects: Sequence[Node]) -> None:
        start = len(self.commands)
        for stage in stages:
            with self._subshell():
                self._piped_from = [*self._piped_from, *self.commands[max(start, len(self.commands) - 20) :]]
                self._visit(stage, redirects if stage == stages[-1] else ())

    def _substitute(self, node: Node) -> Sequence[Command]:
        start = len(self.commands)
        with self._subshell():
            if node.type == "expansion" or text_of(node).startswith("`"):
                self._read_substitutions(text_of(node))
            else:
                self._compound(node, node.named_children, ())
        return self.commands[start:]

    def _read_substitutions(self, text: str) -> None:
        for script in substitutions(text):
            with self._subshell():
                self._guess(text) if script is None else self.read(script)

    def _word(self, node: Node) -> Word:
        return value_of(node, self._variables, self._substitute)

    def _assign(self, node: Node) -> Word:
        name, value = text_of(node.children[0]), node.child_by_field_name("value")
        word = self._word(value) if value else Word("")
        self._words_read += 1
        self._variables.set(
            name, word.text if word.known and node.children[1].type == "=" and len(word.text) < 4096 else None
        )
        return Word(f"{name}={word.text}")

    def _simple(self, nodes: Sequence[Node], redirects: Sequence[Node]) -> None:
        command = Command([], self._variables.get("PWD"), self._elsewhere, piped_from=self._piped_from)
        for node in nodes:
            if node.type != "variable_assignment":
                command.words += fields_of(node, self._word(node))
            elif command.words:
                command.words.append(self._assign(node))
            else:
                with self._subshell():  # Before a command, it holds for that command alone.
                    self._assign(node)
        for redirect in redirects:
            self._redirect(command, redirect)
        self._start(command)

    def _redirect(self, command: Command, node: Node) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        words = [self._word(child) for child in node.named_children if child.type != "file_descriptor"]
        if operator.endswith("-") or not words:
            command.words += words
            return
        place, *arguments = words
        command.words += arguments
        if heredoc := self._heredocs.get(place.text):
            command.inputs.append(Word(heredoc.text))
            if heredoc.expands:
                self._read_substitutions(heredoc.text)
        elif ">" not in operator:
            command.inputs.append(place)
        elif not (operator == ">&" and place.text.isdecimal()) and (path := command.path(place)):
            command.outputs.append(path)

    def _start(self, command: Command) -> None:
        scripts = self._add(command)
        self._variables.follow(command)
        for words in started_by_find(command):
            self._start(Command(words, command.folder, command.elsewhere))
        for script in scripts:
            with self._subshell():
                self._elsewhere = command.elsewhere
                self._variables.set("PWD", command.folder)
                self.read(script.text)
