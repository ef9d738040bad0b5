"""What a plug-in can bring. It is one subclass of `Plugin`, named by one entry point in `checkrein.plugins`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from checkrein.changes.target import Target
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Store, Transaction

if TYPE_CHECKING:
    from fastapi import APIRouter
    from prometheus_client.core import Metric

    from checkrein.app.services import Services
    from checkrein.content.content import Content

Settings = TypeVar("Settings")


class Job(NamedTuple):
    """Background work of a serving process. Each job has a thread, and one that fails is run again."""

    run: Callable[[], object]
    pause_seconds: float


class Connection(NamedTuple):
    name: str
    state: str
    """`up`, `down`, or another word such as `idle`."""
    facts: Sequence[str] = ()
    problem: str | None = None
    log: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Host:
    """What the installation gives its plug-ins. Under `config check` there is no store, so don't use it early."""

    folder: Path
    """Where the configuration's relative paths start."""
    store: Store
    sealer: Sealer
    current: Callable[[], "Services"]
    content: "Content"
    """For values that are too large for a record."""
    key_file: Path | None = None
    """For a plug-in that must keep the key out of what it shows to agents."""
    make_room: Callable[[], None] = lambda: None
    """Call it before adding to `content`. It raises `Unavailable` if what is in use doesn't fit its limit."""


class Plugin(Generic[Settings]):
    """One instance lasts as long as the installation is open. Every member is optional."""

    settings_type: ClassVar[Any] = dict[str, Any]
    """What its section of the configuration must be, for pydantic. The section has the entry point's name."""
    commands: ClassVar[Mapping[str, str]] = {}
    """Its click commands as `module:name`, by the words that follow `checkrein`."""
    mcp_proxy: ClassVar[str | None] = None
    """Its subclass of `checkrein.mcp.proxying.McpProxy`, as `module:name`, if it passes on other servers' tools."""
    authorizes_routes: ClassVar[bool] = False
    """Set it only if each of its routes decides for itself who may use it."""
    reserved_names: ClassVar[Sequence[str]] = ()
    """Names of its targets and tools that nobody's own target may take, even while its section is absent."""
    migrations: ClassVar[Sequence[Callable[[Transaction], object]]] = ()
    """Steps that make and alter its tables. Each runs once in a store's life, so only ever add to the end."""
    tables: ClassVar[Sequence[sa.Table]] = ()
    """Its tables as the last migration leaves them, for backup and restore."""

    def __init__(self, name: str, host: Host) -> None:
        self.name = name
        self.host = host

    @property
    def settings(self) -> Settings:
        """Its section as it is now."""
        settings: Settings = self.host.current().config.section(self.name)
        return settings

    def targets(self, settings: Settings) -> Sequence[Target]:
        """Called for each version of the configuration, so it shouldn't connect to anything."""
        return ()

    def configured(self, settings: Settings) -> None:
        """Told of each version of the configuration that comes into force."""

    def warnings(self, settings: Settings, own_files: Sequence[Path]) -> Iterable[str]:
        """For `config check`. `own_files` are those that no agent may reach."""
        return ()

    def jobs(self) -> Sequence[Job]:
        """They run in `checkrein serve`, while the plug-in's section is in the configuration."""
        return ()

    def routes(self) -> Sequence["APIRouter"]:
        """GET and HEAD are served to whoever may see the list of changes, and other methods to administrators."""
        return ()

    def pages(self) -> Mapping[str, str]:
        """Links for the page's navigation, by title. Each stands for all the addresses with its first segment."""
        return {}

    def connections(self) -> Sequence[Connection]:
        """What it depends on, for the Agents page."""
        return ()

    def metrics(self, transaction: Transaction) -> Iterable["Metric"]:
        return ()

    def health(self) -> Json:
        """More fields for `/healthz`, which anyone can read."""
        return {}

    def close(self) -> None:
        """Called once, before the store is closed."""
