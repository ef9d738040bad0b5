"""Commands that show what agents have done."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from checkrein.cli.common import Function, json_option, location_options, open_app, person, print_json, wants_json
from checkrein.terminal import views
from checkrein.terminal.tables import display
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


def _print(answer: dict[str, Any], view: Callable[[dict[str, Any]], Any]) -> None:
    if wants_json():
        print_json(answer)
    else:
        display(view(answer))


def _selection(since: str | None, **filters: Any) -> "Selection":
    from checkrein.changes.listing import Selection

    return Selection(since=None if since is None else parse_since(since), **filters)


@click.command()
@_filter_options
@click.option("--kind", help="Only changes of this kind, such as mute.")
@click.option("--result", help="Only changes with this result, such as held.")
@_paging_options
@json_option
@location_options
def changes(**filters: Any) -> None:
    """List agents' changes, newest first."""
    selection = _selection(**filters)
    app = open_app()
    _print(app.listing.overview(person(app), selection), views.changes_view)


@click.command()
@_filter_options
@_paging_options
@json_option
@location_options
def refusals(**filters: Any) -> None:
    """List the calls that the gate refused, newest first."""
    selection = _selection(**filters)
    app = open_app()
    _print(app.listing.refusals(person(app), selection), views.refusals_view)


@click.command()
@click.argument("change_id", metavar="ID")
@_paging_options
@json_option
@location_options
def show(change_id: str, limit: int, cursor: str | None) -> None:
    """Show one change: its evidence, and its records before, after and now."""
    app = open_app(create=False)
    _print(app.details.show(person(app), change_id, limit, cursor), views.paged_change_view)


@click.command()
@location_options
def viewer() -> None:
    """Watch and decide in a full-screen terminal view."""
    from checkrein.viewer.viewer import Viewer

    app = open_app(create=False)
    Viewer(app, person(app)).run()
