"""`checkrein upstreams login` and `logout`."""

import glob
import json
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import json_option, location_options, locations, print_json, wants_json
from checkrein.errors import Unavailable
from checkrein.targets.upstream.commands.configured import open_logins, upstream_named
from checkrein.terminal.text import one_line

if TYPE_CHECKING:
    from checkrein.targets.upstream.config import UpstreamConfig
    from checkrein.targets.upstream.oauth.logins import Logins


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

    config, logins = upstream_named(name), open_logins(create=True)
    sign_in(name, config, logins, show)
    _say("signed_in", name, f"Signed in to {name}.")
    if not wants_json():
        with suppress(Unavailable):
            _suggest_reads(name, config, logins)


def _suggest_reads(name: str, config: "UpstreamConfig", logins: "Logins") -> None:
    """Import couldn't ask the server, since nobody was signed in."""
    from checkrein.targets.upstream.commands.inspection import inspect_upstream

    tools = inspect_upstream(name, config, locations().config_folder, logins)["tools"]
    if held := [glob.escape(one["tool"]) for one in tools if one["says_read_only"] and one["treatment"] == "held"]:
        click.echo(
            f"\nSome tools that it calls read-only wait for a person. If you believe it, set in [upstreams.{name}]:\n"
        )
        click.echo(f"  reads = {json.dumps([*config.reads, *held])}")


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
