"""`checkrein policy`."""

import click

from checkrein.cli.common.arguments import parse_arguments
from checkrein.cli.common.options import (
    json_option,
    location_options,
    locations,
    print_json,
    wants_json,
)
from checkrein.terminal.text import one_line


@click.group()
@location_options
def policy() -> None:
    """Work with the policy."""


@policy.command()
@click.argument("agent")
@click.argument("tool")
@click.argument("arguments", default="{}")
@click.option("--records", default=1, show_default=True, help="How many records the call would change.")
@click.option("--undoable/--not-undoable", default=True, show_default=True, help="Whether it could be undone.")
@json_option
@location_options
def explain(agent: str, tool: str, arguments: str, records: int, undoable: bool) -> None:
    """Say which rule decides AGENT's call of TOOL, with ARGUMENTS in JSON."""
    from checkrein.app.config_check import explain_call

    ruling = explain_call(locations(), (agent, tool, parse_arguments(arguments)), records, undoable=undoable)
    if wants_json():
        print_json(ruling)
    else:
        click.echo(one_line(f"{ruling['decision']}: {ruling['reason']}"))
