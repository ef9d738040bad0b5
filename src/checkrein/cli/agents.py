"""`checkrein agents`."""

import click

from checkrein.cli.common.options import json_option, location_options, open_app, person, print_json, wants_json


@click.command()
@json_option
@location_options
def agents() -> None:
    """List the agents, each with its own switch and limits."""
    from checkrein.terminal.tables import display, table
    from checkrein.terminal.views import describe_limits

    app = open_app()
    listed = app.oversight.agents(person(app))
    if wants_json():
        print_json(listed)
        return
    rows = [
        [one["agent"], "on" if one["enabled"] else "off", describe_limits(one["limits"])] for one in listed["agents"]
    ]
    display(table(["Agent", "Switch", "Limits"], rows, wrapping=["Limits"]))
