"""`checkrein hooks`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from checkrein.cli.common.options import json_option, location_options, locations, open_app, print_json, wants_json
from checkrein.errors import BadInput
from checkrein.hooks.clients import CLIENTS
from checkrein.terminal.text import one_line

_clients_argument = click.argument("names", metavar="[CLIENT]...", nargs=-1, type=click.Choice(list(CLIENTS)))
_user_option = click.option("--user", is_flag=True, help="For all of your projects, instead of this one.")


@click.group()
def hooks() -> None:
    """Record and undo what a coding agent does with its own shell and file tools."""


@hooks.command()
@_clients_argument
@_user_option
@json_option
@location_options
def install(names: tuple[str, ...], user: bool) -> None:
    """Put the hooks in the settings of claude-code, codex, gemini or cursor. By default, of those found."""
    from checkrein.hooks import installing
    from checkrein.hooks.accepted_config import AcceptedConfig
    from checkrein.hooks.resident.control import stop_resident
    from checkrein.hooks.setups import Setup, check_outside
    from checkrein.hooks.status import project_here

    project = None if user else project_here()
    clients = [CLIENTS[name] for name in dict.fromkeys(names)] or [c for c in CLIENTS.values() if c.is_found(project)]
    if not clients:
        raise BadInput(f"No coding agent was found. Name one of: {', '.join(CLIENTS)}.")
    for client in clients:  # Settings that can't be read stop it before any are written.
        installing.installed_setup(client.settings_file(project))
    if project:
        check_outside(locations(), project)
    app = open_app()
    app.check_key()
    setup = Setup.create(locations(), project)
    AcceptedConfig(setup).accept()
    stop_resident(setup)  # It may be of an older version.
    done = []
    for client in clients:
        app.tokens.register_agent(client.name)
        installing.install(client, file := client.settings_file(project), setup)
        done.append({"client": client.name, "settings": str(file), "next_step": client.next_step})
    lines = [f"Installed for {one['client']} in {one['settings']}. {one['next_step']}" for one in done]
    _print({"workspace": project and str(project), "installed": done}, lines)


@hooks.command()
@_clients_argument
@_user_option
@json_option
@location_options
def uninstall(names: tuple[str, ...], user: bool) -> None:
    """Take the hooks out again. The store keeps its changes, which can still be undone."""
    from checkrein.hooks import installing
    from checkrein.hooks.resident.control import stop_resident
    from checkrein.hooks.status import project_here

    project, removed = None if user else project_here(), []
    for file in (CLIENTS[name].settings_file(project) for name in names or CLIENTS):
        if setup := installing.installed_setup(file):
            installing.uninstall(file)
            stop_resident(setup, finish_in=project or Path("/"))
            removed.append(str(file))
    nothing = f"No hooks are installed for {'your user' if user else 'this project. Those of your user need --user'}."
    _print({"removed": removed}, [f"Removed from {file}." for file in removed] or [nothing])


@hooks.command()
@json_option
@location_options
def status() -> None:
    """Show whether calls really arrive, and what the store holds."""
    from checkrein.hooks.status import status

    report = status()
    _print(report, list(_describe(report)))


@hooks.command()
@json_option
@location_options
def stop() -> None:
    """End the calls that are still open, and the resident process. The next hook starts it again."""
    from checkrein.hooks.resident.control import stop_resident
    from checkrein.hooks.setups import Setup

    stopped = sum(stop_resident(setup, finish_in=Path("/")) for setup in Setup.all())
    _print({"stopped": stopped}, ["Stopped." if stopped else "No resident process is running."])


@hooks.command()
@json_option
@location_options
def accept() -> None:
    """Put in force a configuration that was altered during an agent's call."""
    from checkrein.hooks.accepted_config import AcceptedConfig
    from checkrein.hooks.status import setups_here

    configs = [config for config in map(AcceptedConfig, setups_here()) if config.file]
    for config in configs:
        config.accept()
    lines = [f"Accepted {config.file}." for config in configs] or ["The hooks here have no configuration."]
    _print({"accepted": [str(config.file) for config in configs]}, lines)


def _print(document: object, lines: list[str]) -> None:
    if wants_json():
        print_json(document)
    else:
        click.echo("\n".join(map(one_line, lines)))


def _describe(report: dict[str, Any]) -> Iterator[str]:
    for one in report["clients"]:
        if not one["installed"]:
            yield f"{one['client']}: not installed."
        elif one["last_call_at"]:
            yield f"{one['client']}: calls arrive. The last came at {one['last_call_at']}."
        else:
            yield f"{one['client']}: installed, but no call has arrived yet. {CLIENTS[one['client']].next_step}"
    for store in report["stores"]:
        if content := store["content"]:
            yield f"Store: {store['store']}, with {content['bytes'] / 1e6:,.1f} MB of files' content."
        if resident := store["resident"]:
            yield " ".join([f"The resident process is running, as pid {resident['pid']}.", *resident["workspaces"]])
        yield from [f"Problem: {store['problem']}"] if store["problem"] else []
