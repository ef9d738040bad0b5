"""The options and the output of the commands that list things."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from checkrein.cli.common.options import (
    Function,
    print_json,
    wants_json,
)
from checkrein.terminal.tables import display
from checkrein.times import parse_since

if TYPE_CHECKING:
    from checkrein.changes.history.listing import Selection


def paging_options(command: Function) -> Function:
    command = click.option("--cursor", help="Where the previous page ended.")(command)
    return click.option("--limit", default=50, show_default=True, help="From 1 to 1,000.")(command)


def filter_options(command: Function) -> Function:
    command = click.option("--search", metavar="TEXT", help="Only those that have all these words.")(command)
    command = click.option("--until", metavar="TIME", help="Only those from before this time or age.")(command)
    command = click.option("--since", metavar="TIME", help="A time with its zone, or an age such as 12h.")(command)
    command = click.option("--run", metavar="ID", help="Only this run's.")(command)
    return click.option("--agent", metavar="NAME", help="Only this agent's.")(command)


def print_view(answer: dict[str, Any], view: Callable[[dict[str, Any]], Any]) -> None:
    if wants_json():
        print_json(answer)
    else:
        display(view(answer))


def selection_of(**filters: Any) -> "Selection":
    from checkrein.changes.history.listing import Selection

    times: dict[str, Any] = {
        name: parse_since(filters[name], name) for name in ("since", "until") if filters[name] is not None
    }
    return Selection(**filters | times)
