"""What `review withdraw` and `review dismiss` share: a person's write to a forge, journaled if there is a store."""

from typing import Any

import click

from checkrein.cli.common.options import locations, open_app, os_user, person, print_json, wants_json
from checkrein.targets.forges.commands.options import connect, pull_request_url
from checkrein.terminal.text import one_line


def take_back(tool: str, pr: str | None, api_url: str | None, login: str | None, **arguments: Any) -> None:
    from checkrein.changes.target import Call, Scope
    from checkrein.targets.forges.address import PullAddress
    from checkrein.targets.forges.writing.edits import TOOLS, ReviewEdits

    address = PullAddress.of(pull_request_url(pr))
    arguments["pull_request"] = address.url
    with connect(address, api_url, login) as forge:
        if arguments["dry_run"] or not locations().has_store():
            with ReviewEdits(forge).plan(Call(tool, arguments), scope := Scope(f"person:{os_user()}")) as plan:
                answer = plan.dry_run or ReviewEdits(forge).apply(plan, scope).answer
        else:
            app = open_app(create=False)
            answer = app.current().edits.write_outside(
                person(app), ReviewEdits(forge, app.store), TOOLS[tool], arguments
            )
    if wants_json():
        print_json(answer)
    else:
        click.echo(one_line(f"{answer['status'].replace('_', ' ').capitalize()}: {answer['summary']}."))
        click.echo(one_line(answer["message"]))
