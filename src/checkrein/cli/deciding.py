"""Commands with which a person takes control."""

import json
import sys
from typing import Any

import click

from checkrein.cli.common import json_option, location_options, one_line, open_app, person, print_json, wants_json
from checkrein.errors import BadInput


@click.command()
@click.argument("change_id", metavar="ID")
@click.option("--dry-run", is_flag=True, help="Make every check, and change nothing.")
@json_option
@location_options
def undo(change_id: str, dry_run: bool) -> None:
    """Take a change back, unless someone has changed its target since."""
    app = open_app(create=False)
    answer = app.undo.undo(person(app), change_id, dry_run=dry_run)
    if wants_json():
        print_json(answer)
    else:
        click.echo(one_line(f"{'Would undo' if dry_run else 'Undid'} change {change_id}: {answer['summary']}"))


@click.command()
@click.argument("position", required=False, type=click.Choice(["on", "off"], case_sensitive=False))
@click.option("--agent", metavar="NAME", help="One agent's own switch.")
@json_option
@location_options
def switch(position: str | None, agent: str | None) -> None:
    """Show or set the switch. While it is off, every agent write is refused."""
    # Switching off a new store, made at a mistyped address, would look like success and stop nothing.
    app = open_app(create=position != "off")
    if position is None:
        state = app.switch.state(agent)
    else:
        state = app.switch.set(person(app), enabled=position == "on", agent=agent)
    if wants_json():
        print_json(state)
        return
    for one in (state, *state.get("agents_off", ())):
        click.echo(one_line(_describe_switch(one)))
    if not state.get("all_enabled", True):
        click.echo("The switch for all agents is off.")
    if state["running"]:
        click.echo(f"Started earlier and still running: {', '.join(state['running'])}.")


def _describe_switch(state: dict[str, Any]) -> str:
    whose = f"Changes by {state['agent']}" if "agent" in state else "Agent changes"
    since = f", since {state['changed_at'][:19]}Z, by {state['changed_by']}" if state.get("changed_by") else ""
    return f"{whose} are {'on' if state['enabled'] else 'off'}{since}."


@click.command()
@click.argument("change_id", metavar="[ID]", required=False)
@json_option
@location_options
def settle(change_id: str | None) -> None:
    """Ask targets what became of calls whose result is unknown.

    Exits with 1 if any stays unknown.
    """
    app = open_app(create=False)
    results = app.remote_calls.settle(person(app).actor, change_id)
    if wants_json():
        print_json({"changes": results})
    else:
        lines = [f"Change {one['id']}: {one['result']}. {one.get('message', '')}".strip() for one in results]
        click.echo("\n".join(map(one_line, lines)) or "No result is unknown.")
    if any(one["result"] == "unknown" for one in results):
        sys.exit(1)


@click.command()
@click.argument("tool")
@click.argument("arguments", default="{}")
@json_option
@location_options
def settings(tool: str, arguments: str) -> None:
    """Read or edit alert settings yourself, with an agent's TOOL and its ARGUMENTS in JSON.

    Edits are journaled under your name, and need no evidence.

    \b
      checkrein settings get_mute_rules
      checkrein settings update_mute_rule '{"id": "…", "enabled": false}'
    """
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"ARGUMENTS isn't valid JSON: {error}.") from None
    if not isinstance(given, dict):
        raise BadInput("ARGUMENTS must be a JSON object.")
    app = open_app()
    answer = app.edits.call(person(app), tool, given)
    if "summary" in answer and not wants_json():
        click.echo(one_line(answer["summary"]))
    else:
        print_json(answer)
