"""Sends a drafted review, and takes back the agent's earlier block or approval where it no longer holds."""

import re
from contextlib import suppress
from typing import NamedTuple

import msgspec

from checkrein.errors import CheckreinError, Refused, ResultUnknown, Unavailable
from checkrein.http_client import Rejection
from checkrein.targets.forges.api import ReadOnly, Request
from checkrein.targets.forges.drafting.draft import Draft
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.dismissals import OUTDATED
from checkrein.targets.forges.posted.reviews import Posted, PostedReviews
from checkrein.targets.forges.resources import Event, Review, Submission, User, login_of
from checkrein.targets.forges.writing.follow_up import follow_up

_ABOUT_THE_EVENT = re.compile(r"approve|own pull|request changes", re.IGNORECASE)


class _Receipt(msgspec.Struct):
    user: User


class Sent(NamedTuple):
    posted: Posted
    notes: list[str]


def requests_of(draft: Draft) -> list[Request]:
    """All that will be sent, if the forge accepts it."""
    forge = draft.forge
    posting = (
        [] if draft.is_repeat else [*map(forge.to_delete, draft.leftover_drafts()), forge.to_submit(draft.submission())]
    )
    dismissals = [_dismissal(draft, review) for review in _to_dismiss(draft, draft.effect.event)]
    return [*posting, *dismissals, *filter(None, [draft.summary_request()]), *draft.resolutions()]


def post(draft: Draft) -> Sent:
    forge, notes = draft.forge, []
    _require_same_head(draft)
    for leftover in draft.leftover_drafts():
        forge.api.write(forge.to_delete(leftover))
    event, inline = draft.effect.event, True
    while True:
        try:
            posted = submit(forge, draft.submission(event, inline=inline), draft.id, forge.login)
            break
        except Rejection as rejection:
            if rejection.status == 422 and event != "COMMENT" and _ABOUT_THE_EVENT.search(rejection.text):
                event = "COMMENT"
                notes.append(f"It was posted as a comment. {rejection.message}")
            elif rejection.status == 422 and inline and draft.inline:
                inline = False
                notes.append(f"All findings went in the body. {rejection.message}")
            else:
                raise
    if posted.review.author != forge.login:
        advice = "Pass that name as the login, or the next run will post it again."
        notes.append(f"It was posted as {posted.review.author}. {advice}")
    return Sent(posted, notes + dismiss_outdated(draft, event)[1] + follow_up(draft))


def submit(forge: Forge, submission: Submission, review_id: str, login: str) -> Posted:
    """Returns it as the forge has it."""
    lost = ResultUnknown(f"{forge.name} took the review, but doesn't list it.")
    try:
        reply = forge.api.write(forge.to_submit(submission))
        with suppress(Unavailable):
            login = login_of(reply.read_as(_Receipt).user)
    except Rejection as rejection:
        raise ReadOnly(rejection) if rejection.status in (403, 404) else rejection from None
    except ResultUnknown as error:
        lost = error
    try:
        posted = PostedReviews(forge, login).find(review_id)
    except CheckreinError as error:
        raise ResultUnknown(f"The review was sent, but can't be read back. {error.message}") from None
    if posted is None:
        raise lost
    return posted


def dismiss_outdated(draft: Draft, event: Event) -> tuple[bool, list[str]]:
    """Whether any was dismissed, and what to say about it."""
    what = "request for changes" if draft.verdict == "APPROVE" else "approval"
    outdated, dismissed = _to_dismiss(draft, event), False
    for review in outdated:
        try:
            _require_same_head(draft)
            draft.forge.api.write(_dismissal(draft, review))
        except CheckreinError as error:
            stays = "may remain" if isinstance(error, ResultUnknown) else "remains"
            block = ", and still blocks" if draft.verdict == "APPROVE" else ""
            return dismissed, [f"The earlier {what} {stays}{block}: it couldn't be dismissed. {error.message}"]
        dismissed = True
    return dismissed, [f"The earlier {what} no longer counts."] * bool(draft.effect.outdated)


def _require_same_head(draft: Draft) -> None:
    if draft.verdict == "APPROVE" and draft.forge.head_has_moved():
        raise Refused("changed_since", "The head has just moved, so this verdict is of an old commit. Review again.")


def _to_dismiss(draft: Draft, event: Event) -> list[Review]:
    """An approval or a block replaces the other by itself."""
    return draft.effect.outdated if event == "COMMENT" or draft.is_repeat else []


def _dismissal(draft: Draft, review: Review) -> Request:
    return draft.forge.to_dismiss(review, f"{OUTDATED} {draft.verdict}.")
