"""The gate and all that stands around it, under one version of the configuration."""

from collections.abc import Sequence
from pathlib import Path

from checkrein.app.config import Config
from checkrein.app.plugins import Plugins, installed
from checkrein.changes.approvals.decisions import Approvals
from checkrein.changes.approvals.holds import Holds
from checkrein.changes.gate.agent_call import Checks
from checkrein.changes.gate.edits import Edits
from checkrein.changes.gate.gate import Gate
from checkrein.changes.gate.leases import Leases
from checkrein.changes.gate.lifecycle import Lifecycle
from checkrein.changes.gate.outcomes import Outcomes
from checkrein.changes.gate.own_files import OwnFiles
from checkrein.changes.gate.refusals import Refusals
from checkrein.changes.history.activity import Activity
from checkrein.changes.history.agents import Agents
from checkrein.changes.history.detail import Details
from checkrein.changes.history.listing import Listing
from checkrein.changes.history.my_changes import MyChanges
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.search.record_history import RecordHistories
from checkrein.changes.target import Target
from checkrein.changes.undo.person_edits import EditUndo
from checkrein.changes.undo.rewind import Rewind
from checkrein.changes.undo.undo import Undo
from checkrein.store.engine import Store


class Services:
    """An operation takes one of these and keeps it, so it never sees half of an edit to the configuration."""

    def __init__(
        self,
        config: Config,
        store: Store,
        ledger: Ledger,
        plugins: Plugins,
        added: Sequence[Target],
        own_files: Sequence[Path],
    ) -> None:
        def targets_of(name: str) -> Sequence[Target]:
            return plugins[name].targets(config.section(name)) if name in installed() else ()

        self.config, policy = config, config.build_policy()
        self.plugins = [plugins[name] for name in config.plugins]
        configured = [target for name in config.plugins for target in targets_of(name)]
        every = [*configured, *added, *config.own_targets]
        self.registry = registry = Registry([target.with_store(store) for target in every], targets_of)
        self.listing = Listing(store, registry, config.changes)
        self.my_changes = MyChanges(store, ledger.journal, self.listing)
        registry.add(self.my_changes)
        holds, leases = Holds(store, ledger, config.changes.approval_lifetime), Leases(store, config.changes.lease)
        self.checks = checks = Checks(policy, OwnFiles([*own_files, *registry.own_files()]), config.changes, holds)
        self.outcomes = Outcomes(store, ledger, registry, leases)
        lifecycle = Lifecycle(store, ledger, self.outcomes)
        self.gate = Gate(store, registry, lifecycle, checks, Refusals(store, ledger, policy, config.changes))
        self.approvals = Approvals(store, ledger, registry, lifecycle, checks)
        self.edits = Edits(store, lifecycle, registry)
        self.undo = Undo(store, ledger, registry, leases, config.changes)
        self.rewind = Rewind(store, ledger, registry, self.undo, config.changes)
        self.details = Details(store, ledger.journal, registry, self.listing)
        self.histories = RecordHistories(store, ledger.journal, registry, self.listing)
        self.edit_undo = EditUndo(store, ledger, registry)
        self.activity = Activity(store)
        self.agents = Agents(store, ledger.journal, registry, checks)
