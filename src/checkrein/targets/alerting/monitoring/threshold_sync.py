"""Prometheus fetches the thresholds by itself, so this only finds out whether it has."""

from checkrein.targets.alerting.config import ServiceConfig
from checkrein.targets.alerting.monitoring.delivery import Delivery, Sync, SyncResult, Wanted
from checkrein.targets.alerting.monitoring.prometheus import Prometheus


class ThresholdSync(Sync):
    def __init__(self, prometheus: ServiceConfig) -> None:
        self._prometheus = prometheus

    def deliver(self, wanted: Wanted, last: Delivery) -> SyncResult:
        with Prometheus(self._prometheus) as prometheus:
            scraped_seq = prometheus.value("min(checkrein_journal_entries)")
        if scraped_seq is None and wanted.stored:
            problem = "Prometheus has no recent sample from Checkrein's /metrics. Check its scrape job."
            return SyncResult(None, dict.fromkeys(wanted.stored, problem), problem)
        return SyncResult(wanted.seq if scraped_seq is None else int(scraped_seq), {})
