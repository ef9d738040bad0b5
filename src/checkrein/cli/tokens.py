"""`checkrein tokens`."""

from typing import Any

import click

from checkrein.cli.common.options import json_option, location_options, open_app, print_json, wants_json


@click.group()
@location_options
def tokens() -> None:
    """Add, list and revoke tokens."""


@tokens.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["agent", "admin", "viewer", "source"]))
@json_option
@location_options
def add(name: str, role: Any) -> None:
    """Make a token for NAME. It is shown once; only its hash is kept."""
    token = open_app().tokens.add(name, role)
    if wants_json():
        print_json({"token": token, "name": name, "role": role})
    else:
        click.echo(f"The token of {name} ({role}), which won't be shown again:", err=True)
        click.echo(token)


@tokens.command("list")
@json_option
@location_options
def list_tokens() -> None:
    """List everyone who has been let in."""
    from checkrein.terminal.tables import display, short_time, table

    known = open_app().tokens.describe_all()
    if wants_json():
        print_json({"tokens": known})
        return
    rows = []
    for one in known:
        state = "revoked" if one["revoked_at"] else "active" if one["has_token"] else "active, without a token"
        rows.append([one["name"], one["role"], short_time(one["created_at"]), state])
    display(table(["Name", "Role", "Added (UTC)", "State"], rows, wrapping=["Name"]))


@tokens.command()
@click.argument("name")
@json_option
@location_options
def revoke(name: str) -> None:
    """Shut NAME out at once: token, browser sessions and stdio."""
    open_app(create=False).tokens.revoke(name)
    if wants_json():
        print_json({"status": "revoked", "name": name})
    else:
        click.echo(f"Revoked {name}.")
