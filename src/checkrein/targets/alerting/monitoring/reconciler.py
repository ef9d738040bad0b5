"""Decides when each sync runs, and keeps what it reports. Any number of servers may run one."""

import logging
import time
from contextlib import ExitStack

from msgspec.structs import replace

from checkrein.changes.gate.edits import Edits
from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.journal import read_head
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Store
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.intake import Intake
from checkrein.targets.alerting.monitoring.delivery import (
    MUTES,
    RULES,
    THRESHOLDS,
    Delivery,
    Sync,
    SyncResult,
    Wanted,
    read_deliveries,
    write_delivery,
)
from checkrein.targets.alerting.monitoring.rule_sync import RuleSync
from checkrein.targets.alerting.monitoring.silence_sync import SilenceSync
from checkrein.targets.alerting.monitoring.threshold_sync import ThresholdSync

log = logging.getLogger(__name__)

_CATCH_UP_SECONDS = 1
_LONGEST_GATHER_SECONDS = 5


class Reconciler:
    """For one kind of setting."""

    def __init__(self, kind: str, sync: Sync, config: AlertingConfig, store: Store, sealer: Sealer) -> None:
        self._kind, self._sync, self._config = kind, sync, config
        self._store, self._sealer = store, sealer
        self._seen_seq: int | None = None
        self._seen_digest: str | None = None
        self._due_at = 0.0
        self._burst_began: float | None = None

    def tick(self) -> None:
        """Reconcile if the settings have changed, in any process, or if it is time to look at the service."""
        with self._store.read() as transaction:
            if read_head(transaction)[0] != self._seen_seq:
                self._notice(Wanted(transaction, self._sealer, self._kind))
        if time.monotonic() >= self._due_at:
            self.reconcile()

    def reconcile(self) -> None:
        """One pass, unless another process is making one."""
        with ExitStack() as turn:
            try:
                turn.enter_context(self._store.exclusive([f"reconcile {self._kind}"], 0))
            except Unavailable:
                return
            self._burst_began, self._due_at = None, time.monotonic() + self._config.poll_seconds
            with self._store.read() as transaction:
                wanted = Wanted(transaction, self._sealer, self._kind)
                last = read_deliveries(transaction, self._config)[self._kind]
            self._seen_seq, self._seen_digest = wanted.seq, wanted.digest
            delivery = self._attempt(wanted, last)
            if delivery != last:
                with self._store.write() as transaction:
                    write_delivery(transaction, self._kind, delivery)
        if delivery.reached_digest != wanted.digest:
            self._due_at = min(self._due_at, time.monotonic() + _CATCH_UP_SECONDS)

    def _notice(self, wanted: Wanted) -> None:
        if self._seen_digest not in (None, wanted.digest):
            now = time.monotonic()
            self._burst_began = self._burst_began or now
            self._due_at = min(now + self._sync.gather_seconds, self._burst_began + _LONGEST_GATHER_SECONDS)
        self._seen_seq, self._seen_digest = wanted.seq, wanted.digest

    def _attempt(self, wanted: Wanted, last: Delivery) -> Delivery:
        try:
            result = self._sync.deliver(wanted, last)
        except CheckreinError as error:
            result = SyncResult(None, last.failures, error.message)
        except Exception:
            log.exception("The reconciler failed.")
            result = SyncResult(None, last.failures, "The reconciler failed. The server's log says why.")
        if result.problem not in (None, last.problem):
            log.warning("%s", result.problem)
        since = (last.problem_since or wanted.now) if result.problem else None
        delivery = replace(last, failures=dict(result.failures), problem=result.problem, problem_since=since)
        if result.reached_seq is None:
            return delivery
        is_level = result.reached_seq >= wanted.seq or last.reached_digest == wanted.digest
        if is_level:
            return replace(delivery, reached_seq=wanted.seq, reached_digest=wanted.digest)
        return replace(delivery, reached_seq=max(result.reached_seq, last.reached_seq), reached_digest="")


def reconcilers_for(
    config: AlertingConfig, store: Store, sealer: Sealer, edits: Edits, intake: Intake, server_url: str | None
) -> dict[str, Reconciler]:
    syncs: dict[str, Sync] = {}
    if config.alertmanager:
        syncs[MUTES] = SilenceSync(config.alertmanager, config, store, edits, intake, server_url)
    if config.rule_file:
        syncs[RULES] = RuleSync(config.rule_file, config)
    if config.prometheus:
        syncs[THRESHOLDS] = ThresholdSync(config.prometheus)
    return {kind: Reconciler(kind, sync, config, store, sealer) for kind, sync in syncs.items()}
