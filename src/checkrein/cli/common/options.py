"""What all commands share: their common options, opening the store, and printing."""

import getpass
import json
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from checkrein.errors import BadInput, Refused

if TYPE_CHECKING:
    from checkrein.app.installation import Installation
    from checkrein.app.locations import Locations
    from checkrein.app.open_store import OpenStore
    from checkrein.auth.tokens import Principal

Opened = TypeVar("Opened", bound="OpenStore")
Function = TypeVar("Function", bound=Callable[..., Any])


class LazyGroup(click.Group):
    """Each command is in the module of its name, or is a plug-in's, and is imported only when it is asked for."""

    def __init__(self, *arguments: Any, package: str, names: Sequence[str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._package = package
        self._names = names

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*self._names, *(name for name, _ in self._plugins_commands())]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._names:
            path: str | None = "{0}.{1}:{1}".format(self._package, cmd_name.replace("-", "_"))
        else:
            path = next((path for name, path in self._plugins_commands(cmd_name) if name == cmd_name), None)
        command: click.Command | None = pkgutil.resolve_name(path) if path else None
        return command

    def _plugins_commands(self, likeliest: str = "") -> Iterator[tuple[str, str]]:
        from checkrein.app.plugins import plugin_classes

        group = self._package.split(".")[2:]
        for _, plugin in plugin_classes(first=likeliest):
            yield from ((words.split()[-1], at) for words, at in plugin.commands.items() if words.split()[:-1] == group)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"checkrein.{option.name}"] = value


def _remembered(name: str) -> Any:
    return click.get_current_context().meta.get(f"checkrein.{name}")


def _shared_option(*names: str, **settings: Any) -> Callable[[Function], Function]:
    return click.option(*names, expose_value=False, is_eager=True, callback=_remember, **settings)


def json_option(command: Function) -> Function:
    return _shared_option("--json", is_flag=True, help="Print one JSON document.")(command)


def wants_json() -> bool:
    return bool(_remembered("json"))


def location_options(command: Function) -> Function:
    """They work before and after the subcommand's name."""
    command = _shared_option("--config", metavar="FILE", help="The TOML configuration [CHECKREIN_CONFIG].")(command)
    return _shared_option("--store", metavar="URL", help="The store's URL [CHECKREIN_STORE].")(command)


def key_file_option(command: Function) -> Function:
    return _shared_option("--key-file", metavar="FILE", help="The store's key [CHECKREIN_KEY_FILE].")(command)


def backend_options(command: Function) -> Function:
    """For the commands that also work against a server."""
    text = "Ask this server, with the token in CHECKREIN_TOKEN, and not the store [CHECKREIN_SERVER]."
    return location_options(_shared_option("--server", metavar="URL", help=text)(command))


def server_address() -> str | None:
    """None if the command is to use a store. An option wins over a variable."""
    in_environment = os.environ.get("CHECKREIN_SERVER"), os.environ.get("CHECKREIN_STORE")
    for server, store in ((_remembered("server"), _remembered("store")), in_environment):
        if server and store:
            raise BadInput("Both a server and a store are named. Choose one, with --server or --store.")
        if server or store:
            return str(server).strip() if server else None
    return None


def locations() -> "Locations":
    from checkrein.app.locations import Locations

    store, config, key_file = (
        _remembered(name) or os.environ.get(f"CHECKREIN_{name.upper()}") or None
        for name in ("store", "config", "key_file")
    )
    return Locations(store, *(Path(os.path.expanduser(path)) if path else None for path in (config, key_file)))


def open_app(*, create: bool = True, configured: bool = True) -> "Installation":
    """Closed when the command ends."""
    import dataclasses

    from checkrein.app.installation import Installation

    if server_address():
        raise BadInput("This command needs the store, not a server. Run it where the store is, or give --store.")
    where = locations() if configured else dataclasses.replace(locations(), config=None)
    return for_this_command(Installation(where, create=create, indexed=configured))


def for_this_command(app: Opened) -> Opened:
    click.get_current_context().call_on_close(app.close)
    if app.is_new:
        click.echo(f"Created a new store: {app.store.location}", err=True)
    return app


@contextmanager
def interrupts() -> Iterator[None]:
    """SIGTERM raises KeyboardInterrupt, so that all is closed in order. So does SIGINT, even in a background job."""
    import signal

    before = {ending: signal.signal(ending, signal.default_int_handler) for ending in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for ending, handler in before.items():
            signal.signal(ending, handler)


def confirm(otherwise: str) -> None:
    click.echo("Go ahead? [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Refused("not_confirmed", f"{otherwise} To go ahead without being asked, add --yes.")


def own_command() -> list[str]:
    """How another program can start this one."""
    script = Path(sys.argv[0])
    return [str(script.absolute())] if script.name == "checkrein" else [sys.executable, "-m", "checkrein"]


def os_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have a number and no name.
        return f"uid-{os.getuid()}"


def person(app: "OpenStore") -> "Principal":
    """Whoever can write to the store is an administrator."""
    from checkrein.auth.tokens import Principal

    return Principal(os_user(), "admin" if app.store.can_write() else "viewer")
