"""`checkrein upstreams check`."""

from contextlib import suppress

import click

from checkrein.cli.common.options import json_option, location_options, locations, print_json, wants_json
from checkrein.errors import CheckreinError
from checkrein.targets.upstream.commands.configured import open_logins, upstream_named
from checkrein.terminal.text import one_line, safe

_STYLES = {"read": "", "undoable": "green", "held": "yellow"}


@click.command()
@click.argument("name")
@click.option("--schemas", is_flag=True, help="Print the [schemas] table for a recipe.")
@json_option
@location_options
def check(name: str, schemas: bool) -> None:
    """Connect to the upstream NAME, and list each tool as read, undoable or held."""
    import tomli_w

    from checkrein.targets.upstream.commands.inspection import inspect_upstream
    from checkrein.terminal.tables import display, plain, table

    config, logins = upstream_named(name), None
    if config.url:
        with suppress(CheckreinError):  # Without a store, nobody has signed in.
            logins = open_logins(create=False)
    report = inspect_upstream(name, config, locations().config_folder, logins)
    tools = report["tools"]
    if wants_json():
        print_json(report)
    elif schemas:
        click.echo(safe(tomli_w.dumps({"schemas": {tool["tool"]: tool["signature"] for tool in tools}})), nl=False)
    else:
        click.echo(f"{name} speaks MCP {report['protocol']}, and has {len(tools)} tool{'s' * (len(tools) != 1)}.\n")
        rows = [[tool["name"], plain(tool["treatment"], _STYLES[tool["treatment"]]), tool["reason"]] for tool in tools]
        display(table(["Tool", "Treated as", "Why"], rows, wrapping=["Why"]))
        if report["missing"]:
            click.echo(one_line(f"\nThe recipe also names {', '.join(report['missing'])}, which the server lacks."))
