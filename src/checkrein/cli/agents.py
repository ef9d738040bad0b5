"""`checkrein agents`."""

import click

from checkrein.cli.common.backend import open_backend
from checkrein.cli.common.options import (
    backend_options,
    json_option,
    print_json,
    wants_json,
)


@click.command()
@json_option
@backend_options
def agents() -> None:
    """List the agents, each with its own switch, its limits and its use of them."""
    from checkrein.terminal.tables import display, table
    from checkrein.terminal.views import describe_budgets

    backend = open_backend()
    listed = backend.agents()
    if wants_json():
        print_json(listed)
        return
    rows = [[one["agent"], "on" if one["enabled"] else "off", describe_budgets(one)] for one in listed["agents"]]
    display(table(["Agent", "Switch", "Limits"], rows, wrapping=["Limits"]))
