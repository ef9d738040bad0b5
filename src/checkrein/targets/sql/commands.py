"""Commands that prepare a database for agents, and take that back."""

import os
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import Function, json_option, location_options, locations, print_json, wants_json
from checkrein.terminal.text import one_line, safe

if TYPE_CHECKING:
    from checkrein.targets.sql.database import Database, SetupReport


@click.group()
@location_options
def databases() -> None:
    """Install or remove row capture."""


def _setup_options(command: Function) -> Function:
    for decorate in (
        location_options,
        json_option,
        click.option("--dry-run", is_flag=True, help="Print the SQL, and run none of it."),
        click.option(
            "--owner-url",
            metavar="URL",
            default=lambda: os.environ.get("CHECKREIN_OWNER_URL"),
            help="On PostgreSQL, the login that owns the tables. It isn't kept [CHECKREIN_OWNER_URL].",
        ),
        click.argument("name"),
    ):
        command = decorate(command)
    return command


@databases.command()
@_setup_options
@click.option("--revoke-public", is_flag=True, help="Also take TEMPORARY and CREATE from PUBLIC, which is everyone.")
def attach(name: str, owner_url: str | None, dry_run: bool, revoke_public: bool) -> None:
    """Prepare the database NAME of the configuration. Run it again after changing its tables or secrets."""
    _print(name, "attach", _database(name).attach(owner_url, dry_run=dry_run, revoke_public=revoke_public), dry_run)


@databases.command()
@_setup_options
def detach(name: str, owner_url: str | None, dry_run: bool) -> None:
    """Remove all that attach added. The database's changes can't be undone until it is attached again."""
    _print(name, "detach", _database(name).detach(owner_url, dry_run=dry_run), dry_run)


def _database(name: str) -> "Database":
    from checkrein.app.config import load_config
    from checkrein.targets.sql.target import Databases

    where = locations()
    return Databases(load_config(where.config).section("databases"), where.config_folder).database(name)


def _print(name: str, verb: str, report: "SetupReport", dry_run: bool) -> None:
    from checkrein.targets.sql.cautions import cautions

    warnings = list(cautions(report.tables))
    if wants_json():
        tables = [{"name": table.name, "problem": table.problem} for table in report.tables]
        answer = {"status": f"would_{verb}" if dry_run else f"{verb}ed", "database": name, "tables": tables}
        answer["warnings"] = warnings
        print_json(
            answer
            | {"stays_open": report.stays_open, "kept": report.kept, "statements": report.statements if dry_run else []}
        )
        return
    lines = [
        f"Read-only: {table.name} {table.problem}." if table.problem else f"Writable: {table.name}"
        for table in report.tables
    ]
    lines += [f"Stays open: {note}" for note in report.stays_open] + [f"Kept: {note}" for note in report.kept]
    lines += [f"Warning: {warning}" for warning in warnings]
    if dry_run:
        script = "".join(f"{statement};\n" for statement in ("BEGIN", *report.statements, "COMMIT"))
        click.echo("".join(f"-- {one_line(line)}\n" for line in lines) + safe(script), nl=False)
    else:
        click.echo("\n".join(map(one_line, [f"{name} is {verb}ed.", *lines])))
