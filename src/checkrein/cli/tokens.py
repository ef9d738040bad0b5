"""`checkrein tokens`."""

from typing import Any

import click

from checkrein.cli.common.options import json_option, location_options, open_app, print_json, wants_json
from checkrein.errors import BadInput
from checkrein.times import parse_span


@click.group()
@location_options
def tokens() -> None:
    """Add, list and revoke tokens."""


@tokens.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["agent", "admin", "approver", "viewer", "source"]))
@click.option("--for", "acts_for", metavar="PERSON", help="The person for whom this agent acts.")
@click.option("--expires", metavar="AGE", help="Its lifetime, such as 12h or 30d. By default it never expires.")
@click.option("--group", "groups", multiple=True, help="A group that a rule's approvers may name. Repeatable.")
@json_option
@location_options
def add(name: str, role: Any, acts_for: str | None, expires: str | None, groups: tuple[str, ...]) -> None:
    """Make a token for NAME. It is shown once; only its hash is kept."""
    lifetime = None if expires is None else parse_span(expires)
    if expires is not None and lifetime is None:
        raise BadInput("--expires must be a whole number with the unit s, m, h or d, such as 12h or 30d.")
    app = open_app()
    token = app.tokens.add(name, role, acts_for=acts_for, lifetime=lifetime, groups=groups)
    known = {one["name"]: one for one in app.tokens.describe_all()}
    if acts_for and acts_for not in known:
        click.echo(f"Nobody is named {acts_for} yet. Check that it is the name with which they will sign in.", err=True)
    if wants_json():
        terms = {term: known[name][term] for term in ("acts_for", "expires_at", "groups") if known[name][term]}
        print_json({"token": token, "name": name, "role": role} | terms)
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
        state = "single sign-on" if one["single_sign_on"] else "active, without a token"
        if one["expires_at"]:
            state = f"{'expired' if one['has_expired'] else 'active until'} {short_time(one['expires_at'])}"
        elif one["has_token"]:
            state = "active"
        role = f"{one['role']} for {one['acts_for']}" if one["acts_for"] else one["role"]
        role += f" in {', '.join(one['groups'])}" if one["groups"] else ""
        rows.append([one["name"], role, short_time(one["created_at"]), "revoked" if one["revoked_at"] else state])
    display(table(["Name", "Role", "Added (UTC)", "State"], rows, wrapping=["Name", "Role"]))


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
