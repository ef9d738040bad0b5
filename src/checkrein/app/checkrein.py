"""Everything that a door needs, wired together."""

import threading
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Self

from checkrein.app.config import Config
from checkrein.app.live_config import LiveConfig
from checkrein.app.locations import Locations
from checkrein.auth.permissions import require_admin, require_person
from checkrein.auth.sign_ins import SignIns
from checkrein.auth.tokens import Principal, Tokens
from checkrein.changes.approvals.decisions import Approvals
from checkrein.changes.gate.edits import Edits
from checkrein.changes.gate.gate import Gate
from checkrein.changes.gate.leases import Leases
from checkrein.changes.gate.outcomes import RemoteCalls
from checkrein.changes.gate.throttling import journal_refusal_bursts
from checkrein.changes.history.agents import Agents
from checkrein.changes.history.corrections import Corrections
from checkrein.changes.history.detail import Details
from checkrein.changes.history.listing import Listing
from checkrein.changes.history.my_changes import MyChanges
from checkrein.changes.history.retention import Retention
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.switch import Switch
from checkrein.changes.target import Target
from checkrein.changes.undo.rewind import Rewind
from checkrein.changes.undo.undo import Undo
from checkrein.journal.entries import Event
from checkrein.journal.export import export_entries
from checkrein.journal.journal import Draft, Journal, Progress, read_head
from checkrein.journal.keys import Keyring
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.journal.verify import Verification, verify
from checkrein.store.engine import Store
from checkrein.store.migrate import migrate
from checkrein.targets.alerting.catches import MutedAlerts
from checkrein.targets.alerting.intake import Intake
from checkrein.targets.alerting.monitoring.effects import delivery_health
from checkrein.targets.alerting.target import AlertSettings
from checkrein.targets.forges.target import Reviews
from checkrein.targets.sql.target import Databases
from checkrein.targets.upstream.hub import Hub
from checkrein.targets.upstream.target import Upstream


class Checkrein:
    def __init__(self, locations: Locations, *, create: bool = True, targets: Sequence[Target] = ()) -> None:
        """Opens the store, making it first if `create` allows. `targets` are added to the configured ones."""
        self.locations = locations
        self._live_config = LiveConfig(locations.config)
        self.store = store = Store(locations.store_url(), create=create)
        self._keyring = Keyring(store, locations.key_path())
        try:
            self.is_new = migrate(store, create=create)
            self._keyring.create_if_new()
        except BaseException:
            store.close()
            raise

        self.sealer = Sealer(self._keyring)
        self._journal = Journal(self.sealer)
        self._ledger = Ledger(self._journal)
        self._added_targets = targets
        self._rewiring = threading.Lock()
        self.tokens = Tokens(store)
        self.sign_ins = SignIns(store)
        self.switch = Switch(store, self._ledger)
        self.retention = Retention(store, self._ledger)
        self.upkeep = Corrections(store, self._ledger)
        self.muted_alerts = MutedAlerts(store)
        self.hub = Hub(locations.config_folder)
        self._wire(self._live_config.current())

    def _wire(self, config: Config) -> None:
        """The parts that depend on the configuration. A call that is under way finishes with the old ones."""
        store, ledger, policy = self.store, self._ledger, config.build_policy()
        leases = Leases(store, config.changes.lease)
        self.hub.configure(config.upstreams)
        self.upstreams = [Upstream(name, upstream, self.hub, store) for name, upstream in config.upstreams.items()]
        alerting = AlertSettings(config.alerting, store, self.sealer)
        self.alert_intake = Intake(store, self.sealer, config.alerting)
        databases = [Databases(config.databases, self.locations.config_folder)] if config.databases else []
        others = [*self._added_targets, *config.own_targets, *databases, *self.upstreams]
        self.reviews = Reviews(config.forges, store, for_agents=False)
        registry = Registry([alerting, self.reviews, *others])
        self.listing = Listing(store, registry, config.changes)
        reviews = [Reviews(config.forges, store, for_agents=True)] if config.forges else []
        offered = Registry([*[alerting] * config.alerting.enabled, *reviews, *others, MyChanges(self.listing)])
        self.details = Details(store, self._journal, registry, self.listing)
        self.oversight = Agents(store, self._journal, offered, policy)
        self.remote_calls = RemoteCalls(store, ledger, registry, leases)
        self._gate = Gate(store, ledger, offered, self.remote_calls, policy, config.changes)
        self.approvals = Approvals(store, ledger, registry, self.remote_calls, policy)
        self.undo = Undo(store, ledger, registry, leases, config.changes)
        self.rewind = Rewind(store, ledger, registry, self.undo, config.changes)
        self.edits = Edits(store, ledger, registry)
        self.config = config

    def refresh(self) -> None:
        """Take up a changed configuration file."""
        if self._live_config.current() is not self.config:
            with self._rewiring:
                if (config := self._live_config.current()) is not self.config:
                    self._wire(config)

    @property
    def config_problem(self) -> str | None:
        return self._live_config.problem

    @property
    def gate(self) -> Gate:
        """Always under the current policy."""
        self.refresh()
        return self._gate

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hub.close()
        self.store.close()

    def check_key(self) -> None:
        """Fail at the start, rather than at the first secret, if the key is missing or wrong."""
        _ = self._keyring.ciphers

    def check_store(self) -> None:
        with self.store.read() as transaction:
            read_head(transaction)

    def upstream_health(self, person: Principal) -> list[Json]:
        require_person(person)
        self.refresh()
        return self.hub.health()

    def monitoring_health(self, person: Principal) -> list[Json]:
        require_person(person)
        with self.store.read() as transaction:
            return delivery_health(transaction, self.config.alerting, self.sealer)

    def verify(self, noted_head: str | None = None, progress: Progress | None = None) -> Verification:
        with self.store.read() as transaction:
            return verify(transaction, noted_head, progress)

    def export(self, progress: Progress | None = None) -> Iterator[Json]:
        with self.store.read() as transaction:
            yield from export_entries(transaction, progress)

    def reindex(self) -> int:
        with self.store.write() as transaction:
            return self._ledger.rebuild(transaction)

    def rotate_key(self, person: Principal, *, make_key: bool = True) -> None:
        require_admin(person, "rotate the key")
        with self.store.write() as transaction:
            data_key = self._keyring.rotate(transaction, make_key=make_key)
            self._ledger.write(transaction, Draft(Event.KEY_ROTATED, person.actor, {"data_key": data_key}))
        self._keyring.refresh()
        self.store.scrub()

    def tidy(self) -> None:
        """What a serving process does every few seconds."""
        journal_refusal_bursts(self.store, self._ledger)
        self._keyring.refresh()

    def apply_retention(self, progress: Progress | None = None) -> None:
        if (days := self.config.changes.retention_days) is not None:
            with self.store.read() as transaction:
                # In whole days, so that there is one checkpoint a day, however many servers there are.
                before = (transaction.now - timedelta(days=days)).replace(hour=0, minute=0, second=0, microsecond=0)
            self.retention.prune("server:retention", before, progress=progress)
