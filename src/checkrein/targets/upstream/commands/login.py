"""`checkrein upstreams login` and `logout`."""

import threading
import webbrowser

import click

from checkrein.cli.common.options import json_option, location_options, print_json, wants_json
from checkrein.targets.upstream.commands.configured import open_logins, upstream_named
from checkrein.terminal.text import one_line


@click.command()
@click.argument("name")
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
@json_option
@location_options
def login(name: str, no_browser: bool) -> None:
    """Sign in to the upstream NAME with OAuth. Its tokens are sealed in the store, and refreshed as needed."""
    from checkrein.targets.upstream.oauth.browser import sign_in

    def show(address: str) -> None:
        click.echo(f"To sign in to {name}, open this address:\n\n  {one_line(address)}\n", err=wants_json())
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    sign_in(name, upstream_named(name), open_logins(create=True), show)
    _say("signed_in", name, f"Signed in to {name}.")


@click.command()
@click.argument("name")
@json_option
@location_options
def logout(name: str) -> None:
    """Delete the tokens of the upstream NAME from the store. A running gate stops using them within seconds."""
    upstream_named(name)
    was_signed_in = open_logins(create=False).forget(name)
    _say("signed_out", name, f"Signed out of {name}." if was_signed_in else f"Nobody was signed in to {name}.")


def _say(status: str, name: str, sentence: str) -> None:
    print_json({"status": status, "upstream": name}) if wants_json() else click.echo(sentence)
