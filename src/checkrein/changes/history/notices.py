"""Tells people about held calls and unknown results. It runs in the background, so no channel can delay the gate."""

import hashlib
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from checkrein.changes.change import Change, has_result, where_to_see
from checkrein.changes.tables import NOT_DONE, changes
from checkrein.errors import CheckreinError, Unavailable
from checkrein.store.engine import Store
from checkrein.store.schema import Int64, UtcTime, metadata
from checkrein.text import shortened
from checkrein.validation import StrictModel
from checkrein.variables import expand

log = logging.getLogger(__name__)

RETRY_AFTER = timedelta(minutes=1)
GIVE_UP_AFTER = timedelta(days=1)
_AT_ONCE = 5
_DRAIN_SECONDS = 10

# `retry_at` is null once the notice has been delivered.
notices = sa.Table(
    "notices",
    metadata,
    sa.Column("change_id", Int64, primary_key=True),
    sa.Column("result", sa.Text, primary_key=True),
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("retry_at", UtcTime),
)


class NotifyConfig(StrictModel):
    urls: list[str] = Field(default_factory=list)
    """Apprise URLs, in which $NAME is an environment variable."""


def open_channel(url: str) -> Any:
    """It is false if the URL isn't one that Apprise knows, or needs a variable that isn't set."""
    import apprise  # Slow to import, and often not needed.

    try:
        return apprise.Apprise([expand(url)])
    except Unavailable as error:
        log.warning("notify.urls: %s", error)
        return apprise.Apprise()


class Notifier:
    """Any number of processes may run one: each notice is claimed in the store before it is sent."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ThreadPoolExecutor(thread_name_prefix="checkrein-notices")
        self._sending: dict[str, Future[bool]] = {}

    def poll(self, config: NotifyConfig, address: str | None) -> None:
        """Start a round for each channel that isn't still busy with its last."""
        for number, url in enumerate(config.urls, 1):
            if url not in self._sending or self._sending[url].done():
                self._sending[url] = self._pool.submit(self._send_due, number, url, address)

    def drain(self, config: NotifyConfig, address: str | None) -> None:
        """Send all that is due, for a few seconds at most."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        wait(self._sending.values(), _DRAIN_SECONDS)
        while (remaining := deadline - time.monotonic()) > 0:
            self.poll(config, address)
            rounds = wait([self._sending[url] for url in config.urls], remaining)
            if not any(sent.result() for sent in rounds.done):
                return

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _send_due(self, number: int, url: str, address: str | None) -> bool:
        """Returns whether another round is worth starting at once."""
        channel, sent = hashlib.sha256(url.encode()).hexdigest()[:16], False
        try:
            for result in ("held", "unknown"):
                for change in self._due(result, channel):
                    key = {"change_id": change.id, "result": result, "channel": channel}
                    if not self._claim(key):
                        continue
                    if not open_channel(url).notify(**_message(change, result, address), body_format="text"):
                        log.warning("Channel %s of notify.urls didn't take a notice. It will be tried again.", number)
                        return False
                    with self._store.write() as transaction:
                        transaction.execute(notices.update().filter_by(**key).values(retry_at=None))
                    sent = True
        except Exception as error:
            why = error.message if isinstance(error, CheckreinError) else type(error).__name__  # It may hold the URL.
            log.warning("Notices to channel %s of notify.urls failed: %s", number, why)
            return False
        return sent

    def _due(self, result: str, channel: str) -> list[Change]:
        with self._store.read() as transaction:
            now = transaction.now
            taken = sa.exists().where(
                notices.c.change_id == changes.c.id,
                notices.c.result == result,
                notices.c.channel == channel,
                notices.c.retry_at.is_(None) | (notices.c.retry_at > now),
            )
            recent = sa.func.coalesce(changes.c.decided_at, changes.c.at) > now - GIVE_UP_AFTER
            due = changes.select().where(NOT_DONE, has_result(result, now), recent, ~taken)
            return [Change(*row) for row in transaction.execute(due.order_by(changes.c.id).limit(_AT_ONCE))]

    def _claim(self, key: dict[str, Any]) -> bool:
        with self._store.write() as transaction:
            transaction.lock("notices")
            transaction.execute(notices.delete().filter_by(**key).where(notices.c.retry_at <= transaction.now))
            if transaction.execute(notices.select().filter_by(**key)).first():
                return False
            transaction.execute(notices.insert().values(**key, retry_at=transaction.now + RETRY_AFTER))
            return True


def _message(change: Change, result: str, address: str | None) -> dict[str, str]:
    title = f"Checkrein: call {change.id} " + ("waits for approval" if result == "held" else "has an unknown result")
    who = f"{change.agent}, for {change.acts_for}" if change.acts_for else change.agent
    lines = [_inert(f"{who}: {change.summary}")]
    if change.evidence:
        lines.append(_inert(f"Evidence: {change.evidence}"))
    if result == "held":
        lines.append(_inert(f"Held because: {change.message}"))
        lines += [_inert(f"It needs {one.describe(change.acts_for)}.") for one in change.requirements]
    if result == "held" and change.cannot_undo:
        lines.append("It can't be undone.")
    lines.append(where_to_see(change.id, address))
    return {"title": title, "body": "\n".join(lines)}


def _inert(text: str) -> str:
    """One line, in which an agent can't mention people or make a link look like something else."""
    line = shortened(" ".join(text.split()), 500)
    return line.translate({ord("@"): "@\u200b", ord("<"): "‹", ord(">"): "›", ord("]"): "]\u200b"})
