"""Commands for a store that runs for years."""

from pathlib import Path
from typing import Any

import click

from checkrein.cli.common.options import (
    Function,
    confirm,
    interrupts,
    json_option,
    location_options,
    locations,
    open_app,
    person,
    print_json,
    wants_json,
)
from checkrein.cli.common.progress import progress_option, showing_progress
from checkrein.cli.verify import report_verification
from checkrein.errors import Unavailable
from checkrein.terminal.text import one_line
from checkrein.text import counted
from checkrein.times import parse_since

_file = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))


@click.group()
@location_options
def store() -> None:
    """Back up, restore, prune and re-key the store."""


def _for_good_options(command: Function) -> Function:
    command = click.option("--yes", is_flag=True, help="Don't ask before going ahead.")(
        json_option(location_options(command))
    )
    return click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")(command)


def _say(answer: dict[str, Any], sentence: str) -> None:
    if wants_json():
        print_json(answer)
    else:
        click.echo(one_line(sentence))


@store.command()
@_file
@progress_option
@json_option
@location_options
def backup(file: Path, progress: bool | None) -> None:
    """Copy the store, while it is in use, into a new SQLite file. The key file isn't in it."""
    from checkrein.app.backups import back_up

    with interrupts(), showing_progress("Rows copied", progress) as show:
        found = back_up(open_app(create=False, configured=False).store, file, show)
    report_verification(found, f"Wrote {file}. Keep the key file too, apart from it.")


@store.command()
@_file
@progress_option
@json_option
@location_options
def restore(file: Path, progress: bool | None) -> None:
    """Fill a new store, on SQLite or PostgreSQL, from a backup."""
    from checkrein.app import backups

    with interrupts(), showing_progress("Rows copied", progress) as show:
        found = backups.restore(file, locations().store_url(), show)
    try:
        open_app(create=False, configured=False).check_key()
    except Unavailable as error:
        click.echo(one_line(f"Warning: {error.message}"), err=True)
    report_verification(found, "Restored, with the switch, tokens and held calls as they were then.")


@store.command()
@click.option("--before", required=True, metavar="TIME", help="A time with its zone, or an age such as 400d.")
@progress_option
@_for_good_options
def prune(before: str, progress: bool | None, dry_run: bool, yes: bool) -> None:
    """Remove the journal's oldest entries for good, behind a checkpoint. Their changes can't be undone afterwards."""
    from checkrein.auth.permissions import authorize

    app, time = open_app(create=False, configured=False), parse_since(before)
    authorize(who := person(app), "prune")
    if not (yes or dry_run) and (plan := app.retention.prune(who.actor, time, dry_run=True))["entries"]:
        click.echo(_pruned(plan), err=True)
        confirm("Nothing was removed.")
    with showing_progress("Checking, then removing", progress) as show:
        answer = app.retention.prune(who.actor, time, dry_run=dry_run, progress=show)
    _say(answer, _pruned(answer))


def _pruned(answer: dict[str, Any]) -> str:
    verb = "Removed" if answer["status"] == "pruned" else "Would remove"
    stop = f" It stops at change {answer['stopped_at']}, which is open or was lately decided, undone or redone."
    removed = f"{verb} entries: {answer['entries']:,}, with {counted(answer['changes'], 'change')}."
    return removed + stop * bool(answer["stopped_at"])


@store.command()
@click.argument("change_id", metavar="ID")
@_for_good_options
def erase(change_id: str, dry_run: bool, yes: bool) -> None:
    """Erase one change's records and arguments for good, which ends its undo. Its summary and evidence stay."""
    app = open_app(create=False, configured=False)
    if not (yes or dry_run):
        click.echo(one_line(_erased(app.corrections.erase(person(app), change_id, dry_run=True))), err=True)
        confirm("Nothing was erased.")
    answer = app.corrections.erase(person(app), change_id, dry_run=dry_run)
    _say(answer, _erased(answer))


def _erased(answer: dict[str, Any]) -> str:
    verb = answer["status"].replace("_", " ").capitalize()
    erased = f"{verb} the records and the undo of change {answer['change_id']}: {answer['summary']}."
    return f"{erased} {answer.get('message', '')}".strip()


@store.command("rotate-key")
@click.option("--own-key", is_flag=True, help="Use the key that you have put on the file's first line, and make none.")
@json_option
@location_options
def rotate_key(own_key: bool) -> None:
    """Put the store's secrets under a new key, at the top of the key file. The old keys stay below it."""
    app = open_app(create=False, configured=False)
    app.rotate_key(person(app), make_key=not own_key)
    path = app.locations.key_path()
    advice = "Back it up, and give it to every server. Delete the lines below once no backup or other store needs them."
    _say({"status": "rotated", "key_file": str(path)}, f"The store is now under the first key in {path}. {advice}")
