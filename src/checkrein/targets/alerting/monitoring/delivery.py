"""How far each kind of setting has got on its way to its service."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import msgspec
import sqlalchemy as sa

from checkrein.changes.target import Scope
from checkrein.journal.journal import read_head
from checkrein.journal.records import Json
from checkrein.journal.sealing import Sealer
from checkrein.store.engine import Transaction
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.ids import digest
from checkrein.targets.alerting.settings.custom_rules import CustomRules
from checkrein.targets.alerting.settings.mutes import Mutes
from checkrein.targets.alerting.settings.storage import Settings
from checkrein.targets.alerting.settings.thresholds import ThresholdOverrides
from checkrein.targets.alerting.tables import deliveries

MUTES, RULES, THRESHOLDS = Mutes.shape.kind, CustomRules.shape.kind, ThresholdOverrides.shape.kind
ACTOR = "server:reconciler"


class Delivery(msgspec.Struct, frozen=True):
    route: str = ""
    """What was known of another route says nothing about this one."""
    reached_seq: int = 0
    """Every write up to this journal entry has reached the service, but for `failures`."""
    reached_digest: str = ""
    failures: dict[str, str] = {}
    """By a setting's id, why the service hasn't got it."""
    problem: str | None = None
    """Why later writes can't get there."""
    problem_since: datetime | None = None


class Wanted:
    """One kind's settings, as they were at one entry of the journal."""

    def __init__(self, transaction: Transaction, sealer: Sealer, kind: str) -> None:
        self.seq, self.now = read_head(transaction)[0], transaction.now
        self.stored = Settings(Scope(ACTOR, transaction), sealer).stored(kind)
        self.digest = digest(self.stored)
        self._sealer = sealer

    @cached_property
    def images(self) -> dict[str, Json]:
        return {id_: self._sealer.loads(image) for id_, image in self.stored.items()}


@dataclass(frozen=True, slots=True)
class SyncResult:
    reached_seq: int | None
    """None if the service hasn't got any further yet."""
    failures: Mapping[str, str]
    problem: str | None = None


class Sync(ABC):
    """Makes one service match one kind of setting."""

    gather_seconds: float = 0
    """How long the settings must stand still, so that a burst is delivered as one."""

    @abstractmethod
    def deliver(self, wanted: Wanted, last: Delivery) -> SyncResult:
        """It is safe to repeat, and no two run at once. Raises `Unavailable`."""


def routes_of(config: AlertingConfig) -> dict[str, str]:
    """For each kind that is delivered anywhere, a digest of where."""
    prometheus = config.prometheus and config.prometheus.url
    routes: dict[str, object] = {
        MUTES: config.alertmanager and config.alertmanager.url,
        RULES: config.rule_file and [config.rule_file.name, prometheus],
        THRESHOLDS: prometheus,
    }
    return {kind: digest(route) for kind, route in routes.items() if route}


def read_deliveries(transaction: Transaction, config: AlertingConfig) -> dict[str, Delivery]:
    found = {kind: Delivery(route) for kind, route in routes_of(config).items()}
    for kind, state in transaction.execute(sa.select(deliveries)) if found else ():
        delivery = msgspec.json.decode(state, type=Delivery)
        if kind in found and delivery.route == found[kind].route:
            found[kind] = delivery
    return found


def write_delivery(transaction: Transaction, kind: str, delivery: Delivery) -> None:
    transaction.execute(deliveries.delete().where(deliveries.c.kind == kind))
    transaction.execute(deliveries.insert(), {"kind": kind, "state": msgspec.json.encode(delivery).decode()})
