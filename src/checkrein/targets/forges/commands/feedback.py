"""`checkrein eval feedback`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from checkrein.cli.common.options import print_json, wants_json
from checkrein.errors import BadInput
from checkrein.targets.forges.commands.options import connect, forge_options
from checkrein.terminal.text import one_line
from checkrein.text import counted
from checkrein.times import parse_since

if TYPE_CHECKING:
    from checkrein.targets.forges.address import ForgeKind


@click.command()
@click.option("--repo", metavar="URL", help="A repository, for all of its recent pull requests.")
@click.option("--since", default="30d", show_default=True, metavar="TIME", help="With --repo: updated since then.")
@click.option("--forge", "kind", type=click.Choice(["github", "gitea"]), help="With --repo, unless it is github.com.")
@click.option("--pr", "pulls", metavar="URL", multiple=True, help="Or one pull request. It can be repeated.")
@forge_options
def feedback(
    repo: str | None,
    since: str,
    kind: "ForgeKind | None",
    pulls: tuple[str, ...],
    agent: str,
    api_url: str | None,
    login: str | None,
) -> None:
    """Report how people took an agent's review comments: fixed, dismissed or ignored. It only reads the forge."""
    from checkrein.targets.forges.address import PullAddress
    from checkrein.targets.forges.feedback import Feedback

    if bool(repo) == bool(pulls):
        raise BadInput("Give either --repo or --pr.")
    addresses = list(dict.fromkeys(map(PullAddress.of, pulls)))
    if repo:
        first, earliest = PullAddress.first_in(repo, kind), parse_since(since)
        with connect(first, api_url, login) as forge:
            addresses = [first._replace(number=number) for number in dict.fromkeys(forge.pulls_updated_since(earliest))]
            login = forge.login
    collected = Feedback(agent)
    for address in addresses:
        with connect(address, api_url, login) as forge:
            collected.add(forge)
    report = collected.as_json()
    if wants_json():
        print_json(report)
    else:
        click.echo("\n".join(map(one_line, _lines(report))))


def _lines(report: dict[str, Any]) -> Iterator[str]:
    reviewed = (
        f"{report['agent']} reviewed {report['reviewed']:,} of {counted(report['pull_requests'], 'pull request')}"
    )
    yield f"{reviewed}, and posted {counted(len(report['findings']), 'finding')}."
    if report["findings"]:
        columns = list(report["total"]["counts"])
        rows = [("all", report["total"]), *report["by_severity"].items(), *report["by_reviewer"].items()]
        width = max(len(name) for name, _ in rows)
        yield ""
        yield " " * width + "".join(f"{column:>12}" for column in columns)
        for name, row in rows:
            yield name.ljust(width) + "".join(f"{_cell(row, column):>12}" for column in columns)
    yield from (f"Note: {warning}" for warning in report["warnings"])


def _cell(row: dict[str, Any], column: str) -> str:
    share = row["shares"].get(column)
    return f"{row['counts'][column]:,}" + ("" if share is None else f" ({share:.0%})")
