"""`checkrein login`."""

import click

from checkrein.cli.common.options import json_option, location_options, open_app, print_json, wants_json
from checkrein.cli.serve import DEFAULT_PORT, sign_in_link


@click.command()
@click.argument("name")
@click.option("--url", help="The server's address. The default is server.url, or where it last listened.")
@json_option
@location_options
def login(name: str, url: str | None) -> None:
    """Print a sign-in link for NAME, good once, for 15 minutes.

    A new name becomes an administrator. For a viewer, first run: checkrein tokens add NAME --role viewer
    """
    app = open_app()
    url = url or app.config.server.url or app.sign_ins.noted_address() or f"http://127.0.0.1:{DEFAULT_PORT}"
    link = sign_in_link(app, url, name)
    if wants_json():
        print_json({"url": link})
    else:
        click.echo(link)
