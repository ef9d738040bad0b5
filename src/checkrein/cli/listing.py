"""Commands that show what agents have done."""

from typing import TYPE_CHECKING, Any

import click

from checkrein.cli.common import Function, json_option, location_options, open_app, person, print_json, wants_json
from checkrein.times import parse_since

if TYPE_CHECKING:
    from checkrein.changes.listing import Selection


def _paging_options(command: Function) -> Function:
    command = click.option("--cursor", help="Where the previous page ended.")(command)
    return click.option("--limit", default=50, show_default=True, help="From 1 to 1,000.")(command)


def _filter_options(command: Function) -> Function:
    command = click.option("--since", metavar="TIME", help="A time with its zone, or an age such as 12h.")(command)
    command = click.option("--run", metavar="ID", help="Only this run's.")(command)
    return click.option("--agent", metavar="NAME", help="Only this agent's.")(command)


def _selection(since: str | None, **filters: Any) -> "Selection":
    from checkrein.changes.listing import Selection

    return Selection(since=None if since is None else parse_since(since), **filters)


@click.command()
@_filter_options
@click.option("--kind", help="Only changes of this kind, such as mute.")
@click.option("--result", help="Only changes with this result, such as unknown.")
@_paging_options
@json_option
@location_options
def changes(**filters: Any) -> None:
    """List agents' changes, newest first."""
    from checkrein.cli.change_views import print_changes

    selection = _selection(**filters)
    app = open_app()
    (print_json if wants_json() else print_changes)(app.listing.overview(person(app), selection))


@click.command()
@_filter_options
@_paging_options
@json_option
@location_options
def refusals(**filters: Any) -> None:
    """List the calls that the gate refused, newest first."""
    from checkrein.cli.change_views import print_refusals

    selection = _selection(**filters)
    app = open_app()
    (print_json if wants_json() else print_refusals)(app.listing.refusals(person(app), selection))


@click.command()
@click.argument("change_id", metavar="ID")
@_paging_options
@json_option
@location_options
def show(change_id: str, limit: int, cursor: str | None) -> None:
    """Show one change: its evidence, and its records before, after and now."""
    from checkrein.cli.change_views import print_change

    app = open_app(create=False)
    (print_json if wants_json() else print_change)(app.details.show(person(app), change_id, limit, cursor))
