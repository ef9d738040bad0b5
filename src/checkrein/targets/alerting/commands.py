"""`checkrein settings`."""

import click

from checkrein.cli.common.arguments import parse_arguments
from checkrein.cli.common.options import (
    json_option,
    location_options,
    open_app,
    person,
    print_json,
    wants_json,
)
from checkrein.terminal.text import one_line


@click.command()
@click.argument("tool")
@click.argument("arguments", default="{}")
@json_option
@location_options
def settings(tool: str, arguments: str) -> None:
    """Read or edit alert settings yourself, with an agent's TOOL and its ARGUMENTS in JSON.

    Edits are journaled under your name, and need no evidence.

    \b
      checkrein settings get_mute_rules
      checkrein settings update_mute_rule '{"id": "…", "enabled": false}'
    """
    given = parse_arguments(arguments)
    app = open_app()
    answer = app.current().edits.call(person(app), tool, given)
    if "summary" in answer and not wants_json():
        click.echo(one_line(answer["summary"]))
    else:
        print_json(answer)
