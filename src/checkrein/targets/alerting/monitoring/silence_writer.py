"""Creates, updates and expires silences, in an order that survives a crash at any point."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from checkrein.http_client import Rejection
from checkrein.journal.records import Json
from checkrein.targets.alerting.monitoring.alertmanager import Alertmanager, Silence
from checkrein.targets.alerting.monitoring.own_silences import Found, OwnSilence, OwnSilences
from checkrein.targets.alerting.monitoring.silence_comments import Comment
from checkrein.times import format_time

# Alertmanager moves an earlier start up to its own time, so no silence waits for our clock.
_HEAD_START = timedelta(hours=1)

Slot = tuple[str, str]
"""A mute's id, and the digest of one of its sets of matchers."""


@dataclass(frozen=True, slots=True)
class WantedSilence:
    mute: Json
    matchers: list[Json]
    revision: str
    ends_at: datetime
    is_renewed: bool

    def is_met_by(self, entry: OwnSilence, silence: Silence, now: datetime) -> bool:
        if entry.revision != self.revision:
            return False
        if not self.is_renewed:
            return silence.ends_at == self.ends_at
        return silence.ends_at - now > (self.ends_at - now) / 2


class SilenceWriter:
    """For one pass."""

    def __init__(self, alertmanager: Alertmanager, own: OwnSilences, now: datetime) -> None:
        self._alertmanager, self._own, self._now = alertmanager, own, now
        self.failures: dict[str, str] = {}

    def match(
        self,
        found: Sequence[Found],
        wants: Mapping[Slot, WantedSilence],
        comments_on: Callable[[Mapping[str, Json]], Mapping[str, Comment]],
    ) -> None:
        kept, unwanted = self._sort_out(found, wants)
        missing = {slot: want for slot, want in wants.items() if slot not in kept}
        stale = {slot: pair for slot, pair in kept.items() if not wants[slot].is_met_by(*pair, self._now)}
        # Retired first, so that after a crash our own expiry isn't taken for a person's.
        self._own.save()
        # Nothing may delay the end of a mute. A silence that is only being replaced stays until its successor is there.
        replaced = {mute_id for mute_id, _ in missing}
        self._expire(one for one in unwanted if one[0].mute_id not in replaced)
        comments = comments_on({slot[0]: wants[slot].mute for slot in [*missing, *stale]})
        if missing:
            self._create(missing, comments)
        self._expire(one for one in unwanted if one[0].mute_id in replaced)
        self._update(stale, wants, comments)

    def _sort_out(
        self, found: Sequence[Found], wants: Mapping[Slot, WantedSilence]
    ) -> tuple[dict[Slot, Found], list[Found]]:
        """One live silence for each want that has any, and the other live ones, which are retired."""
        kept, unwanted = {}, []
        for entry, silence in found:
            slot = entry.mute_id, entry.matchers
            if entry.retired_at is None and not silence.is_expired and slot in wants and slot not in kept:
                kept[slot] = entry, silence
                continue
            entry.retired_at = entry.retired_at or self._now
            if not silence.is_expired:
                unwanted.append((entry, silence))
        return kept, unwanted

    def _expire(self, unwanted: Iterable[Found]) -> None:
        for entry, silence in unwanted:
            with self._noting_rejection(entry):
                self._alertmanager.expire(silence.id)

    def _create(self, missing: Mapping[Slot, WantedSilence], comments: Mapping[str, Comment]) -> None:
        self._alertmanager.require_negative_matchers()
        unsent = {slot: OwnSilence(*slot, want.revision, want.ends_at) for slot, want in missing.items()}
        self._own.add(unsent.values())
        try:
            for slot, want in missing.items():
                entry = unsent.pop(slot)  # If no answer comes, it may have been made, and is then found by its tag.
                with self._noting_rejection(entry, entry):
                    body = _body(entry, want, comments[entry.mute_id], self._now - _HEAD_START)
                    entry.silence_id = self._alertmanager.save(body)
        finally:
            self._own.forget(unsent.values())

    def _update(
        self, stale: Mapping[Slot, Found], wants: Mapping[Slot, WantedSilence], comments: Mapping[str, Comment]
    ) -> None:
        # If a person has just expired a silence, an update makes another. A spare entry is there to find and end it.
        spares = {slot: OwnSilence(*slot, "", wants[slot].ends_at, retired_at=self._now) for slot in stale}
        self._own.add(spares.values())
        for slot, (entry, silence) in stale.items():
            with self._noting_rejection(entry, spares[slot]):
                body = _body(spares[slot], wants[slot], comments[entry.mute_id], silence.starts_at) | {"id": silence.id}
                if (saved_id := self._alertmanager.save(body)) == silence.id:
                    entry.revision, entry.ends_at = wants[slot].revision, wants[slot].ends_at
                    self._own.forget([spares[slot]])
                else:
                    spares[slot].silence_id = saved_id
                    self._alertmanager.expire(saved_id)

    @contextmanager
    def _noting_rejection(self, entry: OwnSilence, unmade: OwnSilence | None = None) -> Iterator[None]:
        """An error for one silence mustn't hold the others up. Unless it is a server's error, nothing was made."""
        try:
            yield
        except Rejection as rejection:
            self.failures[entry.mute_id] = rejection.message
            if unmade and unmade.silence_id is None and rejection.status < 500:
                self._own.forget([unmade])


def _body(entry: OwnSilence, want: WantedSilence, comment: Comment, starts_at: datetime) -> Json:
    return {
        "matchers": want.matchers,
        "startsAt": format_time(starts_at),
        "endsAt": format_time(want.ends_at),
        "createdBy": comment.author,
        "comment": f"{comment.text}\n{entry.mark(want.ends_at)}",
    }
