"""`checkrein rewind`."""

import sys
from functools import partial
from typing import Any

import click

from checkrein.cli.common.backend import open_backend
from checkrein.cli.common.decisions import dry_run_option
from checkrein.cli.common.options import (
    backend_options,
    confirm,
    json_option,
    print_json,
    wants_json,
)
from checkrein.times import parse_since


@click.command()
@click.option("--run", metavar="ID", help="Undo this run.")
@click.option("--from", "first", metavar="ID", help="Undo this change and the rest of its run.")
@click.option("--agent", metavar="NAME", help="With --since; or with --run, if several agents have used its name.")
@click.option("--since", metavar="TIME", help="A time with its zone, or an age such as 12h.")
@click.option("--skip-conflicts", is_flag=True, help="Undo what can be undone, and list the rest.")
@click.option("--merge", is_flag=True, help="Where needed, keep later edits to other fields or lines.")
@dry_run_option
@click.option("--yes", is_flag=True, help="Don't ask before going ahead.")
@json_option
@backend_options
def rewind(
    run: str | None,
    first: str | None,
    agent: str | None,
    since: str | None,
    skip_conflicts: bool,
    merge: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Undo many changes, newest first. By default it is all or nothing."""
    from checkrein.changes.history.change_range import ChangeRange

    change_range = ChangeRange(run, agent, None if since is None else parse_since(since), first)
    backend = open_backend(create=False)
    attempt = partial(backend.rewind, change_range, skip_conflicts=skip_conflicts, merge=merge)
    answer = attempt(dry_run=dry_run or not yes)
    if answer["status"] == "would_rewind" and not dry_run:
        if answer["changes"]:
            _show(answer, err=wants_json())
            confirm("Nothing was undone.")
        answer = attempt(plan=answer["plan"])
    if wants_json():
        print_json(answer)
    else:
        _show(answer)
    if "code" in answer:
        sys.exit(4 if answer["code"] in ("unavailable", "result_unknown") and answer["status"] == "stopped" else 1)


def _show(answer: dict[str, Any], *, err: bool = False) -> None:
    from checkrein.terminal.tables import display
    from checkrein.terminal.views import rewind_view

    display(rewind_view(answer), err=err)
    if answer.get("can_merge"):  # An older server doesn't say.
        click.echo("Add: --merge" if "message" in answer else "A merge would undo them all. Add: --merge", err=err)
