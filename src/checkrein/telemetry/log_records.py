"""Sends the journal's entries as log records, whichever process wrote them."""

from contextlib import suppress
from itertools import islice

import sqlalchemy as sa
from opentelemetry.context import Context
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import (
    InMemoryLogRecordExporter,
    LogRecordExporter,
    LogRecordExportResult,
    SimpleLogRecordProcessor,
)
from opentelemetry.sdk.resources import Resource

from checkrein.errors import Unavailable
from checkrein.journal.export import export_entries
from checkrein.journal.journal import Journal, pruned_to, read_head
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json
from checkrein.journal.tables import export_cursors
from checkrein.store.engine import Store
from checkrein.store.exclusive import Busy
from checkrein.telemetry.spans import W3C
from checkrein.times import parse_time

# Together they keep a request under the 4 MB that collectors usually take.
_ENTRIES_AT_A_TIME = 50
_LONGEST_ARGUMENTS = 16_000
_REQUESTS_AT_A_TIME = 40
_WARNINGS = ("refused", "action_failed", "action_unknown", "restore_failed")


class LogShipper:
    """The store keeps its place, so processes take turns, and what a collector didn't take is sent again."""

    def __init__(self, store: Store, journal: Journal, name: str, exporter: LogRecordExporter, resource: Resource):
        self._store, self._journal, self._name, self._exporter = store, journal, name, exporter
        self._place = sa.select(export_cursors.c.seq).filter_by(destination=name)
        self._made = InMemoryLogRecordExporter()
        provider = LoggerProvider(resource, shutdown_on_exit=False)
        provider.add_log_record_processor(SimpleLogRecordProcessor(self._made))
        self._logger = provider.get_logger("checkrein.journal")
        with store.write() as transaction:
            last, _ = read_head(transaction, lock=True)
            # Log stores turn old records away, so the first start doesn't send what came before.
            if transaction.execute(self._place).first() is None:
                transaction.execute(export_cursors.insert().values(destination=name, seq=last))

    def send_new(self) -> None:
        with suppress(Busy), self._store.exclusive([f"log records {self._name}"], 0):
            for _ in range(_REQUESTS_AT_A_TIME):
                if not self._send_some():
                    return

    def _send_some(self) -> bool:
        with self._store.read() as transaction:
            # What retention took meanwhile is told of by its checkpoint, which is an entry too.
            after = max(transaction.execute(self._place).scalar_one(), pruned_to(transaction))
            found = export_entries(transaction, self._journal, after=after, records=False)
            entries = list(islice(found, _ENTRIES_AT_A_TIME))
        if not entries:
            return False
        self._made.clear()
        for entry in entries:
            self._emit(entry)
        if self._exporter.export(self._made.get_finished_logs()) != LogRecordExportResult.SUCCESS:
            raise Unavailable(f"The collector didn't take the entries after {after}. They will be sent again.")
        with self._store.write() as transaction:
            moved = export_cursors.update().filter_by(destination=self._name).values(seq=int(entries[-1]["id"]))
            transaction.execute(moved)
        return True

    def _emit(self, entry: Json) -> None:
        if len(to_json(entry["arguments"])) > _LONGEST_ARGUMENTS:
            entry |= {"arguments": None, "arguments_left_out": True}
        severity = SeverityNumber.WARN if entry["event"] in _WARNINGS else SeverityNumber.INFO
        self._logger.emit(
            timestamp=round(parse_time(entry["at"]).timestamp() * 1_000_000) * 1000,
            context=W3C.extract({"traceparent": entry["details"].get("traceparent", "")}, Context()),
            severity_number=severity,
            severity_text=severity.name,
            event_name=f"checkrein.{entry['event']}",
            body=to_json(entry),
            attributes={
                f"checkrein.{name}": entry[name] for name in ("id", "event", "actor", "change_id") if entry[name]
            },
        )
