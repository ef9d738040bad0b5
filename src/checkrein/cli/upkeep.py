"""Commands that check and maintain the journal and the configuration."""

import dataclasses
import json
import re
import sys
from typing import TYPE_CHECKING

import click

from checkrein.cli.common import json_option, location_options, locations, open_app, print_json, wants_json
from checkrein.cli.progress import progress_option, showing_progress
from checkrein.errors import BadInput
from checkrein.terminal.text import one_line

if TYPE_CHECKING:
    from checkrein.journal.verify import Verification


@click.command()
@click.option("--head", metavar="HASH", help="A head noted earlier, which must still be in the chain.")
@progress_option
@json_option
@location_options
def verify(head: str | None, progress: bool | None) -> None:
    """Check the hash chain. Exits with 1, naming the first bad entry, if it is broken."""
    noted = None if head is None else head.strip().lower()
    if noted is not None and not re.fullmatch("[0-9a-f]{64}", noted):
        raise BadInput("--head must be the 64 hexadecimal digits that an earlier verify printed.")
    with showing_progress("Entries checked", progress) as show:
        found = open_app(create=False).verify(noted, show)
    report_verification(found)


def report_verification(found: "Verification", done: str = "") -> None:
    if wants_json():
        bad_entry = None if found.bad_entry is None else str(found.bad_entry)
        print_json(
            {"status": "broken" if found.problem else "ok"} | dataclasses.asdict(found) | {"bad_entry": bad_entry}
        )
    else:
        state = found.problem or f"The journal is sound. Entries: {found.entries:,}. Head: {found.head}"
        click.echo(one_line(f"{done} {state}".strip()))
    if found.problem:
        sys.exit(1)


@click.command()
@progress_option
@location_options
def export(progress: bool | None) -> None:
    """Print the journal as JSON Lines, oldest first, with secrets masked."""
    with showing_progress("Entries written", False if progress is None and sys.stdout.isatty() else progress) as show:
        for entry in open_app(create=False).export(show):
            sys.stdout.write(json.dumps(entry) + "\n")
    sys.stdout.flush()


@click.command()
@location_options
def reindex() -> None:
    """Rebuild the lists and the switch from the journal."""
    click.echo(f"Rebuilt from the journal. Entries: {open_app(create=False).reindex():,}.")


@click.group()
@location_options
def config() -> None:
    """Work with the configuration file."""


@config.command()
@json_option
@location_options
def check() -> None:
    """Validate the configuration, without opening the store."""
    from checkrein.app.config import load_config
    from checkrein.app.config_check import config_warnings

    path = locations().config
    warnings = config_warnings(load_config(path))
    if wants_json():
        print_json({"status": "ok", "config": path and str(path), "warnings": warnings})
        return
    for warning in warnings:
        click.echo(one_line(f"Warning: {warning}"))
    click.echo(f"{path} is valid." if path else "No configuration file is set, so the defaults apply.")
