"""Commands with which a person decides about changes."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import click

from checkrein.cli.common import (
    Function,
    confirm,
    json_option,
    location_options,
    open_app,
    person,
    print_json,
    wants_json,
)
from checkrein.errors import BadInput
from checkrein.terminal.text import one_line
from checkrein.times import parse_since

if TYPE_CHECKING:
    from checkrein.app.checkrein import Checkrein

_change_id = click.argument("change_id", metavar="ID")
_dry_run = click.option("--dry-run", is_flag=True, help="Make every check, and change nothing.")


def _reversal_options(command: Function) -> Function:
    merge = click.option(
        "--merge", is_flag=True, help="Touch only this change's fields, keeping later edits to others."
    )
    for decorate in (location_options, json_option, merge, _dry_run, _change_id):
        command = decorate(command)
    return command


def _announce(app: "Checkrein", answer: dict[str, Any]) -> None:
    if wants_json():
        print_json(answer)
    else:
        status = answer["status"].replace("_", " ").capitalize()
        click.echo(one_line(f"{status}: change {answer['change_id']}, {answer['summary']}"))
        change = app.listing.one(answer["change_id"])
        if "message" in answer:
            click.echo(one_line(answer["message"]))
        if change["effect"] and not answer["status"].startswith("would"):
            click.echo(one_line(change["effect"]["message"]))


@click.command()
@_reversal_options
def undo(change_id: str, dry_run: bool, merge: bool) -> None:
    """Take a change back, unless someone has changed its target since."""
    app = open_app(create=False)
    _announce(app, app.undo.undo(person(app), change_id, dry_run=dry_run, merge=merge))


@click.command()
@_reversal_options
def redo(change_id: str, dry_run: bool, merge: bool) -> None:
    """Put an undone change back, with the same comparison."""
    app = open_app(create=False)
    _announce(app, app.undo.redo(person(app), change_id, dry_run=dry_run, merge=merge))


@click.command()
@_change_id
@json_option
@location_options
def approve(change_id: str) -> None:
    """Run a held call, if its target still matches the preview."""
    app = open_app(create=False)
    _announce(app, app.approvals.approve(person(app), change_id))


@click.command()
@_change_id
@click.option("--reason", help="What the agent is told.")
@json_option
@location_options
def deny(change_id: str, reason: str | None) -> None:
    """Turn a held call down."""
    app = open_app(create=False, configured=False)  # Saying no must work even while the configuration is broken.
    _announce(app, app.approvals.deny(person(app), change_id, reason))


@click.command()
@click.option("--run", metavar="ID", help="Undo this run.")
@click.option("--agent", metavar="NAME", help="With --since; or with --run, if several agents have used its name.")
@click.option("--since", metavar="TIME", help="A time with its zone, or an age such as 12h.")
@click.option("--skip-conflicts", is_flag=True, help="Undo what can be undone, and list the rest.")
@_dry_run
@click.option("--yes", is_flag=True, help="Don't ask before going ahead.")
@json_option
@location_options
def rewind(
    run: str | None, agent: str | None, since: str | None, skip_conflicts: bool, dry_run: bool, yes: bool
) -> None:
    """Undo many changes, newest first. By default it is all or nothing."""
    from checkrein.changes.stretch import Stretch
    from checkrein.terminal.tables import display
    from checkrein.terminal.views import rewind_view

    stretch = Stretch(run, agent, None if since is None else parse_since(since))
    app = open_app(create=False)
    answer = app.rewind.rewind(person(app), stretch, skip_conflicts=skip_conflicts, dry_run=dry_run or not yes)
    if answer["status"] == "would_rewind" and not dry_run:
        if answer["changes"]:
            display(rewind_view(answer), err=wants_json())
            confirm("Nothing was undone.")
        answer = app.rewind.rewind(person(app), stretch, skip_conflicts=skip_conflicts, plan=answer["plan"])
    show: Callable[[Any], None] = print_json if wants_json() else lambda answer: display(rewind_view(answer))
    show(answer)
    if "code" in answer:
        sys.exit(4 if answer["code"] in ("unavailable", "result_unknown") and answer["status"] == "stopped" else 1)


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
        results = app.remote_calls.settle(person(app).actor, change_id)
    elif change_id is None:
        raise BadInput("--as is for one change. Give its id.")
    else:
        results = [app.upkeep.settle(person(app), change_id, result)]
    if wants_json():
        print_json({"changes": results})
    else:
        lines = [f"Change {one['id']}: {one['result']}. {one.get('message', '')}".strip() for one in results]
        click.echo("\n".join(map(one_line, lines)) or "No result is unknown.")
    if any(one["result"] == "unknown" for one in results):
        sys.exit(1)
