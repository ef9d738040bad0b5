"""`checkrein upstreams import`."""

import dataclasses
import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import json_option, location_options, locations, own_command, print_json, wants_json
from checkrein.errors import BadInput, Unavailable
from checkrein.journal.records import Json
from checkrein.terminal.text import one_line, safe

if TYPE_CHECKING:
    from checkrein.targets.upstream.importing.imported import ImportedConfig


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Write Checkrein's configuration to this file.")
@click.option("--force", is_flag=True, help="Let --out replace a file.")
@click.option("--edit", is_flag=True, help="With --out, also replace the servers in FILE, and keep a backup of it.")
@click.option("--agent", default="my-agent", show_default=True, metavar="NAME", help="Who the changes will be by.")
@click.option("--yes", is_flag=True, help="Believe unknown servers about which tools only read, without asking.")
@click.option("--no-connect", is_flag=True, help="Don't start or reach unknown servers to ask them that.")
@json_option
@location_options
def import_(file: Path, out: Path | None, force: bool, edit: bool, agent: str, yes: bool, no_connect: bool) -> None:
    """Read the MCP servers in a client's FILE, and print Checkrein's configuration and the entry that replaces them.

    It reads the files of Claude Code, Claude Desktop, Codex, Cursor, Gemini CLI and VS Code.
    With the --out and --edit of an earlier import, it adds the servers that are new since then.
    """
    from checkrein.auth.tokens import check_name
    from checkrein.targets.upstream.importing.adding import EarlierImport
    from checkrein.targets.upstream.importing.client_file import ENTRY_NAME
    from checkrein.targets.upstream.importing.editing import edited_text, save
    from checkrein.targets.upstream.importing.entry import gate_entry
    from checkrein.targets.upstream.importing.translation import import_config

    check_name(agent)
    imported, path = import_config(file.expanduser()), (out or Path("checkrein.toml")).expanduser().absolute()
    if edit and not out:
        raise BadInput("--edit needs --out, since the client's file will name that configuration.")
    earlier = EarlierImport.find(imported, path) if edit and path.exists() and not force else None
    if out and path.exists() and not earlier:
        _check_replaceable(path, imported.file.path, force=force)
    if out:
        path.parent.mkdir(parents=True, exist_ok=True)
    if not no_connect:
        _ask_about_reads(imported, path.parent, yes=yes)
    server = gate_entry(
        imported, [*own_command(), "mcp", "--agent", agent], dataclasses.replace(locations(), config=path)
    )
    config, replacing = imported.config, imported.replaced
    if earlier:
        config, server, replacing = earlier.config_with(imported), earlier.entry_with(server), [*replacing, ENTRY_NAME]
        imported.notes = [note for note in imported.notes if not note.startswith(f"{ENTRY_NAME} is left out")]
    edited = edited_text(imported.file, server, replacing) if edit else None
    if out:
        path.touch(mode=0o600)  # It may hold credentials.
        if not earlier or imported.has_credentials:
            path.chmod(0o600)
        path.write_text(config, encoding="utf-8")
    backup = None if edited is None else str(save(imported.file.path, edited))
    entry = {imported.file.form: {ENTRY_NAME: server}}
    if wants_json():
        report = {"config": config, "entry": entry, "kept": imported.kept, "notes": imported.notes}
        print_json(report | {"backup": backup})
    else:
        written = f"has gained {', '.join(imported.upstreams)}" if earlier else "is written" if out else None
        click.echo(safe(_steps(imported, path, entry, written=written, backup=backup)))


def _check_replaceable(path: Path, clients_file: Path, *, force: bool) -> None:
    if path.samefile(clients_file):
        raise BadInput("--out must not be the client's own file.")
    if not force:
        raise BadInput(f"{path} exists. Name another file, or add --force to replace it.")


def _ask_about_reads(imported: "ImportedConfig", folder: Path, *, yes: bool) -> None:
    from checkrein.targets.upstream.importing.recognition import read_only_tools

    unknown = {name: section for name, section in imported.upstreams.items() if "recipes" not in section}
    for name, tools in read_only_tools(unknown, folder).items():
        if isinstance(tools, Unavailable):
            imported.notes.append(f"{name} couldn't be asked which of its tools only read. {tools.message}")
        elif tools:
            click.echo(one_line(f"{name} says that these tools only read: {', '.join(tools)}"), err=True)
            imported.add_reads(name, tools, confirmed=yes or _confirms())


def _confirms() -> bool:
    click.echo("Let agents call them freely, with no journal entry? [y/N] ", nl=not sys.stdin.isatty(), err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _steps(imported: "ImportedConfig", path: Path, entry: Json, *, written: str | None, backup: str | None) -> str:
    import tomli_w

    file = imported.file
    first = f"1. Save this as {path}, or run again with --out:\n\n{imported.config}"
    if written:
        first = f"1. {path} {written}."
    keeping = f" (but keep {', '.join(imported.kept)})" if imported.kept else ""
    shown = tomli_w.dumps(entry) if file.client == "codex" else json.dumps(entry, indent=2)
    second = f"2. In {file.path}, replace the servers{keeping} with this one:\n\n{shown}"
    if backup:
        replaced = ", ".join(imported.replaced)
        second = f"2. {file.path} now starts Checkrein in place of {replaced}. The old file is {backup}."
    third = f"3. To approve and undo from a terminal, run there: export CHECKREIN_CONFIG={shlex.quote(str(path))}"
    notes = "\n".join(one_line(f"Note: {note}") for note in imported.notes)
    return "\n\n".join(part.rstrip() for part in (first, second, third, notes) if part)
