"""`checkrein settle`."""

import sys
from typing import Literal

import click

from checkrein.cli.common.options import (
    json_option,
    location_options,
    open_app,
    person,
    print_json,
    wants_json,
)
from checkrein.errors import BadInput
from checkrein.terminal.text import one_line


@click.command()
@click.argument("change_id", metavar="[ID]", required=False)
@click.option(
    "--as", "result", type=click.Choice(["done", "failed"]), help="Say so yourself, having looked at the target."
)
@json_option
@location_options
def settle(change_id: str | None, result: Literal["done", "failed"] | None) -> None:
    """Ask targets what became of calls whose result is unknown.

    Exits with 1 if any stays unknown.
    """
    app = open_app(create=False)
    if result is None:
        results = app.current().outcomes.settle(person(app).actor, change_id)
    elif change_id is None:
        raise BadInput("--as is for one change. Give its id.")
    else:
        results = [app.corrections.settle(person(app), change_id, result)]
    if wants_json():
        print_json({"changes": results})
    else:
        lines = [f"Change {one['id']}: {one['result']}. {one.get('message', '')}".strip() for one in results]
        click.echo("\n".join(map(one_line, lines)) or "No result is unknown.")
    if any(one["result"] == "unknown" for one in results):
        sys.exit(1)
