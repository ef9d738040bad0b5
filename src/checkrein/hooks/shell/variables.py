"""The shell's variables whose values are known at some point of a command line, `PWD` among them."""

import os

from checkrein.hooks.shell.command import Command
from checkrein.hooks.shell.programs import sort_arguments


class Variables(dict[str, str]):
    def set(self, name: str, value: str | None) -> None:
        """None is a value that can't be known."""
        self.pop(name, None)
        if value is not None:
            self[name] = value

    def follow(self, command: Command) -> None:
        """Takes note if the command goes to another folder."""
        if command.program not in ("cd", "pushd", "popd"):
            return
        operands = sort_arguments(command.words[1:], "").operands
        if command.program == "popd" or (operands and operands[0].text == "-"):
            folder = self.get("OLDPWD")
        elif operands:
            folder = command.path(operands[0]) if operands[0].known else None
        else:
            folder = self.get("HOME")
        self.set("OLDPWD", command.folder)
        self.set("PWD", folder and os.path.normpath(folder))
