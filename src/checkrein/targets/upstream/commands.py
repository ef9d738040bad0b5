"""Commands that put Checkrein in front of other MCP servers."""

import dataclasses
import json
import logging
from pathlib import Path

import click

from checkrein.cli.common.options import json_option, location_options, locations, own_command, print_json, wants_json
from checkrein.errors import BadInput, NotFound
from checkrein.terminal.text import one_line, safe

_STYLES = {"read": "", "undoable": "green", "held": "yellow"}


@click.group()
@location_options
def upstreams() -> None:
    """Stand in front of other MCP servers."""


@upstreams.command()
@click.argument("name")
@click.option("--schemas", is_flag=True, help="Print the [schemas] table for a recipe.")
@json_option
@location_options
def check(name: str, schemas: bool) -> None:
    """Connect to the upstream NAME, and list each tool as read, undoable or held."""
    import tomli_w

    from checkrein.app.config import load_config
    from checkrein.targets.upstream.check import inspect_upstream
    from checkrein.terminal.tables import display, plain, table

    where = locations()
    configured = load_config(where.config).upstreams
    if name not in configured:
        others = f"It has {', '.join(configured)}." if configured else "Is --config or CHECKREIN_CONFIG set?"
        raise NotFound(f"The configuration has no [upstreams.{name}]. {others}")
    logging.getLogger("checkrein.targets.upstream").setLevel(logging.ERROR)  # The error says the same.
    report = inspect_upstream(name, configured[name], where.config_folder)
    tools = report["tools"]
    if wants_json():
        print_json(report)
    elif schemas:
        click.echo(safe(tomli_w.dumps({"schemas": {tool["tool"]: tool["signature"] for tool in tools}})), nl=False)
    else:
        click.echo(f"{name} speaks MCP {report['protocol']}, and has {len(tools)} tool{'s' * (len(tools) != 1)}.\n")
        rows = [[tool["name"], plain(tool["treatment"], _STYLES[tool["treatment"]]), tool["reason"]] for tool in tools]
        display(table(["Tool", "Treated as", "Why"], rows, wrapping=["Why"]))
        if report["missing"]:
            click.echo(one_line(f"\nThe recipe also names {', '.join(report['missing'])}, which the server lacks."))


@upstreams.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Write Checkrein's configuration to this new file.")
@click.option("--force", is_flag=True, help="Let --out replace a file.")
@click.option("--agent", default="my-agent", show_default=True, metavar="NAME", help="Who the changes will be by.")
@json_option
@location_options
def import_(file: Path, out: Path | None, force: bool, agent: str) -> None:
    """Read the MCP servers in a client's FILE, and print Checkrein's configuration and the entry that replaces them.

    It reads the files of Claude Code, Claude Desktop, Cursor and VS Code, and never changes them.
    """
    from checkrein.targets.upstream.importing.entry import gate_entry
    from checkrein.targets.upstream.importing.translation import import_config

    imported = import_config(file.expanduser())
    path = (out or Path("checkrein.toml")).expanduser().absolute()
    if out:
        if path.exists() and path.samefile(file.expanduser()):
            raise BadInput("--out must not be the client's own file.")
        _write(path, imported.config, force=force)
    where = dataclasses.replace(locations(), config=path)
    entry = gate_entry(imported, [*own_command(), "mcp", "--agent", agent], where)
    if wants_json():
        print_json({"config": imported.config, "entry": entry, "kept": imported.kept, "notes": imported.notes})
        return
    keeping = f" (but keep {', '.join(imported.kept)})" if imported.kept else ""
    parts = [
        f"1. {path} is written."
        if out
        else f"1. Save this as {path}, or run again with --out:\n\n{imported.config}".rstrip(),
        f"2. In {file}, replace the servers{keeping} with this one:\n\n{json.dumps(entry, indent=2)}",
        "\n".join(one_line(f"Note: {note}") for note in imported.notes),
    ]
    click.echo(safe("\n\n".join(filter(None, parts))))


def _write(path: Path, text: str, *, force: bool) -> None:
    try:
        # It may hold credentials.
        path.touch(mode=0o600, exist_ok=force)
        path.chmod(0o600)
        path.write_text(text, encoding="utf-8")
    except FileExistsError:
        raise BadInput(f"{path} exists. Name another file, or add --force to replace it.") from None
