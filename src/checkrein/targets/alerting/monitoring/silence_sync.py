"""Makes Alertmanager's silences match the mutes, and brings back what people did there and what it silenced."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial

from checkrein.auth.tokens import Principal
from checkrein.changes.gate.edits import Edits
from checkrein.errors import BadInput, Unavailable
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.targets.alerting.config import AlertingConfig, ServiceConfig
from checkrein.targets.alerting.ids import digest
from checkrein.targets.alerting.intake import Alert, Identity, Intake
from checkrein.targets.alerting.matching import in_force
from checkrein.targets.alerting.monitoring.alertmanager import Alertmanager
from checkrein.targets.alerting.monitoring.delivery import ACTOR, Delivery, Sync, SyncResult, Wanted
from checkrein.targets.alerting.monitoring.effects import latest_changes
from checkrein.targets.alerting.monitoring.own_silences import Found, OwnSilences
from checkrein.targets.alerting.monitoring.silence_comments import comments_on
from checkrein.targets.alerting.monitoring.silence_matchers import matcher_sets
from checkrein.targets.alerting.monitoring.silence_writer import SilenceWriter, Slot, WantedSilence
from checkrein.times import format_time, parse_time, to_milliseconds
from checkrein.validation import parse

# Alertmanager doesn't say who expired or edited a silence.
SOMEONE_THERE = Principal("alertmanager", "admin")

# It can't store an end such as the year 9999, so a mute that long is renewed like one with no expiry.
_FARTHEST_END = timedelta(days=100 * 365)


class SilenceSync(Sync):
    def __init__(
        self,
        service: ServiceConfig,
        config: AlertingConfig,
        store: Store,
        edits: Edits,
        intake: Intake,
        server_url: str | None,
    ) -> None:
        self._service, self._config, self._server_url = service, config, server_url
        self._store, self._edits, self._intake = store, edits, intake
        self._noted: set[tuple[Identity, frozenset[object]]] = set()

    def deliver(self, wanted: Wanted, last: Delivery) -> SyncResult:
        wants = self._wants(wanted)
        with Alertmanager(self._service) as alertmanager:
            with OwnSilences(self._store) as own:
                found = own.find(alertmanager.silences(), wanted.now)
                if self._follow_people(found, wanted):
                    return SyncResult(None, last.failures)  # The mutes have just changed, and the next pass has them.
                writer = SilenceWriter(alertmanager, own, wanted.now)
                writer.match(found, wants, partial(comments_on, self._store, server_url=self._server_url))
            try:
                self._poll(alertmanager, own.mute_ids())
            except Unavailable as error:
                return SyncResult(
                    wanted.seq, writer.failures, f"Silenced alerts aren't being recorded. {error.message}"
                )
        return SyncResult(wanted.seq, writer.failures)

    def _wants(self, wanted: Wanted) -> dict[Slot, WantedSilence]:
        renewed_until = (wanted.now + timedelta(hours=self._config.silence_hours)).replace(microsecond=0)
        wants = {}
        for id_, mute in wanted.images.items():
            if in_force(mute, wanted.now):
                expiry = mute["expires_at_utc"] and to_milliseconds(parse_time(mute["expires_at_utc"]))
                is_renewed = not expiry or expiry - wanted.now > _FARTHEST_END
                ends_at, revision = renewed_until if is_renewed else expiry, digest(wanted.stored[id_])
                for matchers in matcher_sets(mute, self._config.protected_labels):
                    wants[id_, digest(matchers)] = WantedSilence(mute, matchers, revision, ends_at, is_renewed)
        return wants

    def _follow_people(self, found: Sequence[Found], wanted: Wanted) -> bool:
        """Journal an end that isn't the one we gave as a person's edit of the mute. Returns whether there was one."""
        edited = False
        for entry, silence in found:
            mute = wanted.images.get(entry.mute_id)
            if entry.retired_at or not (mute and mute["enabled"]):
                continue
            if silence.ends_at in (entry.ends_at, entry.end_given_to(silence)):
                continue
            edit: Json = {"enabled": False} if silence.is_expired else {"expires_at_utc": format_time(silence.ends_at)}
            # The mute may be gone by now, or the new end past the longest mute.
            with suppress(BadInput):
                answer = self._edits.write(SOMEONE_THERE, "update_mute_rule", {"id": entry.mute_id} | edit)
                edited = edited or answer["status"] == "updated"
            # If it is alive, it will be written again, with a mark that agrees with its end.
            entry.revision, entry.ends_at = "", silence.ends_at
        return edited

    def _poll(self, alertmanager: Alertmanager, mute_ids: Mapping[str, str]) -> None:
        with self._store.read() as transaction:
            # An alert that goes on firing also counts for a later change to its mute, such as a renewal.
            latest = latest_changes(transaction, list(set(mute_ids.values())))
        firing, silenced = set(), {}
        for found in alertmanager.alerts():
            fields = {"labels": found.labels, "annotations": found.annotations, "fingerprint": found.fingerprint}
            try:
                alert = parse(Alert, fields | {"startsAt": found.starts_at})
            except BadInput:
                continue  # Such as one that starts before the year 1.
            firing.add(alert.identity)
            if silence_ids := found.status.silenced_by:
                ours = {mute_ids[id_] for id_ in silence_ids if id_ in mute_ids}
                state = frozenset([*silence_ids, *(latest.get(mute_id, 0) for mute_id in ours)])
                silenced[alert.identity, state] = alert, ours
        new = [catch for key, catch in silenced.items() if key not in self._noted]
        self._intake.note_silenced(ACTOR, new, firing)
        self._noted = set(silenced)
