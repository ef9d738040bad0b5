"""`checkrein login`."""

import click

from checkrein.cli.common.options import json_option, location_options, open_app, print_json, wants_json
from checkrein.cli.serve import DEFAULT_PORT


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
    url = url or app.current().config.server.url or app.sign_ins.noted_address() or f"http://127.0.0.1:{DEFAULT_PORT}"
    made = app.sign_ins.new_link(name)
    link = f"{url.rstrip('/')}/sign-in?code={made.code}"
    if made.is_new:
        taking_back = f"If that is a mistake, run: checkrein tokens revoke {name}"
        click.echo(f"{name} is a new name, and is now an administrator. {taking_back}", err=True)
    if wants_json():
        print_json({"url": link, "name": name, "role": made.role, "is_new": made.is_new})
    else:
        click.echo(link)
