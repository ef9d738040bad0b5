"""The real commands, walked and parsed without running any."""

import click

from checkrein.cli.main import main


def all_commands(command=main, path=()):
    found = {path: command}
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        found |= all_commands(command.get_command(None, name), (*path, name))
    return found


def flags_of(command):
    options = [option for option in command.params if isinstance(option, click.Option)]
    return {flag for option in options for flag in option.opts + option.secondary_opts}


def parsed(arguments):
    """Returns the command's path. Raises click's own error if the arguments don't fit it."""
    command, context, path = main, None, ()
    while True:
        context = click.Context(command, parent=context, **command.context_settings)
        with context.scope():
            # A group's own parse_args would keep the subcommand's name to itself.
            arguments = click.Command.parse_args(command, context, list(arguments))
        if not isinstance(command, click.Group):
            return path
        name, command, arguments = command.resolve_command(context, arguments)
        path += (name,)
