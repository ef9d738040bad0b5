"""Hands an approval to the process that has the agent's connection open, and brings its reply back.

They meet in the store, since they may share nothing else. That a call runs once doesn't rest on this: wherever an
approval runs, it takes the change's lock.
"""

import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec
import sqlalchemy as sa

from checkrein.auth.tokens import Principal
from checkrein.changes.change import find_change, has_result
from checkrein.changes.tables import NOT_DONE, changes
from checkrein.errors import BadInput, CheckreinError, Forbidden, NotFound, Refused, ResultUnknown, Unavailable
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json
from checkrein.store.engine import Store
from checkrein.store.schema import Int64, UtcTime, metadata

PICK_UP = timedelta(seconds=5)
"""A holder that doesn't take an approval up in this time is taken to be dead."""
LEASE = timedelta(seconds=15)
_POLL_SECONDS = 0.05
_ERRORS = {kind.__name__: kind for kind in (NotFound, BadInput, Forbidden, ResultUnknown, Unavailable, CheckreinError)}

handoffs = sa.Table(
    "handoffs",
    metadata,
    sa.Column("change_id", Int64, primary_key=True, autoincrement=False),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("request", sa.Text),
    sa.Column("approver", sa.Text),
    sa.Column("until", UtcTime),
    sa.Column("reply", sa.Text),
)
"""`request` is set while an approver waits, and `approver` until the holder has taken the request up."""

_IDLE = dict.fromkeys(["request", "approver", "until", "reply"])


def hand_over(store: Store, person: Principal, change_id: int) -> Json | None:
    """The holder's answer to the approval, or None if nobody holds the call's connection."""
    if (request := _ask(store, person, change_id)) is None:
        return None
    try:
        reply = _await_reply(store, person, change_id, request)
    except Unavailable as error:
        raise ResultUnknown(
            f"The approval of call {change_id} was passed on, and may have run. Look at the list of changes. "
            f"{error.message}"
        ) from error
    return None if reply is None else _answer_in(reply)


def _ask(store: Store, person: Principal, change_id: int) -> str | None:
    """Names the request that it has left for the holder, if there is a holder."""
    request, of_change = secrets.token_hex(8), handoffs.c.change_id == change_id
    while True:
        with store.read() as transaction:
            row, now = transaction.execute(handoffs.select().where(of_change)).first(), transaction.now
        if row is None:
            return None
        if row.request is None or row.until < now:  # Otherwise another approver came first.
            asked = _IDLE | {"request": request, "approver": to_json(person), "until": now + PICK_UP}
            is_free = handoffs.c.request.is_(None) | (handoffs.c.until < now)
            if _write(store, handoffs.update().where(of_change, is_free).values(asked)):
                return request
        time.sleep(_POLL_SECONDS)


def _await_reply(store: Store, person: Principal, change_id: int, request: str) -> str | None:
    """None if the holder has gone without deciding the call."""
    mine = (handoffs.c.change_id == change_id) & (handoffs.c.request == request)
    was_taken = False
    while True:
        time.sleep(_POLL_SECONDS)
        with store.read() as transaction:
            row, now = transaction.execute(handoffs.select().where(mine)).first(), transaction.now
            if row is None and was_taken and find_change(transaction, change_id).decided_by == person.actor:
                raise Unavailable("The process that has the agent's connection stopped before it answered.")
        if row is None:
            return None
        if row.reply is not None:
            with suppress(Unavailable):  # It lapses anyway.
                _write(store, handoffs.update().where(mine).values(_IDLE))
            return str(row.reply)
        was_taken = row.approver is None
        if row.until < now:
            _write(store, handoffs.delete().where(mine, handoffs.c.until < now, handoffs.c.reply.is_(None)))


class Holder:
    """The side of the process that serves the agent."""

    def __init__(self, store: Store) -> None:
        self._store, self._name = store, secrets.token_hex(8)
        self._mine = handoffs.c.holder == self._name

    def offer(self, change_id: int) -> None:
        """Of the connections that have sent one call, the latest runs it."""
        with self._store.write() as transaction:
            transaction.lock("handoffs")
            is_idle = handoffs.c.request.is_(None) | (handoffs.c.until < transaction.now)
            held = sa.select(changes.c.id).where(NOT_DONE, has_result("held", transaction.now))
            is_outdated = (handoffs.c.change_id == change_id) | handoffs.c.change_id.not_in(held)
            transaction.execute(handoffs.delete().where(is_idle, is_outdated))
            if not transaction.execute(handoffs.select().filter_by(change_id=change_id)).first():
                transaction.execute(handoffs.insert().values(change_id=change_id, holder=self._name))

    def withdraw(self, change_ids: Collection[int]) -> None:
        """A reply stays until its approver has read it."""
        unanswered = handoffs.c.change_id.in_(change_ids) & handoffs.c.reply.is_(None)
        _write(self._store, handoffs.delete().where(self._mine, unanswered))

    def take_requests(self) -> list[tuple[int, Principal]]:
        with self._store.read() as transaction:
            waiting = self._mine & handoffs.c.approver.is_not(None) & (handoffs.c.until > transaction.now)
            rows, taken = transaction.execute(handoffs.select().where(waiting)).all(), transaction.now + LEASE
        take = handoffs.update().where(waiting).values(approver=None, until=taken)
        return [
            (row.change_id, msgspec.json.decode(row.approver, type=Principal))
            for row in rows
            if _write(self._store, take.where(handoffs.c.request == row.request))
        ]

    def renew(self, change_ids: Collection[int]) -> None:
        with self._store.write() as transaction:
            running = self._mine & handoffs.c.change_id.in_(change_ids) & handoffs.c.request.is_not(None)
            transaction.execute(handoffs.update().where(running).values(until=transaction.now + LEASE))

    def reply(self, change_id: int, outcome: Json | CheckreinError) -> None:
        if isinstance(outcome, CheckreinError):
            kind = next(name for name, kind in {"Refused": Refused, **_ERRORS}.items() if isinstance(outcome, kind))
            outcome = {"raises": kind, "code": outcome.code, "message": outcome.message}
        taken = handoffs.c.request.is_not(None) & handoffs.c.approver.is_(None)
        of_change = self._mine & (handoffs.c.change_id == change_id)
        _write(self._store, handoffs.update().where(of_change, taken).values(reply=to_json(outcome)))


def _answer_in(reply: str) -> Json:
    answer: Json = msgspec.json.decode(reply)
    if "raises" not in answer:
        return answer
    kind, code, message = answer["raises"], answer["code"], answer["message"]
    error = Refused(code, message) if kind == "Refused" else _ERRORS[kind](message)
    error.code = code
    raise error


def _write(store: Store, statement: Any) -> bool:
    with store.write() as transaction:
        return bool(transaction.execute(statement).rowcount)
