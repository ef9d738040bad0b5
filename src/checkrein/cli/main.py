"""The `checkrein` command. A subcommand's module is imported only when it runs."""

import sys
from typing import Any

import click

from checkrein.cli.common.options import LazyGroup, backend_options, print_json, wants_json
from checkrein.errors import BadInput, CheckreinError, Forbidden, Refused
from checkrein.terminal.text import safe

_COMMANDS = (
    *("serve", "mcp", "hooks", "demo", "tokens", "login"),
    *("changes", "refusals", "show", "viewer"),
    *("undo", "redo", "rewind", "approve", "deny", "settle"),
    *("switch", "agents", "policy"),
    *("review", "eval"),
    *("store", "verify", "export", "reindex", "config"),
)


class _Commands(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        arguments = list(ctx.args)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            click.echo(safe(f"Error: {error}."), err=True)
            sys.exit(4)
        except click.UsageError as error:
            if "--json" in arguments:
                print_json({"status": "error", "code": BadInput.code, "message": error.format_message()})
            raise
        except CheckreinError as error:
            refused = isinstance(error, Refused | Forbidden)
            if wants_json():
                print_json(error.as_json("refused" if refused else "error"))
            if not (refused and wants_json()):
                click.echo(safe(f"{f'Refused ({error.code})' if refused else 'Error'}: {error.message}"), err=True)
            sys.exit(1 if refused else 2 if isinstance(error, BadInput) else 4)


@click.group(
    cls=_Commands,
    package="checkrein.cli",
    names=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@backend_options
@click.version_option(package_name="checkrein")
def main() -> None:
    """A gate between AI agents and what they touch: checked, journaled and undoable.

    New here? Try: checkrein demo
    """
