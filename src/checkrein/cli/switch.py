"""`checkrein switch`."""

from typing import Any

import click

from checkrein.cli.common.backend import open_switch
from checkrein.cli.common.options import (
    backend_options,
    json_option,
    print_json,
    wants_json,
)
from checkrein.errors import Unavailable
from checkrein.presentation.switch import switch_failure
from checkrein.terminal.text import one_line


@click.command()
@click.argument("position", required=False, type=click.Choice(["on", "off"], case_sensitive=False))
@click.option("--agent", metavar="NAME", help="One agent's own switch.")
@json_option
@backend_options
def switch(position: str | None, agent: str | None) -> None:
    """Show or set the switch. While it is off, every agent write is refused."""
    # Switching off a new store, made at a mistyped address, would look like success and stop nothing.
    backend = open_switch(create=position != "off")
    if position is None:
        state = backend.switch_state(agent)
    else:
        try:
            state = backend.set_switch(enabled=position == "on", agent=agent)
        except Unavailable as error:
            raise Unavailable(switch_failure(error, enabled=position == "on", agent=agent)) from error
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
