"""The options and the answer of the commands that decide about one change."""

from typing import TYPE_CHECKING, Any

import click

from checkrein.cli.common.options import (
    Function,
    backend_options,
    json_option,
    print_json,
    wants_json,
)
from checkrein.terminal.text import one_line

if TYPE_CHECKING:
    from checkrein.cli.common.backend import Local
    from checkrein.cli.common.remote import Remote


change_id_argument = click.argument("change_id", metavar="ID")


dry_run_option = click.option("--dry-run", is_flag=True, help="Make every check, and change nothing.")


def reversal_options(command: Function) -> Function:
    merge = click.option("--merge", is_flag=True, help="Keep later edits to other fields or lines.")
    for decorate in (backend_options, json_option, merge, dry_run_option):
        command = decorate(command)
    return command


def announce(backend: "Local | Remote", answer: dict[str, Any]) -> None:
    if wants_json():
        print_json(answer)
    else:
        status = answer["status"].replace("_", " ").capitalize()
        click.echo(one_line(f"{status}: change {answer['change_id']}, {answer['summary']}"))
        change = backend.listed(answer["change_id"])
        if "message" in answer:
            click.echo(one_line(answer["message"]))
        for reason in answer.get("left", ()):
            click.echo(f"  - {one_line(reason)}")
        if unlisted := answer.get("left_count", 0) - len(answer.get("left", ())):
            click.echo(f"  - and {unlisted:,} more")
        if change["effect"] and not answer["status"].startswith("would"):
            click.echo(one_line(change["effect"]["message"]))
