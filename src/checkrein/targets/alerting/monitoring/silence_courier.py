"""Makes Alertmanager's silences match the mutes, and brings back what people did there and what it silenced."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from checkrein.changes.edits import Edits
from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.store.tokens import Principal
from checkrein.targets.alerting.config import AlertingConfig, ServiceConfig
from checkrein.targets.alerting.intake import Alert, Identity, Intake
from checkrein.targets.alerting.kind import digest
from checkrein.targets.alerting.matching import in_force
from checkrein.targets.alerting.monitoring.alertmanager import Alertmanager, Silence
from checkrein.targets.alerting.monitoring.delivery import Courier, Delivery, Receipt, Wanted
from checkrein.targets.alerting.monitoring.service import Rejection
from checkrein.targets.alerting.monitoring.silence_book import Entry, SilenceBook
from checkrein.targets.alerting.monitoring.silence_matchers import matcher_sets
from checkrein.targets.alerting.monitoring.silence_notes import Note, notes_on
from checkrein.times import format_time, parse_time, to_milliseconds
from checkrein.validation import parse

# Alertmanager doesn't say who expired or edited a silence.
SOMEONE_THERE = Principal("alertmanager", "admin")

# It moves an earlier start up to its own time, so this keeps a silence from waiting if our clock is ahead.
_HEAD_START = timedelta(hours=1)

_Slot = tuple[str, str]


@dataclass(frozen=True, slots=True)
class _Want:
    mute: Json
    matchers: list[Json]
    revision: str
    ends_at: datetime

    def is_met_by(self, entry: Entry, silence: Silence, now: datetime) -> bool:
        if entry.revision != self.revision:
            return False
        if self.mute["expires_at_utc"]:
            return silence.ends_at == self.ends_at
        return silence.ends_at - now > (self.ends_at - now) / 2


class SilenceCourier(Courier):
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
        self._noted: set[tuple[Identity, frozenset[str]]] = set()

    def deliver(self, wanted: Wanted, last: Delivery) -> Receipt:
        wants = self._wants(wanted)
        with Alertmanager(self._service) as alertmanager:
            with SilenceBook(self._store) as book:
                found = book.find(alertmanager.silences(), wanted.now)
                if self._follow_people(found, wants, wanted.now):
                    return Receipt(None, last.failures)  # The mutes have just changed, and the next pass has them.
                kept, unwanted = _sort_out(found, wants, wanted.now)
                failures = self._save(alertmanager, book, wants, kept, wanted.now)
                # Retired first, so that after a crash our own expiry isn't taken for a person's.
                book.save()
            for silence in unwanted:
                alertmanager.expire(silence.id)
            self._poll(alertmanager)
        return Receipt(wanted.seq, failures)

    def _wants(self, wanted: Wanted) -> dict[_Slot, _Want]:
        renewed_until = (wanted.now + timedelta(hours=self._config.silence_hours)).replace(microsecond=0)
        wants = {}
        for id_, mute in wanted.images.items():
            if in_force(mute, wanted.now):
                expiry, revision = mute["expires_at_utc"], digest(wanted.stored[id_])
                ends_at = to_milliseconds(parse_time(expiry)) if expiry else renewed_until
                for matchers in matcher_sets(mute, self._config.protected_labels):
                    wants[id_, digest(matchers)] = _Want(mute, matchers, revision, ends_at)
        return wants

    def _follow_people(
        self, found: Sequence[tuple[Entry, Silence]], wants: Mapping[_Slot, _Want], now: datetime
    ) -> bool:
        """Journal an end that isn't the one we gave as a person's edit of the mute. Returns whether there was one."""
        edited = False
        for entry, silence in found:
            is_ours_now = entry.retired_at is None and (entry.mute_id, entry.matchers) in wants
            if not is_ours_now or silence.ends_at == entry.end_given_to(silence):
                continue
            edit: Json = {"enabled": False} if silence.is_expired else {"expires_at_utc": format_time(silence.ends_at)}
            # The mute may be gone by now, or the new end past the longest mute.
            with suppress(BadInput):
                answer = self._edits.write(SOMEONE_THERE, "update_mute_rule", {"id": entry.mute_id} | edit)
                edited = edited or answer["status"] == "updated"
            if silence.is_expired:
                entry.retired_at = now
            else:
                entry.revision = ""  # It will be written again, with a mark that agrees with its end.
        return edited

    def _save(
        self,
        alertmanager: Alertmanager,
        book: SilenceBook,
        wants: Mapping[_Slot, _Want],
        kept: Mapping[_Slot, tuple[Entry, Silence]],
        now: datetime,
    ) -> dict[str, str]:
        new = {slot: Entry(*slot, want.revision, want.ends_at) for slot, want in wants.items() if slot not in kept}
        stale = {slot: pair for slot, pair in kept.items() if not wants[slot].is_met_by(*pair, now)}
        notes = notes_on(self._store, {slot[0]: wants[slot].mute for slot in [*new, *stale]}, self._server_url)
        book.add(new.values())
        book.save()
        failures: dict[str, str] = {}
        unsent = dict(new)
        try:
            for slot, entry in new.items():
                del unsent[slot]  # If no answer comes, it may have been made all the same, and is found by its tag.
                with _noting_rejection(failures, entry):
                    body = _body(entry, wants[slot], notes[entry.mute_id], now - _HEAD_START)
                    entry.silence_id = alertmanager.save(body)
                if entry.silence_id is None:
                    book.forget([entry])
        finally:
            book.forget(unsent.values())
        for slot, (entry, silence) in stale.items():
            with _noting_rejection(failures, entry):
                body = _body(entry, wants[slot], notes[entry.mute_id], silence.starts_at) | {"id": silence.id}
                if (saved_id := alertmanager.save(body)) != silence.id:
                    alertmanager.expire(saved_id)  # It had ended since it was listed, perhaps by a person's hand.
                entry.revision, entry.ends_at = wants[slot].revision, wants[slot].ends_at
        return failures

    def _poll(self, alertmanager: Alertmanager) -> None:
        firing, silenced = set(), {}
        for found in alertmanager.alerts():
            fields = {"labels": found.labels, "annotations": found.annotations, "fingerprint": found.fingerprint}
            alert = parse(Alert, fields | {"startsAt": found.starts_at})
            firing.add(alert.identity)
            if found.status.silenced_by:
                silenced[alert.identity, frozenset(found.status.silenced_by)] = alert
        self._intake.note_silenced([alert for key, alert in silenced.items() if key not in self._noted], firing)
        self._noted = set(silenced)


def _sort_out(
    found: Sequence[tuple[Entry, Silence]], wants: Mapping[_Slot, _Want], now: datetime
) -> tuple[dict[_Slot, tuple[Entry, Silence]], list[Silence]]:
    """One live silence for each want that has any, and the other live ones, which are retired."""
    kept, unwanted = {}, []
    for entry, silence in found:
        slot = entry.mute_id, entry.matchers
        if entry.retired_at is None and not silence.is_expired and slot in wants and slot not in kept:
            kept[slot] = entry, silence
            continue
        entry.retired_at = entry.retired_at or now
        if not silence.is_expired:
            unwanted.append(silence)
    return kept, unwanted


def _body(entry: Entry, want: _Want, note: Note, starts_at: datetime) -> Json:
    return {
        "matchers": want.matchers,
        "startsAt": format_time(starts_at),
        "endsAt": format_time(want.ends_at),
        "createdBy": note.author,
        "comment": f"{note.text}\n{entry.mark(want.ends_at)}",
    }


@contextmanager
def _noting_rejection(failures: dict[str, str], entry: Entry) -> Iterator[None]:
    """A silence that Alertmanager finds fault with mustn't hold the others up."""
    try:
        yield
    except Rejection as rejection:
        if rejection.status not in (400, 422):
            raise
        failures[entry.mute_id] = rejection.message
