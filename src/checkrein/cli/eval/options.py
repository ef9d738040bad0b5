"""The options that pick a corpus's cases."""

from pathlib import Path

import click

from checkrein.cli.common.options import Function


def case_options(command: Function) -> Function:
    command = click.option(
        "--repository", type=click.Path(path_type=Path), metavar="DIR", help="The clone that has the cases' commits."
    )(command)
    command = click.option("--id", "ids", metavar="ID", multiple=True, help="Only this case. Repeatable.")(command)
    return click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only cases with this tag. Repeatable.")(
        command
    )
