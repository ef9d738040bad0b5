"""An open store with its key, its plug-ins and its configuration: what every door starts from."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from datetime import timedelta

from checkrein.app.config import Config, load_config
from checkrein.app.live_config import LiveConfig
from checkrein.app.locations import Locations
from checkrein.app.open_store import OpenStore
from checkrein.app.plugin import Host
from checkrein.app.plugins import Plugins
from checkrein.app.services import Services
from checkrein.auth.permissions import authorize
from checkrein.auth.sign_ins import SignIns
from checkrein.auth.tokens import Principal, Tokens
from checkrein.changes.gate.throttling import journal_refusal_bursts
from checkrein.changes.history.content_limit import make_room
from checkrein.changes.history.corrections import Corrections
from checkrein.changes.history.counts import note_totals
from checkrein.changes.history.retention import Retention
from checkrein.changes.search.indexer import Indexer
from checkrein.changes.target import Target
from checkrein.content.content import Content
from checkrein.content.verify import verify_with_content
from checkrein.errors import BadInput
from checkrein.journal.entries import Event
from checkrein.journal.export import export_entries
from checkrein.journal.journal import Draft, Progress, read_head
from checkrein.journal.records import Json
from checkrein.journal.staging import remove_abandoned
from checkrein.journal.verify import Verification
from checkrein.store.plugin_tables import migrate_plugin


class Installation(OpenStore):
    def __init__(
        self, locations: Locations, *, create: bool = True, targets: Sequence[Target] = (), indexed: bool = True
    ) -> None:
        """Opens the store, making it first if `create` allows. `targets` are added to the configured ones.

        Without `indexed`, it doesn't wait for an older store's entries to be indexed for search, as the switch mustn't.
        """
        self.locations, self._added_targets = locations, targets
        self._live: LiveConfig[Services] = LiveConfig(locations.config, locations.config_copy)
        config = load_config(locations.config, locations.config_copy)
        super().__init__(locations, create=create)
        store = self.store
        with self._opened as opened:
            self.content = Content(store, self._keyring)
            self.indexer = Indexer(store)
            self.ledger.on_entry = self.indexer.note
            opened.callback(self.indexer.close)
            if indexed:
                self.indexer.open()
            self.tokens = Tokens(store)
            self.sign_ins = SignIns(store)
            self.retention = Retention(store, self.ledger, self.content)
            self.corrections = Corrections(store, self.ledger, self.content)
            self.plugins = Plugins(
                Host(
                    locations.config_folder,
                    store,
                    self.sealer,
                    self.current,
                    self.content,
                    locations.key_path(),
                    self.make_room,
                )
            )
            opened.callback(self.plugins.close)
            self._live.start(config, self._take_up)
            self._opened = opened.pop_all()

    def _take_up(self, config: Config) -> Services:
        for name in config.plugins:
            migrate_plugin(self.store, name, self.plugins[name].migrations)
        own_files = self.locations.own_files()
        services = Services(config, self.store, self.ledger, self.plugins, self._added_targets, own_files)
        for name, plugin in self.plugins.loaded.items():
            with suppress(BadInput) if name not in config.plugins else nullcontext():
                plugin.configured(config.section(name))
        return services

    def current(self) -> Services:
        """Under the configuration as its file now has it. Ask once for each operation."""
        return self._live.current()

    @property
    def config_problem(self) -> str | None:
        return self._live.problem

    def check_key(self) -> None:
        """Fail at the start, rather than at the first secret, if the key is missing or wrong."""
        _ = self._keyring.ciphers

    def check_store(self) -> None:
        with self.store.read() as transaction:
            read_head(transaction)

    def verify(self, noted_head: str | None = None, progress: Progress | None = None) -> Verification:
        with self.store.read() as transaction:
            return verify_with_content(transaction, noted_head, progress)

    def export(self, progress: Progress | None = None, *, after: int = 0) -> Iterator[Json]:
        with self.store.read() as transaction:
            yield from export_entries(transaction, self.ledger.journal, progress, after)

    def reindex(self) -> int:
        with self.store.write() as transaction:
            return self.ledger.rebuild(transaction)

    def rotate_key(self, person: Principal, *, make_key: bool = True) -> None:
        authorize(person, "rotate_key")
        with self.store.write() as transaction:
            data_key = self._keyring.rotate(transaction, make_key=make_key)
            self.ledger.write(transaction, Draft(Event.KEY_ROTATED, person.actor, {"data_key": data_key}))
        self._keyring.refresh()
        self.store.scrub()

    def tidy(self) -> None:
        """What a serving process does every few seconds."""
        journal_refusal_bursts(self.store, self.ledger)
        remove_abandoned(self.store)
        note_totals(self.store)
        self.indexer.catch_up()
        self._keyring.refresh()

    def make_room(self) -> None:
        """Keeps the content store within its limit. Raises `Unavailable` if what is in use doesn't fit."""
        make_room(self.content, self.ledger, self.current().config.changes)

    def apply_retention(self, progress: Progress | None = None) -> None:
        if (days := self.current().config.changes.retention_days) is not None:
            with self.store.read() as transaction:
                # In whole days, so that there is one checkpoint a day, however many servers there are.
                before = (transaction.now - timedelta(days=days)).replace(hour=0, minute=0, second=0, microsecond=0)
            self.retention.prune("server:retention", before, progress=progress)
