"""Commands about what agents may do, and for doing it oneself."""

import json
from typing import Any

import click

from checkrein.cli.common import json_option, location_options, locations, open_app, person, print_json, wants_json
from checkrein.errors import BadInput
from checkrein.terminal.text import one_line


@click.command()
@click.argument("position", required=False, type=click.Choice(["on", "off"], case_sensitive=False))
@click.option("--agent", metavar="NAME", help="One agent's own switch.")
@json_option
@location_options
def switch(position: str | None, agent: str | None) -> None:
    """Show or set the switch. While it is off, every agent write is refused."""
    # Switching off a new store, made at a mistyped address, would look like success and stop nothing.
    # And a broken configuration mustn't stand in the way of an emergency stop.
    app = open_app(create=position != "off", configured=False)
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


@click.group()
@location_options
def policy() -> None:
    """Work with the policy."""


@policy.command()
@click.argument("agent")
@click.argument("tool")
@click.argument("arguments", default="{}")
@click.option("--records", default=1, show_default=True, help="How many records the call would change.")
@click.option("--undoable/--not-undoable", default=True, show_default=True, help="Whether it could be undone.")
@json_option
@location_options
def explain(agent: str, tool: str, arguments: str, records: int, undoable: bool) -> None:
    """Say which rule decides AGENT's call of TOOL, with ARGUMENTS in JSON."""
    from checkrein.app.config import load_config
    from checkrein.app.config_check import explain_call

    ruling = explain_call(load_config(locations().config), agent, tool, _parsed(arguments), records, undoable=undoable)
    if wants_json():
        print_json(ruling)
    else:
        click.echo(one_line(f"{ruling['decision']}: {ruling['reason']}"))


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
    given = _parsed(arguments)
    app = open_app()
    answer = app.edits.call(person(app), tool, given)
    if "summary" in answer and not wants_json():
        click.echo(one_line(answer["summary"]))
    else:
        print_json(answer)


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"ARGUMENTS isn't valid JSON: {error}.") from None
    if not isinstance(given, dict):
        raise BadInput("ARGUMENTS must be a JSON object.")
    return given
