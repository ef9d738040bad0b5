"""`checkrein verify`."""

import dataclasses
import re
import sys
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import json_option, location_options, open_app, print_json, wants_json
from checkrein.cli.common.progress import progress_option, showing_progress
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
