"""Keeps the summary and the threads in step with the reviews. None of this may fail a review that is already there."""

from collections.abc import Collection, Sequence

from checkrein.errors import CheckreinError
from checkrein.http_client import Rejection
from checkrein.review.rereview.fingerprints import digest
from checkrein.targets.forges.api import Request
from checkrein.targets.forges.drafting.draft import Draft
from checkrein.targets.forges.drafting.summary import Summary
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.discussion import Discussion, read_discussion
from checkrein.targets.forges.posted.reviews import Posted
from checkrein.targets.forges.posted.state import state_in


def follow_up(draft: Draft) -> list[str]:
    """Returns sentences about what couldn't be done."""
    forge = draft.forge
    notes = _write_summary(forge, draft.summary_request())
    notes += _attempt(forge, draft.resolutions(), "Fixed findings' threads stay open.", forge.resolving_needs)
    return notes + draft.discussion.warnings


def bring_up_to_date(forge: Forge, login: str, agent: str, removed: Collection[Posted] = ()) -> list[str]:
    """After a review was taken back, put back or dismissed."""
    closed = {one.id for posted in removed for one in state_in(posted.review.body).findings if one.is_closed}
    try:
        discussion = read_discussion(forge, agent, login)
        # Left resolved, they could pass for a person's dismissal.
        reopened = [
            one.finding.id for one in discussion.found if one.finding.id in closed and not one.finding.is_closed
        ]
        threads = (discussion.threads.get(name) for name in reopened)
        requests = [forge.to_resolve(one, resolved=False) for one in threads if one and one.resolved_by in (login, "")]
        notes = _attempt(forge, requests, "The threads that it resolved stay resolved.", forge.resolving_needs)
        return notes + _write_summary(
            forge, _summary_request(read_discussion(forge, agent, login) if requests else discussion)
        )
    except CheckreinError as error:
        return [f"The summary comment may be out of date. {error.message}"]


def _summary_request(discussion: Discussion) -> Request | None:
    if discussion.summary is None:
        return None
    if not discussion.posted:
        return discussion.forge.to_set_comment(discussion.summary, None)
    marks = discussion.posted[-1].marks
    is_doubtful = marks.get("doubts") != digest([])
    summary = Summary(discussion, discussion.history.findings, discussion.last_commit, is_doubtful, marks.get("id", ""))
    return summary.request(discussion.in_summary)


def _write_summary(forge: Forge, request: Request | None) -> list[str]:
    return _attempt(forge, [request] if request else [], "The summary comment wasn't updated.", forge.discussion_needs)


def _attempt(forge: Forge, requests: Sequence[Request], consequence: str, advice: str) -> list[str]:
    try:
        for request in requests:
            forge.write(request)
    except CheckreinError as error:
        is_not_allowed = isinstance(error, Rejection) and error.status in (403, 404, 405)
        return [f"{consequence} {advice if is_not_allowed else error.message}"]
    return []
