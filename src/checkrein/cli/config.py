"""`checkrein config`."""

import click

from checkrein.cli.common.options import json_option, location_options, locations, print_json, wants_json
from checkrein.terminal.text import one_line


@click.group()
@location_options
def config() -> None:
    """Work with the configuration file."""


@config.command()
@json_option
@location_options
def check() -> None:
    """Validate the configuration, without opening the store."""
    from checkrein.app.config_check import config_warnings

    path = locations().config
    warnings = config_warnings(locations())
    if wants_json():
        print_json({"status": "ok", "config": path and str(path), "warnings": warnings})
        return
    for warning in warnings:
        click.echo(one_line(f"Warning: {warning}"))
    click.echo(f"{path} is valid." if path else "No configuration file is set, so the defaults apply.")
